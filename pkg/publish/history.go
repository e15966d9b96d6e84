package publish

import (
	"context"
	"errors"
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
			return known.history, known.err
		}
	}
	toDescribe, toCompare := r.neededCommits(repository)
	answer := fetched{commits: slices.Concat(toDescribe, toCompare, []string{commit})}
	answer.history, answer.err = r.Git.History(ctx, e.component.Source.Git.URL, answer.commits...)
	// The newest nightly's commit may have been force-pushed away, which must not fail this Release.
	refused := answer.err != nil && !errors.Is(answer.err, network.ErrUnavailable)
	if refused && toCompare != nil && slices.Contains(toDescribe, commit) {
		answer.commits = toDescribe
		answer.history, answer.err = r.Git.History(ctx, e.component.Source.Git.URL, toDescribe...)
	}
	r.histories[repository] = append(r.histories[repository], answer)
	return answer.history, answer.err
}

func (r *run) neededCommits(repository string) (toDescribe, toCompare []string) {
	for _, e := range r.missing() {
		if e.origin.Repository != repository {
			continue
		}
		if _, err := e.component.Commit(); err == nil && e.component.ReleaseVersion == "" {
			toDescribe = append(toDescribe, e.origin.Revision)
		}
		if e.newest.Commit != "" {
			toCompare = append(toCompare, e.newest.Commit)
		}
	}
	return toDescribe, toCompare
}
