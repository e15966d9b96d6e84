package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/network"
)

// A describer has the history of one repository at a time, since those of many would not fit in memory.
type describer struct {
	*run
	repository string
	history    *gitsource.History
}

// historyOf returns a history that has the entry's commit. As a rule one fetch serves its whole repository.
func (d *describer) historyOf(ctx context.Context, e *entry) (_ *gitsource.History, err error) {
	url, own := e.component.Source.Git.URL, e.origin.Revision
	if d.history != nil && d.repository == e.origin.Repository && d.history.Contains(own, own) {
		return d.history, nil
	}
	var commits []string
	for _, other := range d.missing() {
		_, hasNoCommit := other.component.Commit()
		if other.origin.Repository == e.origin.Repository && other.component.ReleaseVersion == "" && hasNoCommit == nil {
			commits = append(commits, other.origin.Revision)
		}
	}
	d.repository, d.history = e.origin.Repository, nil
	d.history, err = d.Git.History(ctx, url, commits...)
	// Git refuses them all if one is gone, and that may be another component's.
	if errors.Is(err, gitsource.ErrUnknownCommit) && len(commits) > 1 {
		d.history, err = d.Git.History(ctx, url, own)
	}
	return d.history, err
}

// An answer is which commits come after another.
type answer struct {
	later []string
	err   error
}

// laterCommits returns those of the entry's recent nightlies that come after its own. Components of one commit share
// the answer, and a repository that is down is not waited for again.
func (r *run) laterCommits(ctx context.Context, e *entry) ([]string, error) {
	var candidates []string
	for _, theirs := range e.newest {
		candidates = append(candidates, theirs.Commit)
	}
	slices.Sort(candidates)
	repository := e.origin.Repository
	question := fmt.Sprint(repository, e.origin.Revision, candidates)
	if down, known := r.answers[repository]; known {
		return nil, down.err
	}
	found, known := r.answers[question]
	if !known {
		found.later, found.err = r.Git.Descendants(ctx, e.component.Source.Git.URL, e.origin.Revision, candidates...)
		if r.answers[question] = found; errors.Is(found.err, network.ErrUnavailable) {
			r.answers[repository] = found
		}
	}
	return found.later, found.err
}
