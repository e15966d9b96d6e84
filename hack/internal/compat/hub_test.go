package compat

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const (
	soakFile, harmFile = "hub-in-soak.json", "hub-with-harm.json"
	tenantIsDown       = `status: {conditions: [{type: Available, status: "False"}]}`
)

// inWaves is the command line of a rollout to the hub itself.
func inWaves(s *sandbox.Sandbox, image, soak string) string {
	waves := s.WriteFile("waves", fmt.Appendf(nil, "waves: [{name: canary, clusters: [local-cluster], soak: %s}]", soak))
	return fmt.Sprintf("nightshift rollout configmap --settle 0 --waves %s --image %s --kubeconfig %s",
		waves, image, konfluxKubeconfig(s))
}

func override(s *sandbox.Sandbox) *unstructured.Unstructured {
	return s.Konflux.Get("", "configmaps", kube.Ref{Namespace: "local-cluster", Name: "hypershift-override-images"})
}

// noteOn returns one of a rollout's annotations on the hub.
func noteOn(s *sandbox.Sandbox, name string) gjson.Result {
	if stored := override(s); stored != nil {
		return gjson.Parse(stored.GetAnnotations()["nightshift.hypershift.openshift.io/"+name])
	}
	return gjson.Result{}
}

// recordSoakAndHarm kills a rollout in its soak. Then the tenant fails, and a second run records the harm.
func (r recording) recordSoakAndHarm(t *testing.T) {
	s, sample := tasktest.Sample(t)
	hub := startHub(t, s, s.Registry.Push("old", sandbox.Image{}), sample.Image).Hub
	(&acm.Tenants{Cluster: hub}).Install()
	save := func(name string) {
		objects := slices.Concat(s.Konflux.List("Lease"), s.Konflux.List("HostedCluster"), s.Konflux.List("NodePool"))
		r.saveJSON(t, name, append(objects, override(s)))
	}
	line := inWaves(s, sample.Image, "1h")
	words := strings.Fields(line)
	killed := r.command(t, nil, words[0], words[1:]...)
	tasktest.NoError(t, killed.Start())
	for deadline := time.Now().Add(time.Minute); !noteOn(s, "progress").Get("verifiedSince").Exists(); {
		if time.Now().After(deadline) {
			t.Fatal("the soak did not begin")
		}
		time.Sleep(20 * time.Millisecond)
	}
	tasktest.NoError(t, killed.Process.Kill())
	_ = killed.Wait()
	save(soakFile)

	s.Konflux.Patch("HostedCluster", tenantIsDown)
	r.run(t, line).Failed(t, 1, "hurt the tenants")
	save(harmFile)
}

// storedHub starts a hub as a release left it, and returns the image that was being rolled out.
func storedHub(t *testing.T, dir, name string) (s *sandbox.Sandbox, image string) {
	s = tasktest.Sandbox(t)
	s.Registry.RequireLogin("user", "password") // It hides the images, so that a digest need not be there.
	var objects []*unstructured.Unstructured
	tasktest.NoError(t, json.Unmarshal([]byte(stored(t, s, dir, name)), &objects))
	s.Konflux.Put(objects...)
	image = noteOn(s, "rollout").Get("image").Str
	startHub(t, s, image, image)
	return s, image
}

func TestStoredSoak(t *testing.T) {
	forEachReleaseWith(t, soakFile, func(t *testing.T, dir string) {
		s, image := storedHub(t, dir, soakFile)
		requested := noteOn(s, "progress").Get("requested").Str
		status := workingTree().output(t, "nightshift rollout status -o json --kubeconfig "+konfluxKubeconfig(s))
		tasktest.EqualJSON(t, gjson.Get(status, "clusters.0.[requested,wave,since,verified]").Raw,
			noteOn(s, "progress").Get("[image,wave,requested,verifiedSince]").Raw)

		s.Konflux.Patch("Lease", fmt.Sprintf("spec: {renewTime: %q}", time.Now().Format("2006-01-02T15:04:05.000000Z07:00")))
		other := s.Registry.Host + "/operator@sha256:" + strings.Repeat("b", 64)
		workingTree().run(t, inWaves(s, other, "1s")+" --dry-run").Succeeded(t, "another image is under way")

		workingTree().run(t, inWaves(s, image, "1s")).Succeeded(t)
		tasktest.Equal(t, noteOn(s, "progress").Get("requested").Str, requested)

		// Only the stored note knows that the tenant was well.
		s, image = storedHub(t, dir, soakFile)
		s.Konflux.Patch("HostedCluster", tenantIsDown)
		workingTree().run(t, inWaves(s, image, "1s")).Failed(t, 1, "hurt the tenants")
	})
}

func TestStoredSoakIsTakenUp(t *testing.T) {
	forEachReleaseWith(t, soakFile, func(t *testing.T, dir string) {
		s, image := storedHub(t, dir, soakFile)
		// The record does not say how much of the time since was watched.
		workingTree().run(t, inWaves(s, image, "2s")).Succeeded(t, "verified; 2s of soak left")

		s, image = storedHub(t, dir, soakFile)
		s.Konflux.Patch("NodePool", `status: {conditions: [{type: UpdatingConfig, status: "True"}]}`)
		workingTree().run(t, inWaves(s, image, "1s")).Failed(t, 1, "is replacing its nodes")

		s, image = storedHub(t, dir, soakFile)
		undo := strings.Replace(inWaves(s, image, "1h"), "configmap", "undo", 1)
		tasktest.Contains(t, workingTree().output(t, undo+" --dry-run"), "-  hypershift-operator: "+image)
	})
}

func TestStoredHarm(t *testing.T) {
	forEachReleaseWith(t, harmFile, func(t *testing.T, dir string) {
		s, image := storedHub(t, dir, harmFile)
		harm := noteOn(s, "harm")
		workingTree().run(t, inWaves(s, image, "1s")).Failed(t, 1, harm.Get("what").Str, "rollout acknowledge")
		acknowledged := workingTree().output(t,
			"nightshift rollout acknowledge -o json --cluster local-cluster --kubeconfig "+konfluxKubeconfig(s))
		const fields = "[cluster,image,time,what]"
		tasktest.EqualJSON(t, gjson.Get(acknowledged, "acknowledged.0."+fields).Raw, harm.Get(fields).Raw)
		workingTree().run(t, inWaves(s, image, "1s")).Succeeded(t)
	})
}
