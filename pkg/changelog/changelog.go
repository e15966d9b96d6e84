// Package changelog lists the pull requests between two builds, from commits alone.
//
// The list is that of `oc adm release info --changelog`, except where oc is wrong. oc leaves out a squashed pull
// request if the range also has a merge, and a merge whose subject is the pull request's title. It lists the revert or
// backport of a squashed pull request under the number of the original. And it finds an issue's key only at
// the very start of a title.
package changelog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/nightly"
)

// Changelog is what went in between two commits, newest first.
type Changelog struct {
	Repository string  `json:"repository"`
	From       string  `json:"from"`
	To         string  `json:"to"`
	Entries    []Entry `json:"pullRequests"`
	// Elided counts the commits on the main line that name no pull request.
	Elided int `json:"elidedCommits"`
	// Tracker is the Jira to which Markdown links issues, as ParseTracker returns it; DefaultTracker if "".
	Tracker string `json:"-"`
}

// Entry is one pull request.
type Entry struct {
	Number  int    `json:"number"`
	Subject string `json:"subject"`
	// Issues are Jira keys, or Bugzilla numbers.
	Issues []string  `json:"issues"`
	Commit string    `json:"commit"`
	Time   time.Time `json:"time"`
}

// Between fetches and lists the commits that to has and from lacks. Each is a full commit id, or
// anything else that gitsource.Client.Resolve takes.
func Between(ctx context.Context, git gitsource.Client, repository, from, to string) (*Changelog, error) {
	if repository == "" {
		return nil, ErrRepository
	}
	from, err := git.Resolve(ctx, repository, from)
	if err != nil {
		return nil, err
	}
	to, err = git.Resolve(ctx, repository, to)
	if err != nil {
		return nil, err
	}
	commits, err := git.Between(ctx, repository, from, to)
	if err != nil {
		return nil, err
	}
	if from != to && len(commits) == 0 {
		return nil, fmt.Errorf("commit %.10s is older than %.10s, so nothing went in between them: swap the two", to, from)
	}
	log := &Changelog{Repository: gitsource.Canonical(repository), From: from, To: to, Entries: []Entry{}}
	for _, commit := range commits {
		if entry, found := EntryOf(commit); found {
			log.Entries = append(log.Entries, entry)
		} else {
			log.Elided++
		}
	}
	return log, nil
}

// ErrRepository matches the error of two builds that name no repository, or different ones.
var ErrRepository = errors.New("the repository is not known")

// RepositoryOf returns the repository that two builds name. One of them may name none. An error matches ErrRepository.
func RepositoryOf(from, to nightly.Source) (string, error) {
	older, newer := gitsource.Canonical(from.Repository), gitsource.Canonical(to.Repository)
	switch {
	case older == "" && newer == "":
		return "", ErrRepository
	case older != "" && newer != "" && older != newer:
		return "", fmt.Errorf("%w, as the two are of different repositories, %s and %s", ErrRepository, older, newer)
	}
	return cmp.Or(to.Repository, from.Repository), nil
}
