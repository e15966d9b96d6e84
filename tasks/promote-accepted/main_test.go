package main

import (
	"testing"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestMain(m *testing.M) { tasktest.Main(m, main) }

func TestPromotesOnce(t *testing.T) {
	s, sample := tasktest.RealisticHistory(t)
	run := func() tasktest.Outcome {
		return tasktest.Run(t, []string{"KUBECONFIG=" + s.WriteFile("konflux", s.Konflux.Kubeconfig(sandbox.AdminToken))},
			"--releasePlan="+sample.References.ReleasePlan, "--ci-kubeconfig="+s.WriteFile("ci", s.CI.Kubeconfig(sandbox.AdminToken)))
	}
	refused := run()
	refused.Failed(t, 1, "auto-releases")
	tasktest.Equal(t, refused.Results, map[string]string{"tag": "", "release": "", "created": "false"})

	s.Konflux.Patch("ReleasePlan", `metadata: {labels: {release.appstudio.openshift.io/auto-release: "false"}}`)
	s.Konflux.Delete("Release")
	first, second := run(), run()
	first.Succeeded(t, "Promoted 0.1.86-118-")
	second.Succeeded(t, "promoted already")
	tasktest.Equal(t, []string{first.Results["created"], second.Results["created"]}, []string{"true", "false"})
	tasktest.Equal(t, second.Results["release"], first.Results["release"])
}
