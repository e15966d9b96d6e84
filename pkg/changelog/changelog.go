// Package changelog lists the pull requests between two builds, from commits alone. It also writes and reads the file by
// which an image tells oc its commit.
//
// The list is that of `oc adm release info --changelog`, but for where oc is wrong: oc leaves out a squashed pull
// request if the range also has a merge, and lists the revert of a squashed one under the number of the original.
package changelog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nightshift/nightshift/pkg/gitsource"
)

// Changelog is what went in between two commits, newest first.
type Changelog struct {
	Repository string  `json:"repository"`
	From       string  `json:"from"`
	To         string  `json:"to"`
	Entries    []Entry `json:"pullRequests"`
	// Elided counts the commits on the main line that name no pull request.
	Elided int `json:"elidedCommits"`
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

var (
	mergeNumber  = regexp.MustCompile(`^Merge pull request #(\d+) from`)
	titleNumber  = regexp.MustCompile(`\(#(\d+)\)\s*$`)
	branchLabels = regexp.MustCompile(`^(?:\[[\w.-]+\]\s*)*`)
	leadingIDs   = regexp.MustCompile(`^(?:[Bb]ugs?\s([\d\s,]+)|((?:[A-Z]+-\d+[\s,]*)+))[:-]\s*`)
)

// Between fetches the commits of a repository, and lists those that to has and from lacks. Each is a full commit id,
// or anything else that gitsource.Client.Resolve takes.
func Between(ctx context.Context, git gitsource.Client, repository, from, to string) (*Changelog, error) {
	from, err := git.Resolve(ctx, repository, from)
	if err != nil {
		return nil, err
	}
	if to, err = git.Resolve(ctx, repository, to); err != nil {
		return nil, err
	}
	history, err := git.History(ctx, repository, from, to)
	if err != nil {
		return nil, err
	}
	if from != to && history.Contains(from, to) {
		return nil, fmt.Errorf("commit %.10s is older than %.10s, so nothing went in between them: swap the two", to, from)
	}
	log := &Changelog{Repository: gitsource.Canonical(repository), From: from, To: to, Entries: []Entry{}}
	for _, commit := range history.FirstParents(from, to) {
		if number, title, found := pullRequestOf(commit); found {
			log.Entries = append(log.Entries, newEntry(commit, number, title))
		} else {
			log.Elided++
		}
	}
	return log, nil
}

// ErrRepository matches the error of two builds that name no repository, or different ones.
var ErrRepository = errors.New("the repository is not known")

// BetweenBuilds is Between for what two builds say of their source. They are read from repository, or if that is ""
// from the one that they name.
func BetweenBuilds(ctx context.Context, git gitsource.Client, repository string, from, to Point) (*Changelog, error) {
	if repository == "" {
		older, newer := gitsource.Canonical(from.Repository), gitsource.Canonical(to.Repository)
		if older != "" && newer != "" && older != newer {
			return nil, fmt.Errorf("%w, as the two are of different repositories, %s and %s", ErrRepository, older, newer)
		}
		repository = cmp.Or(to.Repository, from.Repository)
	}
	if repository == "" {
		return nil, ErrRepository
	}
	return Between(ctx, git, repository, from.Commit, to.Commit)
}

// pullRequestOf reads the two messages that GitHub writes. A merge names the pull request and has its title for a body.
// A squash, and a merge where the repository is set up so, has the title and then the number. A rebase leaves neither.
func pullRequestOf(commit gitsource.Commit) (number, title string, found bool) {
	if match := mergeNumber.FindStringSubmatch(commit.Subject); match != nil && commit.IsMerge {
		return match[1], commit.Body, true
	}
	if match := titleNumber.FindStringSubmatch(commit.Subject); match != nil {
		return match[1], commit.Subject, true
	}
	return "", "", false
}

func newEntry(commit gitsource.Commit, number, text string) Entry {
	entry := Entry{Commit: commit.ID, Time: commit.Time, Issues: []string{}}
	entry.Number, _ = strconv.Atoi(number)
	text = branchLabels.ReplaceAllString(strings.TrimSpace(text), "")
	if ids := leadingIDs.FindStringSubmatch(text); ids != nil {
		entry.Issues = slices.Compact(slices.Sorted(strings.FieldsSeq(strings.ReplaceAll(ids[1]+ids[2], ",", " "))))
		text = text[len(ids[0]):]
	}
	subject, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	entry.Subject = cmp.Or(strings.TrimSpace(subject), "Merge")
	return entry
}
