package publish

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/order"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/nightly"
)

// The values of the setting older.
const (
	olderWarn = "warn"
	olderSkip = "skip"
	olderFail = "fail"
)

// A build is compared with the commits of this many nightlies. The last one alone would not do: a person may have
// gone back, or released a pull request.
const recentCommits = 20

// An earlierNightly is one that a new tag would displace.
type earlierNightly struct {
	order.Build
	manual bool
}

// olderPolicy says what to do with a commit that is older than a nightly's. A person who makes a Release, forces a run
// or tries a scratch stream may mean to go back.
func (r *run) olderPolicy(e *entry) string {
	isScratch := !r.isWatched(e.stream) && (r.Destination != "" || r.isTestRun())
	if !r.Release.Automated() || r.Force || isScratch {
		return olderWarn
	}
	return cmp.Or(r.Settings.Older, olderSkip)
}

// findNewest gives an entry the recent nightlies of its component that it has yet to be compared with.
func (r *run) findNewest(e *entry) {
	e.newest = nil
	recent := recentNightlies(r.streams[e.stream], e.origin)
	isRebuild := len(recent) > 0 && recent[0].Commit == e.origin.Revision && !recent[0].Arrived.IsZero()
	if isRebuild || !words.IsCommitID(e.origin.Revision) {
		return
	}
	e.newest = slices.DeleteFunc(recent, func(n earlierNightly) bool {
		return n.Commit == e.origin.Revision || slices.Contains(e.compared, n.Commit)
	})
}

// recentNightlies returns one nightly for each recent commit of a component, newest first. Those that are still being
// imported come first, since they will arrive last.
func recentNightlies(stream *imagestream.Stream, of nightly.Origin) (recent []earlierNightly) {
	var importing, arrived []earlierNightly
	for _, tag := range stream.Tags {
		origin := nightly.OriginOf(tag.Annotations)
		sameSource := origin.Component == of.Component && origin.Repository == of.Repository && of.Repository != ""
		if !sameSource || tag.Failure != "" || !words.IsCommitID(origin.Revision) {
			continue
		}
		found := earlierNightly{order.Of(tag.Name, tag.Annotations, tag.Arrived), origin.Manual}
		if tag.Arrived.IsZero() {
			importing = append(importing, found)
		} else {
			arrived = append(arrived, found)
		}
	}
	newestFirst := func(a, b earlierNightly) int { return order.ByTime(b.Build, a.Build) }
	slices.SortFunc(importing, newestFirst)
	slices.SortFunc(arrived, newestFirst)
	for _, found := range slices.Concat(importing, arrived) {
		if i := slices.IndexFunc(recent, func(n earlierNightly) bool { return n.Commit == found.Commit }); i >= 0 {
			recent[i].manual = recent[i].manual && found.manual
		} else if len(recent) < recentCommits {
			recent = append(recent, found)
		}
	}
	return recent
}

// checkOrder skips, refuses or warns of each commit that is older than a nightly's. The release controller adopts by
// arrival, so its tag would displace newer work.
func (r *run) checkOrder(ctx context.Context) error {
	for _, e := range r.missing() {
		if err := r.checkOrderOf(ctx, e); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) checkOrderOf(ctx context.Context, e *entry) error {
	newer, err := r.findNewer(ctx, e)
	switch {
	case err != nil && r.olderPolicy(e) == olderWarn:
		e.origin.OutOfOrder = true
		r.Log.Warnf("cannot tell whether component %s is older than the newest nightly: %v", e.component.Name, err)
	case err != nil:
		return fmt.Errorf("cannot tell whether component %s is older than the newest nightly, which it would displace: "+
			"%w; a manual Release does not need to know", e.component.Name, err)
	case newer != "":
		return r.applyOlderPolicy(ctx, e, newer)
	}
	return nil
}

func (r *run) applyOlderPolicy(ctx context.Context, e *entry, newer string) error {
	problem := fmt.Sprintf("component %s is at commit %s, which is older than that of the newest nightly, %s, "+
		"and the release controller adopts by arrival", e.component.Name, e.origin.Revision, newer)
	const advice = "there is nothing to do, but to go back on purpose make a manual Release"
	switch r.olderPolicy(e) {
	case olderFail:
		return reason.OlderCommit.Errorf(e.component.Name, "%s: %s", problem, advice)
	case olderWarn:
		e.origin.OutOfOrder = true
		r.Log.Warn(problem)
		return nil
	}
	r.Log.Infof("Skipped, so it gets no tag: %s: %s", problem, advice)
	r.skipped = append(r.skipped, Skip{Component: e.component.Name, Imagestream: e.stream.String(), Reason: problem})
	r.entries = slices.DeleteFunc(r.entries, func(other *entry) bool { return other == e })
	if !r.DryRun {
		return nil
	}
	// A dry run proves the credential, even if it has no tag to try.
	_, err := imagestream.Probe(ctx, r.CI, e.stream)
	return err
}

// findNewer returns the tag of a recent nightly whose commit comes after the entry's, or "" if there is none.
func (r *run) findNewer(ctx context.Context, e *entry) (tag string, _ error) {
	for _, theirs := range e.newest {
		e.compared = append(e.compared, theirs.Commit)
	}
	if len(e.newest) == 0 {
		return "", nil
	}
	// This build will arrive after the others, so only its commit can make it the older.
	later, err := r.laterCommits(ctx, e)
	if err != nil {
		return "", err
	}
	for _, theirs := range e.newest {
		older := slices.Contains(later, theirs.Commit)
		if older && theirs.manual {
			// A pull request holds the commit that it is based on, and is no reason to skip that commit.
			if older, err = r.Git.IsMerged(ctx, e.component.Source.Git.URL, theirs.Commit, ""); err != nil {
				return "", err
			}
		}
		if older {
			return theirs.Tag, nil
		}
	}
	return "", nil
}
