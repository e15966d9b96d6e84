package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/stream"
)

// nightlies returns those of the component that the stream holds or has held, newest first.
func (d *diagnosis) nightlies() []stream.Nightly {
	if d.stream == nil {
		return nil
	}
	return filter(d.stream.Nightlies, func(n *stream.Nightly) bool {
		return d.stream.IsMeant(n) && !n.Ignored && n.State != stream.ImportFailed && n.State != stream.Importing
	})
}

// repository returns "" if nothing names one.
func (d *diagnosis) repository() string {
	repository := d.Repository
	for _, n := range d.nightlies() {
		repository = cmp.Or(repository, nightly.OriginOf(n.Annotations).Repository)
	}
	if d.snapshot != nil {
		for _, component := range d.snapshot.Spec.Components {
			if d.mayBeMapped(component.Name) {
				repository = cmp.Or(repository, component.Source.Git.URL)
			}
		}
	}
	return repository
}

// checkFreshness goes by the commits that wait, and not by the newest nightly's age, which a holiday raises too.
func (d *diagnosis) checkFreshness(ctx context.Context) Link {
	if d.stream == nil {
		return unknownWithout("imagestream")
	}
	var built []string
	for _, n := range d.nightlies() {
		if n.State != stream.Skipped { // The nightly that it was skipped for holds it, unless that is of an older commit.
			built = append(built, n.Commit)
		}
	}
	repository := d.repository()
	_, whichComponent := d.stream.Accepted(stream.Latest)
	switch {
	case len(built) == 0 && errors.Is(whichComponent, stream.ErrWhichComponent):
		return unknown("%v", whichComponent)
	case len(built) == 0:
		return waiting("the stream has no nightly yet")
	case repository == "" || cmp.Or(built...) == "":
		return outOfSight("no nightly says which commit it is of")
	}
	unbuilt, base, err := d.unbuiltCommits(ctx, repository, built)
	switch {
	case err != nil:
		return unknown("%v", err)
	case len(unbuilt) == 0:
		return ok("a nightly holds the tip of %s", d.Branch)
	}
	overdue := slices.IndexFunc(unbuilt, func(c gitsource.Commit) bool { return d.since(c.Time) <= d.StaleAfter })
	if overdue < 0 {
		overdue = len(unbuilt)
	}
	first, err := d.firstThatBuilds(ctx, repository, base, unbuilt[:overdue])
	switch {
	case err != nil:
		return unknown("%v", err)
	case first != nil && d.skippedAmong(unbuilt) != nil:
		n := d.skippedAmong(unbuilt)
		return broken("commit %.10s of %s, merged %s, has not been verified: %s was skipped for the older %s",
			first.ID, d.Branch, d.ago(first.Time), n.Tag, n.SkippedBy).
			withRemedy("wait for the next merge%s", d.gateAgain(", or", n))
	case first != nil:
		return broken("commit %.10s of %s, merged %s, is in no nightly (%s in all): %s",
			first.ID, d.Branch, d.ago(first.Time), words.Count(len(unbuilt), "commit"), first.Subject).
			withRemedy("mend the other broken links; if there is none, see why Konflux has not built that commit, " +
				"or name the files that start no build in --ignore-paths").
			withURL(gitsource.Canonical(repository) + "/commit/" + first.ID)
	case overdue == len(unbuilt):
		return ok("since the newest nightly, %s has changed only in ignored paths", d.Branch)
	}
	return waiting("no nightly holds %s of %s yet; the oldest was merged %s",
		words.Count(len(unbuilt)-overdue, "commit"), d.Branch, d.ago(unbuilt[overdue].Time))
}

// skippedAmong returns the newest skipped nightly of any of the commits, or nil.
func (d *diagnosis) skippedAmong(commits []gitsource.Commit) *stream.Nightly {
	for _, n := range d.stream.In(stream.Skipped) {
		if d.stream.IsMeant(n) && slices.ContainsFunc(commits, func(c gitsource.Commit) bool { return c.ID == n.Commit }) {
			return n
		}
	}
	return nil
}

// unbuiltCommits returns the merges of the branch that no nightly holds, oldest first, and the commit before them.
func (d *diagnosis) unbuiltCommits(
	ctx context.Context, repository string, built []string,
) (unbuilt []gitsource.Commit, base string, err error) {
	refs, err := d.Git.Refs(ctx, repository)
	if err != nil {
		return nil, "", err
	}
	tip := refs["refs/heads/"+strings.TrimPrefix(d.Branch, "refs/heads/")]
	if tip == "" {
		return nil, "", fmt.Errorf("%s has no branch %s", gitsource.Canonical(repository), d.Branch)
	}
	if slices.Contains(built, tip) {
		return nil, tip, nil
	}
	const enough = 100 // Builds finish out of order, but never by as many.
	unbuilt, base, err = d.Git.Since(ctx, repository, tip, built[:min(len(built), enough)])
	if err == nil && base == "" {
		err = fmt.Errorf("no nightly is of a commit of %s in %s", d.Branch, gitsource.Canonical(repository))
	}
	slices.Reverse(unbuilt)
	return unbuilt, base, err
}

// firstThatBuilds returns the first of the commits that changes a file which is not ignored, or nil.
func (d *diagnosis) firstThatBuilds(
	ctx context.Context, repository, base string, commits []gitsource.Commit,
) (*gitsource.Commit, error) {
	if len(commits) > 0 && len(d.IgnorePaths) == 0 {
		return &commits[0], nil
	}
	var patterns []gitignore.Pattern
	for _, pattern := range d.IgnorePaths {
		patterns = append(patterns, gitignore.ParsePattern(strings.TrimSpace(pattern), nil))
	}
	ignored := gitignore.NewMatcher(patterns)
	builds := func(path string) bool { return !ignored.Match(strings.Split(path, "/"), false) }

	const atOnce = 20 // The first mostly decides, and each commit's directories take memory.
	for batch := range slices.Chunk(commits, atOnce) {
		ids := []string{base}
		for _, commit := range batch {
			ids = append(ids, commit.ID)
		}
		changes, err := d.Git.ChangedFiles(ctx, repository, ids...)
		if err != nil {
			return nil, err
		}
		for i, paths := range changes {
			if slices.ContainsFunc(paths, builds) {
				return &batch[i], nil
			}
		}
		base = ids[len(ids)-1]
	}
	return nil, nil
}
