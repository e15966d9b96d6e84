package changelog

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// DefaultTracker is Red Hat's Jira.
const DefaultTracker = "https://issues.redhat.com"

// It leaves out a login, a query, and whatever would end a link in Markdown.
var trackerPattern = regexp.MustCompile(`^https?://[\w.-]+(:\d+)?(/[\w.~%/-]*)?$`)

// ParseTracker checks the address of a Jira, and returns it without a final / or /browse.
func ParseTracker(text string) (string, error) {
	if !trackerPattern.MatchString(text) {
		return "", errors.New("the issue tracker must be an address such as https://jira.example.com, " +
			"with no login and no query")
	}
	return strings.TrimSuffix(strings.TrimRight(text, "/"), "/browse"), nil
}

// issueLinks links a bug's number only beside Red Hat's Jira: another team's Bugzilla is not known.
func issueLinks(tracker string, issues []string) string {
	tracker = cmp.Or(tracker, DefaultTracker)
	var links []string
	for _, id := range issues {
		switch {
		case strings.Contains(id, "-"):
			links = append(links, fmt.Sprintf("[%s](%s/browse/%[1]s)", id, tracker))
		case tracker == DefaultTracker:
			links = append(links, fmt.Sprintf("[Bug %s](https://bugzilla.redhat.com/show_bug.cgi?id=%[1]s)", id))
		default:
			links = append(links, "Bug "+id)
		}
	}
	return strings.Join(links, ", ")
}
