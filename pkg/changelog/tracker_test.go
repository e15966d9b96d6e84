package changelog_test

import (
	"testing"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestAnotherTracker(t *testing.T) {
	log := changelog.Changelog{Entries: []changelog.Entry{{Number: 7, Subject: "x", Issues: []string{"12", "TEAM-1"}}}}
	for _, ending := range []string{"", "/", "/browse", "/browse/"} {
		log.Tracker = tasktest.Must(changelog.ParseTracker("https://example.com:8443/jira" + ending))
		tasktest.Contains(t, log.Markdown(), "* Bug 12, [TEAM-1](https://example.com:8443/jira/browse/TEAM-1): x #7")
	}
	for _, text := range []string{
		"", "example.com", "ftp://example.com", "https://me:secret@example.com", "https://example.com/a)b",
		"https://example.com/?id=",
	} {
		_, err := changelog.ParseTracker(text)
		tasktest.ErrorContains(t, err, "must be an address")
		tasktest.Lacks(t, err.Error(), "secret")
	}
}
