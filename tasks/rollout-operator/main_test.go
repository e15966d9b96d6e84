package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/stream"
)

func TestMain(m *testing.M) { tasktest.Main(m, main) }

func TestRollout(t *testing.T) {
	s, sample := tasktest.RealisticHistory(t)
	hub := s.Konflux.Client(sandbox.AdminToken, tasktest.Quick)
	agent, node := &acm.Agent{Hub: hub, Hosting: hub, Cluster: "local-cluster", Default: sample.Image}, acm.Node{Cluster: hub}
	agent.Install()
	node.Step()
	t.Cleanup(acm.Run(10*time.Millisecond, agent.Step, node.Step))
	nightlies := tasktest.Must(stream.Source{Controller: s.Controller.URL, Name: "hypershift"}.Read(t.Context())).Nightlies
	rejected, accepted, older := nightlies[1], nightlies[2], nightlies[3]

	run := func(tag, image, settings, status string, args ...string) tasktest.Outcome {
		return tasktest.Run(t, nil, append(args, "--snapshotPath=snapshot", "--dataPath=data", "--releasePath=release",
			"--hub-kubeconfig="+s.WriteFile("hub", s.Konflux.Kubeconfig(sandbox.AdminToken)), "--ci-kubeconfig="+s.WriteFile("ci", s.CI.Kubeconfig(sandbox.AdminToken)),
			"--dataDir="+tasktest.Dir(t, map[string]string{
				"snapshot": fmt.Sprintf(`{"components": [{"name": %q, "containerImage": %q}]}`, sandbox.SampleComponent, image),
				"data":     `{"nightshift": {"rollout-operator": {"settleSeconds": 0, ` + settings + `}}}`,
				"release":  fmt.Sprintf(`{"metadata": {"annotations": {"release.openshift.io/releaseTag": %q}}, "status": {%s}}`, tag, status),
			}))...)
	}
	const local = `"clusters": ["local-cluster"]`
	run(rejected.Tag, rejected.Image, local, "").Failed(t, 1, "was Rejected")
	run("", rejected.Image, local, "").Failed(t, 1, "was Rejected")
	run(accepted.Tag, rejected.Image, local, "").Failed(t, 1, "does not hold the image")
	run(accepted.Tag, accepted.Image, `"clusters": []`, "").Failed(t, 1, "names no cluster")
	run(accepted.Tag, accepted.Image, `"clusters": ["local-cluster", "mc-2"]`, "").Failed(t, 1, "no context named mc-2")
	run(accepted.Tag, accepted.Image, local, `"completionTime": "2026-10-02T18:00:00Z"`).Failed(t, 1, "already finished")
	run(accepted.Tag, accepted.Image, local, "", "--dryRun=true").Succeeded(t, "+  hypershift-operator: "+accepted.Image)
	tasktest.Equal(t, len(s.Konflux.List("ConfigMap")), 1)

	done := run(accepted.Tag, accepted.Image, local+fmt.Sprintf(`, "controller": %q`, s.Controller.URL), "")
	done.Succeeded(t, "local-cluster: verified")
	tasktest.Equal(t, done.Results, map[string]string{"nightly": accepted.Tag, "image": accepted.Image, "verified": "1"})
	run(older.Tag, older.Image, local, "").Succeeded(t, "is older than", "local-cluster: skipped")
}
