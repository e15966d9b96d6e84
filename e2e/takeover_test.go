package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// The set-up is what the samples of ebbc9f7 gave, with all its parts. A nightly is published at each step of the way.
func TestTakingOverTheLastReleasesSetUp(t *testing.T) {
	k := newBareTenant(struct{ testing.TB }{t}) // It has the fleet to itself, so it is not parallel.
	f, p := newFleet(t), k.newPerson()
	const old = "testdata/ebbc9f7"
	apply(k.readSamples(old, "ci") + strings.NewReplacer(
		"soak: 30m", "soak: 1s", "soak: 45m", "soak: 1s", "  schedule: ", "  suspend: true\n  schedule: ",
		"onFailure: undo", "onFailure: undo\n        settleSeconds: 1\n        clusterProxy: "+f.proxyURL,
		"example.com/nightshift/", imageRegistry+"/absent/",
	).Replace(k.readSamples(old, "konflux")))
	for secret, account := range map[string]string{
		"cluster": "tagger", "promoter": "promoter", "pruner": "pruner", "watcher": "watcher", "reader": "reader",
	} {
		k.setSecret("hypershift-ci-"+secret+"-credentials", k.ciKubeconfig(k.ci("create", "token", "nightly-"+account)))
	}
	k.setSecret("hypershift-hub-credentials", k.ciKubeconfig(f.grant(t, old)))
	hooks, _ := slack()
	k.kubectl("create", "secret", "generic", "nightly-webhook", "--from-literal=url="+hooks)
	k.kubectl("delete", "snapshots,releases", "--all")

	var tags int
	publish := func(params ...string) {
		t.Helper()
		k.byAdmission("hypershift-nightly", "hypershift-nightly", params...)
		tags++
		tasktest.Equal(t, len(tagsOf(k.stream)), tags)
	}
	push := func(revision string) string {
		commit := tasktest.Must(sample.Repository.Git("rev-parse", revision))
		chains().Finish(sandbox.BuildRun{Image: k.build(commit), GitURL: sample.GitURL, Commit: commit})
		return commit
	}
	// Only the node reaches this image's registry, and the tasks would wait for it.
	const impatient = "patience=0s"
	operator := runnable(t, "taken-over")
	k.setComponents(component(sandbox.SampleComponent, operator, sample.GitURL, push("main~4")))
	publish(impatient)
	accept(k.stream, tagsOf(k.stream)[0])
	push("main~3")
	publish()

	found := p.must("nightshift init -n " + k.namespace +
		` --catalog "$CATALOG" --ci-context app.ci --hub-context hub 2>&1`)
	tasktest.Contains(t, found, "takes over ReleasePlanAdmission hypershift-nightly", "hub/rollout.yaml")
	for _, part := range []string{"watch", "promote"} { // The test runs them.
		p.edit(part+": true", part+": {schedule: 0 0 29 2 *}")
	}
	p.must("nightshift render")
	for _, base := range []string{"ci", "hub", "konflux/accounts"} {
		p.sync(base)
	}
	tasktest.Contains(t, p.must("nightshift credentials"), "hub ", "the earlier token for")
	tasktest.Contains(t, p.must("nightshift check"), "ok       dry run", "ok       rehearsal", "ready for the switch")
	push("main~2")
	publish()

	before := k.kubectl("get", "releaseplans,releaseplanadmissions,cronjobs,enterprisecontractpolicies", "-o", "name")
	p.sync("konflux")
	after := k.kubectl("get", "releaseplans,releaseplanadmissions,cronjobs,enterprisecontractpolicies", "-o", "name")
	tasktest.Equal(t, after, before)
	push("main~1")
	publish()
	tasktest.Contains(t, p.must("nightshift check"), "ok       objects hub", "The set-up is proven")

	tasktest.Contains(t, k.runCronJob("promote-accepted"), "Promoted "+tagsOf(k.stream)[0])
	k.release = k.promotedReleases()[0]
	k.snapshot = k.kubectl("get", "release", k.release, "-o", "jsonpath={.spec.snapshot}")
	tasktest.Equal(t, k.byAdmission("hypershift-accepted", "hypershift-rollout", impatient).result("verified"), "4")
	f.wantRunning(t, operator, hubItself, "stage-1", "stage-2", "prod-1")
	status := p.must("nightshift rollout status --config " + filepath.Join(p.dir, "nightshift.yaml"))
	tasktest.Contains(t, status, "stage-2", "prod-1")
	tasktest.Lacks(t, status, "dev-1")
}
