// Package changelog lists the pull requests between two builds as `oc adm release info --changelog` does, from commits
// alone. It also writes and reads the file by which an image tells oc its commit.
package changelog

import (
	"cmp"
	"context"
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
	squashNumber = regexp.MustCompile(`\(#(\d+)\)`)
	branchLabels = regexp.MustCompile(`^(?:\[[\w.-]+\]\s*)*`)
	leadingIDs   = regexp.MustCompile(`^(?:[Bb]ugs?\s([\d\s,]+)|((?:[A-Z]+-\d+[\s,]*)+))[:-]\s*`)
)

// Between fetches the commits of a repository, and lists those that to has and from lacks.
func Between(ctx context.Context, git gitsource.Client, repository, from, to string) (*Changelog, error) {
	history, err := git.History(ctx, repository, from, to)
	if err != nil {
		return nil, err
	}
	if from != to && history.Contains(from, to) {
		return nil, fmt.Errorf("commit %.10s is older than %.10s, so nothing went in between them: swap the two", to, from)
	}
	log := &Changelog{Repository: gitsource.Canonical(repository), From: from, To: to, Entries: []Entry{}}
	commits := history.FirstParents(from, to)
	// A range without any merge is taken for that of a repository that squashes.
	squashes := !slices.ContainsFunc(commits, func(c gitsource.Commit) bool { return c.IsMerge })
	for _, commit := range commits {
		pattern, text := mergeNumber, commit.Body
		if squashes {
			pattern, text = squashNumber, commit.Subject
		}
		if number := pattern.FindStringSubmatch(commit.Subject); number != nil && commit.IsMerge != squashes {
			log.Entries = append(log.Entries, newEntry(commit, number[1], text))
		} else if !commit.IsMerge {
			log.Elided++
		}
	}
	return log, nil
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
