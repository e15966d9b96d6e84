package tasks_test

import (
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestReleaseManifests_Renders(t *testing.T) {
	dir, commit := t.TempDir(), strings.Repeat("1", 40)
	run := func(args ...string) tasktest.Outcome {
		return runTask(t, "release-manifests", nil, append([]string{
			"--dataDir=" + dir, "--repository=https://user:secret@git.example.com/a/b.git", "--commit=" + commit + "\n",
			"--commitTime=1000000000", "--image=example.com/operator:" + commit,
		}, args...)...)
	}
	outcome := run()
	outcome.Succeeded(t)
	tasktest.Equal(t, string(tasktest.ReadFile(t, dir, nightly.ReferencesPath)), outcome.Results["imageReferences"])
	tasktest.Contains(t, outcome.Results["imageReferences"],
		`"`+commit+`"`, `"https://git.example.com/a/b"`, "2001-09-09T01:46:40Z")
	tasktest.Equal(t, run("--commitTime=2001-09-09T03:46:40+02:00").Results, outcome.Results)

	run("--image=example.com/operator:latest").Refused(t, "bad-param", "operator:latest")
	run("--image=example.com/operator:build-7").Succeeded(t, "empty changelog")
	run("--commit=main").Refused(t, "bad-param", `"main"`)
	run("--repository=git@example.com:a/b").Refused(t, "bad-param", "repository")
	run("--component=My Operator").Refused(t, "bad-param", "My Operator")
	run("--commitTime=yesterday").Refused(t, "bad-param", "commitTime", "yesterday")
}
