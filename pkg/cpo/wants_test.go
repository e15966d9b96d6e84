package cpo_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/cpo"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestNoPullRequestOfAClaimIsPassedOver(t *testing.T) {
	t.Parallel()
	b := newBuilds(t)
	link := b.url + "/pull/"
	// The image has #11, and lacks #12.
	for phrase, lists := range map[string][]string{
		"lacks #12": {
			"#11 (and #12)", "#11 (#12, too)", "#11 [and 12]", "#11+#12", "#11&#12", "#11 _#12_", "#11 “#12”", "#11|#12",
			"#11 (see " + link + "12)", "[#12](" + link + "11)", "#11 and\nThe fix in #12", "#11,\n#12", "#11\r\n  #12",
			"#11\n12", "#11\n" + link + "12", "#11 which needs\nthe fix in #12", "#11\nAlso #12", "#11\nPR 12",
			"#11\n- [x] #12",
			"\n- #11\n- Backport: #12", "\n\n1. #11\n2. #12", "#11\n\n* #12", "#11,\n\n#12", "#11 (the first,\nWith #12)",
		},
		"is not a pull request": {
			"#11/#12", "#11 #12's", "#11-#13", "#11 to #11", "#11，#12", "#11,\nOCPBUGS-12", "#11 0123abcdef",
			link + "11/" + link + "12",
		},
		"is almost a claim": {
			"#11\n\n- branch: 4.20 wants: #12", "#11\n**branch:** 4.20 **wants:** #12",
			"#11\nbranch: release-4.20 wants: #12",
		},
		"": {
			"#11 (the e2e fix)", "#11\n\nThis follows #12.", "#11\nThis follows #12.", "#11\n## Notes on 4.20\n#12",
			"#11\n/cherry-pick release-4.19", "#11\n\n- [x] Tested on 4.20", "#11\n<!-- branch: 4.20 wants: #12 -->",
			"\n1. #11\n2. #11", "#11\n- [x] Tested on 4.20",
		},
	} {
		for _, list := range lists {
			checker := b.checker()
			checker.Wants = []byte("branch: 4.20 wants: " + list)
			report := check(t, checker, aws("4.20.1="+b.first))
			if got := messages(report); !strings.Contains(got, phrase) || (report.Verdict() == cpo.Pass) != (phrase == "") {
				t.Errorf("for %q, wanted %q and got %q", list, phrase, got)
			}
		}
	}
}

func TestTheLimitOfClaims(t *testing.T) {
	t.Parallel()
	const claim = "branch: 4.20 wants:"
	numbers := func(n int, separator string) string {
		var list strings.Builder
		for i := range n {
			fmt.Fprintf(&list, "%s#%d", separator, i+1)
		}
		return list.String()
	}
	checker := cpo.Checker{Repository: "/never/asked"}
	for _, description := range []string{
		claim + numbers(1001, " "), claim + numbers(90_000, ", "), claim + numbers(90_000, "\n"), numbers(90_000, "\n"+claim),
	} {
		checker.Wants = []byte(description)
		_, err := checker.Check(t.Context(), nil)
		tasktest.ErrorContains(t, err, "more than the limit of 1000 pull requests")
	}
	checker.Wants = []byte(claim + numbers(1000, " "))
	tasktest.Must(checker.Check(t.Context(), nil))
}
