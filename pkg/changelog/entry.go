package changelog

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/nightshift/nightshift/pkg/gitsource"
)

var (
	mergeNumber = regexp.MustCompile(`^Merge pull request #(\d{1,9}) from`)
	titleNumber = regexp.MustCompile(`\(#(\d{1,9})\)\s*$`)
)

// EntryOf returns the pull request that a commit merged, from the two messages that GitHub writes. The subject of a
// squash is the title and then the number, and a repository can have its merges written so too. Any other merge has
// the number in its subject and the title in its body. A rebase leaves no number.
func EntryOf(commit gitsource.Commit) (entry Entry, found bool) {
	if !strings.Contains(commit.Subject, "#") { // Most commits end here, which is far cheaper than the patterns.
		return Entry{}, false
	}
	// A branch's name has no space, so a subject with " (#" is a title, even if it begins as that of a merge does.
	isTitle := strings.Contains(commit.Subject, " (#")
	if match := mergeNumber.FindStringSubmatch(commit.Subject); match != nil && commit.IsMerge && !isTitle {
		return newEntry(commit, match[1], commit.Body), true
	}
	if match := titleNumber.FindStringSubmatch(commit.Subject); match != nil {
		return newEntry(commit, match[1], commit.Subject), true
	}
	return Entry{}, false
}

func newEntry(commit gitsource.Commit, number, title string) Entry {
	entry := Entry{Commit: commit.ID, Time: commit.Time, Issues: []string{}}
	entry.Number, _ = strconv.Atoi(number) // It has at most nine digits.
	firstLine, _, _ := strings.Cut(strings.TrimSpace(title), "\n")
	issues, subject := splitTitle(firstLine)
	entry.Issues = append(entry.Issues, issues...)
	entry.Subject = cmp.Or(subject, "Merge")
	return entry
}
