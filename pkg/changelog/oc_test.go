package changelog_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

var titles = []string{
	"OCPBUGS-2,OCPBUGS-10 CNTRLPLANE-3: several",
	"[release-4.20] [x] OCPBUGS-4: a backport",
	"Bug 12, 3: bugzilla",
	"bugs 5 - with a dash",
	"NO-JIRA: none",
	"revert: OCPBUGS-1: not at the start",
	"",
	"OCPBUGS-9:",
	"two lines\nand OCPBUGS-5 later",
	"OCPBUGS-7 - dash",
}

// changelogs returns the summaries that Between and oc give of a whole history.
func changelogs(t *testing.T, h history) (ours, ocs []string) {
	oc := tasktest.Witness(t, "oc")
	s := tasktest.Sandbox(t)
	url, repository := h.serve(t, s)
	from := nightly.Source{Repository: url, Commit: repository.Commits[0]}
	to := nightly.Source{Repository: url, Commit: repository.Tip()}
	imageOf := func(at nightly.Source) string {
		layer := map[string][]byte{nightly.ReferencesPath: referencesTo(at)}
		return s.Registry.Push("operator", sandbox.Image{Layers: []map[string][]byte{layer}})
	}

	printed := tasktest.Command(t, nil, oc, "adm", "release", "info", "--insecure", "--changelog="+t.TempDir(),
		"-o", "json", imageOf(from), imageOf(to))
	tasktest.Equal(t, gjson.Get(printed, "to.created").Str, "2001-09-09T01:46:40Z")
	for _, commit := range gjson.Get(printed, "updatedImages.0.commits").Array() {
		issues := commit.Get("issues").Map()
		maps.Copy(issues, commit.Get("bugs").Map())
		number, subject := commit.Get("pullID").Int(), commit.Get("subject").Str
		ocs = append(ocs, fmt.Sprintf("%d %v %s", number, slices.Sorted(maps.Keys(issues)), subject))
	}
	return summary(tasktest.Must(changelog.Between(t.Context(), gitsource.Client{}, url, from.Commit, to.Commit))), ocs
}

func TestSameAsOc(t *testing.T) {
	t.Parallel()
	merged, squashed := history{{}}, history{{}}
	for i, title := range titles {
		merged.merge(fmt.Sprintf("Merge pull request #%d from someone/branch\n\n%s\n", 100+i, title))
		squashed.push(fmt.Sprintf("%s (#%d)\n\nOCPBUGS-99: the body", title, 200+i))
		squashed.push("pushed")
	}
	merged.push("pushed")
	merged.merge("Merge branch 'x'")

	for _, h := range []history{merged, squashed} {
		ours, ocs := changelogs(t, h)
		tasktest.Equal(t, len(ours), len(titles))
		tasktest.Equal(t, ours, ocs)
	}
}

// The package's documentation names these differences.
func TestWhereOcIsWrong(t *testing.T) {
	t.Parallel()
	mixed := history{{}}
	mixed.merge("Merge pull request #11 from a/b\n\nmerged")
	mixed.push("squashed (#12)")
	mixed.merge("by its title (#13)")
	ours, ocs := changelogs(t, mixed)
	tasktest.Equal(t, ours, []string{"13 [] by its title (#13)", "12 [] squashed (#12)", "11 [] merged"})
	tasktest.Equal(t, ocs, []string{"11 [] merged"})

	ours, ocs = changelogs(t, history{{}, {Message: "fix: TEAM-1: retry (#15)"}})
	tasktest.Equal(t, ours, []string{"15 [TEAM-1] fix: retry (#15)"})
	tasktest.Equal(t, ocs, []string{"15 [] fix: TEAM-1: retry (#15)"})

	const revert = `Revert "squashed (#12)" (#14)`
	ours, ocs = changelogs(t, history{{}, {Message: revert}})
	tasktest.Equal(t, ours, []string{"14 [] " + revert})
	tasktest.Equal(t, ocs, []string{"12 [] " + revert})
}
