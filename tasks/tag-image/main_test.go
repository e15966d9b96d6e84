package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

func TestMain(m *testing.M) { tasktest.Main(m, main) }

// release returns the arguments for a Release of n components, and its data directory.
func release(t testing.TB, s *sandbox.Sandbox, n int) (args []string, dir string) {
	image := s.Registry.Push("tenant/operator", sandbox.Image{})
	var components []snapshot.Component
	for i := range n {
		components = append(components, snapshot.Component{
			Name: fmt.Sprint("component-", i), ContainerImage: image, Destination: "team/nightly", ReleaseVersion: fmt.Sprint("0.0.", i),
		})
	}
	dir = tasktest.Dir(t, map[string]string{
		"snapshot.json": `{"components": ` + string(tasktest.Must(json.Marshal(components))) + `}`, "data.json": "{}",
		"release.json": `{"metadata": {"namespace": "tenant", "name": "release", "uid": "` + rand.Text() + `"}}`,
	})
	return []string{
		"--dataDir=" + dir, "--snapshotPath=snapshot.json", "--dataPath=data.json", "--releasePath=release.json", "--snapshotName=snap",
		"--resultsDir=results", "--ci-kubeconfig=" + s.WriteFile("ci", s.CI.Kubeconfig(sandbox.AdminToken)),
	}, dir
}

func TestManyTagsFitInTheResults(t *testing.T) {
	args, dir := release(t, tasktest.RealisticSandbox(t), 200)
	outcome := tasktest.Run(t, nil, args...)
	outcome.Succeeded(t, "team/nightly:0.0.199-0.nightly-"+outcome.Results["timestamp"])
	var list tagList
	tasktest.NoError(t, json.Unmarshal([]byte(outcome.Results["tags"]), &list))
	if list.Count != 200 || len(list.Tags) < 20 || len(outcome.Results["tags"]) > 1900 {
		t.Errorf("got %s", outcome.Results["tags"])
	}
	tasktest.Equal(t, gjson.GetBytes(tasktest.ReadFile(t, dir, "results/tag-image-results.json"), "nightlies.#").Int(), 200)
}

func TestDryRunSaysSo(t *testing.T) {
	s := tasktest.RealisticSandbox(t)
	args, dir := release(t, s, 1)
	outcome := tasktest.Run(t, nil, append(args, "--dryRun=true")...)
	outcome.Succeeded(t, "Dry run: would publish")
	tasktest.Contains(t, outcome.Results["tags"], `"dryRun":true`)
	tasktest.Contains(t, string(tasktest.ReadFile(t, dir, "results/tag-image-results.json")), "plannedNightlies")
	tasktest.Equal(t, s.Streams.Has(kube.Ref{Namespace: "team", Name: "nightly"}), false)
}

func TestMissingInputs(t *testing.T) {
	args, dir := release(t, tasktest.RealisticSandbox(t), 1)
	for arg, complaint := range map[string]string{
		"--ci-kubeconfig=" + dir + "/absent": "create that secret",
		"--snapshotPath=absent":              "mapped snapshot spec file not found at",
		"--dataDir=" + t.TempDir():           "ociStorage=empty cannot work across pods",
	} {
		outcome := tasktest.Run(t, nil, append(args, arg)...)
		outcome.Failed(t, 1, complaint)
		tasktest.Equal(t, outcome.Results["tags"], `{"count":0,"tags":[]}`)
	}
}

func TestOnlyItsOwnRunMarksTheRelease(t *testing.T) {
	s := tasktest.RealisticSandbox(t)
	args, dir := release(t, s, 1)
	s.Konflux.PutYAML(`{"apiVersion": "appstudio.redhat.com/v1alpha1", "kind": "Release",` + string(tasktest.ReadFile(t, dir, "release.json"))[1:])
	s.Konflux.Patch("Release", `status: {managedProcessing: {pipelineRun: managed/own}, artifacts: {others: kept}}`)
	run := func(verbs, pipelineRun, phrase string) string {
		s.Konflux.Grant("pipeline", sandbox.Rule(verbs, "appstudio.redhat.com", "releases,releases/status"))
		env := []string{"KUBECONFIG=" + s.WriteFile("konflux", s.Konflux.Kubeconfig("pipeline"))}
		tasktest.Run(t, env, append(args, "--pipelineRun="+pipelineRun)...).Succeeded(t, phrase)
		return gjson.GetBytes(tasktest.Must(s.Konflux.List("Release")[0].MarshalJSON()), "status.artifacts.[others,nightlies.0.imagestream]").Raw
	}
	tasktest.Equal(t, run("get,patch", "managed/test", "not the Release's own"), `["kept"]`)
	tasktest.Equal(t, run("get", "managed/own", "WARNING: the tags are not recorded"), `["kept"]`)
	tasktest.Equal(t, run("get,patch", "managed/own", "Recorded"), `["kept","team/nightly"]`)
}
