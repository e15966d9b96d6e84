package doctor

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/stream"
)

// nightlies returns those of the component that the stream holds or has held, newest first.
func (d *diagnosis) nightlies() []stream.Nightly {
	if d.stream == nil {
		return nil
	}
	return filter(d.stream.Nightlies, func(n *stream.Nightly) bool {
		return d.stream.MatchesComponent(n) && !n.Ignored && n.State != stream.ImportFailed && n.State != stream.Importing
	})
}

// checkFreshness goes by the commits that wait, since the newest nightly is also old after a holiday.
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
	whichComponent := d.stream.CheckComponent()
	switch {
	case len(built) == 0 && whichComponent != nil:
		return unknown("%v", whichComponent)
	case len(built) == 0:
		return d.explainNoNightly()
	case repository == "" && d.snapshot != nil:
		return expectedGap("neither the nightlies nor the Snapshot name a git repository")
	case repository == "" || cmp.Or(built...) == "":
		return unknown("no nightly says which commit it is of")
	}
	branch, tip, err := d.findBranch(ctx, repository)
	if err != nil {
		return unknown("%v", err)
	}
	return d.judgeCommits(ctx, repository, branch, tip, built)
}

// explainNoNightly does not wait for ever for the first nightly of a component that has been built.
func (d *diagnosis) explainNoNightly() Link {
	s := d.snapshot
	if s == nil || d.since(s.CreationTimestamp.Time) <= d.StaleAfter {
		return waiting("the stream has no nightly yet")
	}
	return broken("the stream has no nightly, though Snapshot %s was made %s", s.Name, d.ago(s.CreationTimestamp.Time)).
		withRemedy("fix the other broken links; if there is none: %s", d.releaseCommand(s.Name, "--again"))
}

func (d *diagnosis) judgeCommits(ctx context.Context, repository, branch, tip string, built []string) Link {
	unbuilt, base, err := d.unbuiltCommits(ctx, repository, tip, built)
	switch {
	case err != nil:
		return unknown("%v", err)
	case base == "":
		return unknown("no nightly is of a commit of %s in %s: if they are of another branch, name it with --branch",
			branch, gitsource.Canonical(repository))
	case len(unbuilt) == 0:
		return ok("a nightly holds the tip of %s", branch)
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
			first.ID, branch, d.ago(first.Time), n.Tag, n.SkippedBy).
			withRemedy("wait for the next merge%s", d.retestAdvice(", or", n))
	case first != nil:
		return broken("commit %.10s of %s, merged %s, is in no nightly (%s in all): %s",
			first.ID, branch, d.ago(first.Time), words.Count(len(unbuilt), "commit"), first.Subject).
			withRemedy("fix the other broken links; if there is none, see why Konflux has not built that commit, " +
				"or name the files that start no build in --ignore-paths").
			withURL(gitsource.Canonical(repository) + "/commit/" + first.ID)
	case overdue == len(unbuilt):
		return ok("since the newest nightly, %s has changed only in ignored paths", branch)
	}
	return waiting("no nightly holds %s of %s yet; the oldest was merged %s",
		words.Count(len(unbuilt)-overdue, "commit"), branch, d.ago(unbuilt[overdue].Time))
}

// skippedAmong returns the newest skipped nightly of any of the commits, or nil.
func (d *diagnosis) skippedAmong(commits []gitsource.Commit) *stream.Nightly {
	for _, n := range d.stream.In(stream.Skipped) {
		isAmong := slices.ContainsFunc(commits, func(c gitsource.Commit) bool { return c.ID == n.Commit })
		if isAmong && d.stream.MatchesComponent(n) {
			return n
		}
	}
	return nil
}

// unbuiltCommits returns the merges of the branch that no nightly holds, oldest first, and the commit before them.
func (d *diagnosis) unbuiltCommits(
	ctx context.Context, repository, tip string, built []string,
) (unbuilt []gitsource.Commit, base string, err error) {
	if slices.Contains(built, tip) {
		return nil, tip, nil
	}
	const enough = 100 // Builds finish out of order, but never by as many.
	unbuilt, base, err = d.Git.Since(ctx, repository, tip, built[:min(len(built), enough)])
	slices.Reverse(unbuilt)
	return unbuilt, base, err
}

// firstThatBuilds returns the first of the commits that changes a file which is not ignored, or nil.
func (d *diagnosis) firstThatBuilds(
	ctx context.Context, repository, base string, commits []gitsource.Commit,
) (*gitsource.Commit, error) {
	dir := d.ownDirectory()
	if len(commits) > 0 && len(d.IgnorePaths) == 0 && dir == "" {
		return &commits[0], nil
	}
	var patterns []gitignore.Pattern
	for _, pattern := range d.IgnorePaths {
		patterns = append(patterns, gitignore.ParsePattern(strings.TrimSpace(pattern), nil))
	}
	ignored := gitignore.NewMatcher(patterns)
	builds := func(path string) bool {
		return strings.HasPrefix(path, dir) && !ignored.Match(strings.Split(path, "/"), false)
	}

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
