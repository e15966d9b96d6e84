package changelog_test

import (
	"fmt"
	"testing"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestTheIssuesOfATitle(t *testing.T) {
	t.Parallel()
	for title, want := range map[string]string{
		"fix: TEAM-1: retry":                      "[TEAM-1] fix: retry",
		"fix(cpo)!: TEAM-1, TEAM-2: retry":        "[TEAM-1 TEAM-2] fix(cpo)!: retry",
		"fix: TEAM-1 retry":                       "[TEAM-1] fix: TEAM-1 retry",
		"fix(TEAM-1): retry":                      "[TEAM-1] fix(TEAM-1): retry",
		"TEAM-1 retry":                            "[TEAM-1] retry",
		"[TEAM-1] retry":                          "[TEAM-1] retry",
		"[release-4.20][TEAM-1]: retry":           "[TEAM-1] retry",
		"TEAM-2: TEAM-1: retry":                   "[TEAM-1 TEAM-2] retry",
		"TEAM-2: [release-4.20] TEAM-1: retry":    "[TEAM-1 TEAM-2] [release-4.20] retry",
		"NO-JIRA: [release-4.20] TEAM-1: retry":   "[TEAM-1] NO-JIRA: [release-4.20] retry",
		"[release 4.20] Fix TEAM-1: retry":        "[TEAM-1] [release 4.20] Fix retry",
		`"[release-4.20] TEAM-1: retry"`:          `[TEAM-1] "[release-4.20] retry"`,
		"bug: Fixes TEAM-1, retry":                "[TEAM-1] bug: Fixes TEAM-1, retry",
		"Retry (TEAM-1)":                          "[TEAM-1] Retry (TEAM-1)",
		"Retry - TEAM-1":                          "[TEAM-1] Retry - TEAM-1",
		"K8S_2-1: retry":                          "[K8S_2-1] retry",
		"TEAM-1: skip a test until TEAM-2 is in":  "[TEAM-1] skip a test until TEAM-2 is in",
		"TEAM-1: CVE-2025-1234":                   "[TEAM-1] CVE-2025-1234",
		"TEAM-1 CVE-2025-1234: update":            "[TEAM-1] TEAM-1 CVE-2025-1234: update",
		"CVE-2025-1234: update":                   "[] CVE-2025-1234: update",
		"fix: SHA-256 sums (UTF-8), OCP-4.20":     "[] fix: SHA-256 sums (UTF-8), OCP-4.20",
		`Revert "TEAM-1: retry"`:                  `[] Revert "TEAM-1: retry"`,
		"revert: TEAM-1: retry":                   "[] revert: TEAM-1: retry",
		`TEAM-2: Revert #7 "TEAM-1: retry"`:       `[TEAM-2] Revert #7 "TEAM-1: retry"`,
		"fix: do not revert the status (TEAM-12)": "[TEAM-12] fix: do not revert the status (TEAM-12)",
	} {
		entry, _ := changelog.EntryOf(gitsource.Commit{Subject: "Merge pull request #8 from a/b", Body: title, IsMerge: true})
		if got := fmt.Sprintf("%v %s", entry.Issues, entry.Subject); got != want {
			t.Errorf("for %q, got %q and wanted %q", title, got, want)
		}
	}

	squashed, _ := changelog.EntryOf(gitsource.Commit{Subject: "fix: TEAM-1: retry (#8)"})
	log := changelog.Changelog{Entries: []changelog.Entry{squashed}, Tracker: "https://jira.example.com"}
	tasktest.Contains(t, log.Markdown(), "* [TEAM-1](https://jira.example.com/browse/TEAM-1): fix: retry")
}
