package notify_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

func (f *fixture) addSecond() kube.Ref {
	ref, _ := f.AddComponent(f.sample, "second", snapshot.Git{URL: f.sample.GitURL, Revision: f.sample.Repository.Tip()})
	f.Konflux.Delete("Release")
	return ref
}

func (f *fixture) failSecondBuild() {
	f.Konflux.Patch("PipelineRun", `{metadata: {labels: {appstudio.openshift.io/component: second}},
	  status: {conditions: [{type: Succeeded, status: "False"}]}}`)
}

func TestEveryDestinationIsWatched(t *testing.T) {
	f := newQuietFixture(t)
	second := f.addSecond()
	f.after(time.Minute)
	f.failSecondBuild()
	f.after(time.Minute, second.String()+": broken: build")
	f.after(24*time.Hour, second.String()+": still broken: build")

	// Nothing of this nightly says which commit it is of, so its freshness stays unknown.
	tag := f.reject(second, 1)
	tasktest.Contains(t, f.after(time.Minute, second.String()+": "+tag+" was rejected"), "status "+second.String()+":"+tag)
	tasktest.Contains(t, f.after(time.Hour, "broken: outage"), "the link freshness of "+second.String())

	f.Konflux.Patch("ReleasePlanAdmission", fmt.Sprintf(`spec: {data: {mapping: {components: [
	  {name: %s, destination-imagestream: %s}]}}}`, sandbox.SampleComponent, sandbox.SampleStream))
	f.after(time.Minute, second.String()+": mended: build", "mended: outage")
	f.after(48 * time.Hour)
}

func TestAStateThatKnowsOnlyOneStreamIsTakenUp(t *testing.T) {
	f := newFixture(t)
	f.Konflux.Patch("Release", "status: {artifacts: "+string(konflux.Expiries{"ci": f.now}.Artifacts())+"}")
	release := f.Konflux.List("Release")
	second := f.addSecond()
	f.Konflux.Put(release...)
	f.failSecondBuild()
	tag := f.reject(second, 1)
	f.store(fmt.Sprintf(`{"format": 1, "stream": %q, "broken": {"build": "2026-10-02T17:00:00Z"},
"alarmed": "2026-10-02T17:00:00Z", "rejected": [%q], "warnings": ["the credential in the secret %s/ci expires at `+
		`2026-10-02T18:00:00Z: make a new kubeconfig, then: an earlier command"]}`,
		sandbox.SampleStream, f.tagOf("-126-"), sandbox.SampleNamespace))
	f.after(0, tag+" was rejected")
	f.Konflux.Patch("PipelineRun", `status: {conditions: [{type: Succeeded, status: "True"}]}`)
	f.after(time.Minute, second.String()+": mended: build")
}
