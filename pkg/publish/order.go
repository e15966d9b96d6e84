package publish

import (
	"context"
	"fmt"
	"slices"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/order"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/nightly"
)

// The values of the setting older.
const (
	olderWarn = "warn"
	olderSkip = "skip"
	olderFail = "fail"
)

// olderPolicy says what to do with a commit that is older than the newest nightly's. A person who makes a Release, or
// starts a run, may mean to go back, so only an automated Release is ever held back.
func (r *run) olderPolicy() string {
	switch {
	case !r.Release.Automated() || r.Force || r.DryRun || r.Destination != "":
		return olderWarn
	case r.Settings.Older != "":
		return r.Settings.Older
	case r.Settings.Strict:
		return olderFail
	}
	return olderWarn
}

// findNewest gives each missing entry the newest nightlies of its component that it has yet to be compared with. There
// can be two: the last to arrive, and the last that is still being imported, which the server has given no time yet.
func (r *run) findNewest() {
	type series struct {
		stream                kube.Ref
		component, repository string
		importing             bool
	}
	newest := map[series]order.Build{}
	for ref, stream := range r.streams {
		for _, tag := range stream.Tags {
			origin := nightly.OriginOf(tag.Annotations)
			key := series{ref, origin.Component, origin.Repository, tag.Arrived.IsZero()}
			build := order.Of(tag.Name, tag.Annotations, tag.Arrived)
			if tag.Failure == "" && order.ByTime(build, newest[key]) > 0 {
				newest[key] = build
			}
		}
	}
	for _, e := range r.missing() {
		e.newest = nil
		if _, err := e.component.Commit(); err != nil {
			continue
		}
		for _, importing := range []bool{true, false} {
			build := newest[series{e.stream, e.origin.Component, e.origin.Repository, importing}]
			if build.Commit != "" && build.Commit != e.origin.Revision && !slices.Contains(e.compared, build.Commit) {
				e.newest = append(e.newest, build)
			}
		}
	}
}

// checkOrder warns of, skips or refuses each commit that is older than the newest nightly's. The release controller
// adopts by arrival, so its tag would displace newer work.
func (r *run) checkOrder(ctx context.Context) error {
	for _, e := range r.missing() {
		newer := r.findNewer(ctx, e)
		if newer == "" {
			continue
		}
		problem := fmt.Sprintf("component %s is at commit %s, which is older than that of the newest nightly, %s, "+
			"and the release controller adopts by arrival", e.component.Name, e.origin.Revision, newer)
		const advice = "there is nothing to do, but to go back on purpose make a manual Release"
		switch r.olderPolicy() {
		case olderFail:
			return fmt.Errorf("%s: %s", problem, advice)
		case olderSkip:
			r.Log.Infof("Skipped, so it gets no tag: %s: %s", problem, advice)
			r.skipped = append(r.skipped, Skip{Component: e.component.Name, Imagestream: e.stream.String(), Reason: problem})
			r.entries = slices.DeleteFunc(r.entries, func(other *entry) bool { return other == e })
		default:
			r.Log.Warn(problem)
		}
	}
	return nil
}

// findNewer returns the tag of one of the entry's newest nightlies that has a later commit, or "" if git shows none.
func (r *run) findNewer(ctx context.Context, e *entry) (tag string) {
	// This build will arrive after the others, so only its commit can make it the older.
	ours := order.Build{Repository: e.origin.Repository, Commit: e.origin.Revision}
	fetch := func(ctx context.Context, _ string, commits ...string) (*gitsource.History, error) {
		return r.history(ctx, e, commits[0])
	}
	for _, theirs := range e.newest {
		e.compared = append(e.compared, theirs.Commit)
		older, err := order.Older(ctx, fetch, ours, theirs)
		if err != nil {
			r.Log.Warnf("cannot tell whether component %s is older than %s: %v", e.component.Name, theirs.Tag, err)
		}
		if older && tag == "" {
			tag = theirs.Tag
		}
	}
	return tag
}
