package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/network"
)

// fetched is git's answer about some commits of a repository.
type fetched struct {
	commits []string
	history *gitsource.History
	err     error
}

// history returns a history of an entry's repository that has the given commit. As a rule one fetch serves all the
// entries of a repository, as it asks for every commit that they are known to need.
func (r *run) history(ctx context.Context, e *entry, commit string) (*gitsource.History, error) {
	repository := e.origin.Repository
	for _, known := range r.histories[repository] {
		if slices.Contains(known.commits, commit) || errors.Is(known.err, network.ErrUnavailable) {
			return known.with(commit)
		}
	}
	answer := fetched{commits: r.neededCommits(repository)}
	answer.history, answer.err = r.Git.History(ctx, e.component.Source.Git.URL, answer.commits...)
	// Git refuses them all if one is gone, as another nightly's may be after a force-push.
	if errors.Is(answer.err, gitsource.ErrUnknownCommit) && len(answer.commits) > 1 {
		answer.history, answer.err = r.Git.WholeHistory(ctx, e.component.Source.Git.URL, answer.commits...)
	}
	r.histories[repository] = append(r.histories[repository], answer)
	return answer.with(commit)
}

func (f fetched) with(commit string) (*gitsource.History, error) {
	if f.err == nil && !f.history.Contains(commit, commit) {
		return nil, fmt.Errorf("%w: %s", gitsource.ErrUnknownCommit, commit)
	}
	return f.history, f.err
}

// neededCommits returns the commits of a repository that are to be described or compared, each once.
func (r *run) neededCommits(repository string) []string {
	var commits []string
	for _, e := range r.missing() {
		if e.origin.Repository != repository {
			continue
		}
		if _, err := e.component.Commit(); err == nil && e.component.ReleaseVersion == "" {
			commits = append(commits, e.origin.Revision)
		}
		for _, build := range e.newest {
			commits = append(commits, build.Commit)
		}
	}
	slices.Sort(commits)
	return slices.Compact(commits)
}
