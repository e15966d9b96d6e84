package lineage_test

import (
	"errors"
	"testing"

	"github.com/nightshift/nightshift/pkg/lineage"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestParseName(t *testing.T) {
	const repository = "https://git.invalid/team/operator"
	linked := lineage.Name{PullRequest: 12, Repository: repository}
	for text, want := range map[string]lineage.Name{
		"12":                                    {PullRequest: 12},
		"#12":                                   {PullRequest: 12},
		"team/operator#12":                      {PullRequest: 12, Repository: "team/operator"},
		repository + "/pull/12":                 linked,
		repository + "/pull/12/files":           linked,
		repository + "/pull/12#issuecomment-99": linked,
		repository + "/pull/12/commits/0123456789":            linked,
		"https://me:secret@git.invalid/team/operator/pull/12": linked,
		"ocpbugs-12": {Issue: "OCPBUGS-12"},
		"1234567":    {Commit: "1234567"},
		"ABCDEF012":  {Commit: "abcdef012"},
	} {
		tasktest.Equal(t, tasktest.Must(lineage.ParseName(" "+text+"\r\n")), want)
	}
	for _, text := range []string{
		"", "#0", "#12x", "#99999999999", "main", "abcdef", repository + "/issues/12", "https://me:secret@git.invalid/12",
	} {
		_, err := lineage.ParseName(text)
		tasktest.Equal(t, errors.Is(err, lineage.ErrBadName), true)
		tasktest.Lacks(t, err.Error(), "secret")
	}
}
