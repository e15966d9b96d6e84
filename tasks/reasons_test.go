package tasks_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestAServersRefusalIsRecordedWithItsReason(t *testing.T) {
	t.Parallel()
	s, sample := tasktest.Sample(t)
	s.Konflux.Patch("Release", `status: {managedProcessing: {pipelineRun: managed/own}}`)
	env := []string{"KUBECONFIG=" + s.WriteFile("konflux", s.Konflux.Kubeconfig(sandbox.AdminToken))}
	wantRecorded := func(reason, task string, args ...string) {
		t.Helper()
		args = append(args, "--release="+sample.References.Release, "--pipelineRun=managed/own")
		runTask(t, task, env, args...).Refused(t, reason)
		release := tasktest.Must(s.Konflux.List("Release")[0].MarshalJSON())
		tasktest.Equal(t, gjson.GetBytes(release, "status.artifacts.failedTasks."+task+".reason").Str, reason)
	}
	built := func(repository string) []string {
		dir := tasktest.Dir(t, map[string]string{"data": "{}", "snapshot": fmt.Sprintf(
			`{"components": [{"name": "a", "source": {"git": {"url": %q, "revision": %q}}}]}`,
			repository, strings.Repeat("1", 40))})
		return []string{"--dataDir=" + dir, "--dataPath=data", "--snapshotPath=snapshot"}
	}
	snapshot := tasktest.Must(s.Konflux.List("Snapshot")[0].MarshalJSON())
	repository := gjson.GetBytes(snapshot, "spec.components.0.source.git.url").Str

	wantRecorded("not-found", "cpo-override-check", built(repository)...)
	wantRecorded("forbidden", "cpo-override-check", built(repository+"-private")...)
	wantRecorded("request-failed", "cpo-override-check", built("git@git.invalid:a/b")...)

	artifact := "--sourceDataArtifact=oci:" + s.Registry.Host + "/team/data@sha256:" + strings.Repeat("1", 64)
	wantRecorded("not-found", "apply-mapping", append(built(repository), artifact)...)
	s.Registry.RequireLogin("user", "secret")
	wantRecorded("forbidden", "apply-mapping", append(built(repository), artifact)...)

	s.Konflux.Delete("Snapshot")
	wantRecorded("not-found", "collect-data",
		append(tasktest.ReferenceArgs(sample.References), "--dataDir="+t.TempDir())...)
}
