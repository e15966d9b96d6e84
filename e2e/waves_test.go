package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	kyaml "sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const (
	canarySoak = 5 * time.Second
	// remoteWaves leave the hub itself out, since its real jobs and pods take seconds.
	remoteWaves = `
waves:
  - {name: canary, clusters: [stage-1]}
  - {name: stage, selector: env=stage, soak: 1s}
  - {name: rest, selector: env=prod}
onFailure: undo
`
)

var (
	inRemoteWaves = []string{"stage-1", "stage-2", "prod-1"}
	inSampleWaves = append([]string{hubItself}, inRemoteWaves...)
)

// A wavesTest is a fleet, and a person who has exactly the sample RBAC.
type wavesTest struct {
	*fleet
	kubeconfig string
	// sample and remote are the flag --waves: for those of the sample admission, and for remoteWaves.
	sample, remote string
	// good is what the first rollout leaves on every cluster of the waves.
	good string
}

// It is not parallel, as it needs the hub to itself. Each step begins where the one before has ended.
func TestRolloutInWaves(t *testing.T) {
	w := &wavesTest{fleet: newFleet(t), good: runnable(t, "good")}
	w.kubeconfig = kubeconfigWith(t, w.grant(t, rolloutSamples))
	admission := w.localise(string(tasktest.ReadFile(t, rolloutSamples, "admission.yaml")), canarySoak)
	settings := gjson.GetBytes(tasktest.Must(kyaml.YAMLToJSON([]byte(admission))), "spec.data.nightshift.rollout-operator")
	dir := tasktest.Dir(t, map[string]string{"sample": settings.Get("{waves,onFailure}").Raw, "remote": remoteWaves})
	w.sample, w.remote = "--waves="+filepath.Join(dir, "sample"), "--waves="+filepath.Join(dir, "remote")

	t.Run("a dry run writes nothing", w.dryRun)
	t.Run("a killed run goes on where it was", w.killAndRerun)
	t.Run("status", w.showStatus)
	t.Run("an operator that crashes undoes every wave", w.crash)
	t.Run("an agent that is down only stops it", w.stopAgent)
	t.Run("a sick HostedCluster is undone and bars other images", w.sickenTenant)
	t.Run("replaced nodes are not undone", w.replaceNodes)
	t.Run("clear", w.clearAll)
	t.Run("the proxy gives only the rights that the sample binds", w.unbindProxyUser)
}

func (w *wavesTest) args(verb string, flags ...string) []string {
	args := []string{"rollout", verb, "--kubeconfig=" + w.kubeconfig}
	switch verb {
	case "configmap", "undo", "clear":
		args = append(args, "--cluster-proxy="+w.proxyURL, "--settle=1s", "--timeout=2m")
	case "status":
		args = append(args, "--cluster-proxy="+w.proxyURL)
	}
	return append(args, flags...)
}

func (w *wavesTest) succeeds(t *testing.T, verb string, flags ...string) string {
	t.Helper()
	out, err := nightshift(w.args(verb, flags...)...)
	tasktest.NoError(t, err)
	return out
}

// failedRollout expects configmap to fail, and returns all that it printed.
func (w *wavesTest) failedRollout(t *testing.T, flags ...string) string {
	t.Helper()
	out, err := nightshift(w.args("configmap", flags...)...)
	if err == nil {
		t.Fatalf("rollout configmap %s succeeded:\n%s", flags, out)
	}
	return err.Error()
}

func (w *wavesTest) status(t *testing.T, cluster string) gjson.Result {
	t.Helper()
	return gjson.Get(w.succeeds(t, "status", "--cluster="+cluster, "-o", "json"), "clusters.0")
}

func (w *wavesTest) dryRun(t *testing.T) {
	tasktest.Contains(t, w.succeeds(t, "configmap", w.sample, "--image", w.good, "--dry-run"),
		"Wave canary (1 at a time, soak 5s): local-cluster\n",
		"Wave stage (10 at a time, soak 1s): stage-1, stage-2\n",
		"Wave rest (25 at a time, soak 0s): prod-1\n",
		"In no wave: dev-1\n", "+  hypershift-operator: "+w.good, "prod-1: planned")
	tasktest.Equal(t, len(overrides(t)), 0)
	tasktest.Lacks(t, kubectl("", "-n", "default", "get", "leases", "-o", "name"), "nightshift-rollout")
}

func (w *wavesTest) killAndRerun(t *testing.T) {
	w.clusters["stage-2"].with(func(c *hostingCluster) { c.pause = 2 * time.Second })
	defer w.clusters["stage-2"].with(func(c *hostingCluster) { c.pause = 0 })
	other := runnable(t, "other")
	args := w.args("configmap", w.sample, "--image", w.good)

	killAt(t, "Wave canary, 1 of 1 done: local-cluster: verified", args)
	wantRequested(t, w.good, hubItself)
	verified := w.status(t, hubItself).Get("verified").Time()
	tasktest.Equal(t, verified.IsZero(), false)

	// The Lease has not run out yet. It holds up another image, but not the rerun.
	killAt(t, "Waiting, as a rollout of another image is under way", w.args("configmap", w.sample, "--image", other))
	wantRequested(t, other)
	killAt(t, "Wave stage, 1 of 2 done", args)
	wantRequested(t, w.good, hubItself, "stage-1", "stage-2")

	tasktest.Contains(t, w.succeeds(t, "configmap", w.sample, "--image", w.good), "prod-1: verified")
	w.wantRunning(t, w.good, inSampleWaves...)
	w.wantRunning(t, w.byDefault, "dev-1")
	tasktest.Equal(t, w.status(t, hubItself).Get("verified").Time(), verified)
	finished := overrides(t)
	wantSoaked := func(cluster string, until time.Time) {
		// The API server's time is cut to whole seconds.
		if changed := finished[cluster].CreationTimestamp; changed.Time.Before(until.Truncate(time.Second)) {
			t.Errorf("%s was changed at %s, but the wave before it had to soak until %s", cluster, changed, until)
		}
	}
	wantSoaked("stage-1", verified.Add(canarySoak))
	wantSoaked("stage-2", verified.Add(canarySoak))
	wantSoaked("prod-1", w.status(t, "stage-2").Get("verified").Time().Add(time.Second))

	w.succeeds(t, "configmap", w.sample, "--image", w.good)
	for cluster, stored := range overrides(t) {
		tasktest.Equal(t, stored.ResourceVersion, finished[cluster].ResourceVersion)
	}
}

func (w *wavesTest) showStatus(t *testing.T) {
	table := strings.Join(strings.Fields(w.succeeds(t, "status")), " ")
	short := func(image string) string { return image[strings.Index(image, "@")+1:][:19] }
	for _, cluster := range inSampleWaves {
		tasktest.Contains(t, table, fmt.Sprintf("%s %s %[2]s - 20", cluster, short(w.good)))
	}
	tasktest.Contains(t, table, "dev-1 no override "+short(w.byDefault), "MCE's own image")
	tasktest.Lacks(t, table, "prod-without-addon", "not rolled out")
}

func (w *wavesTest) crash(t *testing.T) {
	bad := runnable(t, "crashes")
	w.clusters["prod-1"].with(func(c *hostingCluster) { c.node.Crashes = bad })
	tasktest.Contains(t, w.failedRollout(t, w.remote, "--image", bad, "--timeout=5s"),
		"keeps crashing", "stage-1: undone", "stage-2: undone", "prod-1: undone")
	wantRequested(t, w.good, inSampleWaves...)
	w.wantRunning(t, w.good, inSampleWaves...)

	// The first of these waves has never had it.
	tasktest.Contains(t, w.failedRollout(t, w.sample, "--image", bad), "was backed out")
	wantRequested(t, bad)
}

func (w *wavesTest) stopAgent(t *testing.T) {
	image := runnable(t, "unnoticed")
	w.clusters["stage-2"].with(func(c *hostingCluster) { c.down = true })
	tasktest.Contains(t, w.failedRollout(t, w.remote, "--image", image, "--timeout=4s"),
		w.good+" is still running", "the override stays", "stage-1: verified", "prod-1: not started")
	wantRequested(t, image, "stage-1", "stage-2")

	w.clusters["stage-2"].with(func(c *hostingCluster) { c.down = false })
	tasktest.Contains(t, w.succeeds(t, "undo", w.remote, "--image", image), "stage-2: verified", "prod-1: skipped")
	wantRequested(t, w.good, inSampleWaves...)
	w.wantRunning(t, w.good, inSampleWaves...)
}

func (w *wavesTest) sickenTenant(t *testing.T) {
	bad, next := runnable(t, "sickens"), runnable(t, "next")
	w.clusters["stage-2"].with(func(c *hostingCluster) { c.effects[bad] = acm.SickensTenants })
	const harm = "HostedCluster clusters/tenant was healthy, and now has Available=False"
	tasktest.Contains(t, w.failedRollout(t, w.remote, "--image", bad),
		harm, "stage-1: undone", "stage-2: undone", "prod-1: not started")
	w.wantRunning(t, w.good, inSampleWaves...)

	// Only a list of every namespace shows the harm to a rollout that does not name that cluster.
	const remedy = "nightshift rollout acknowledge --cluster stage-2"
	tasktest.Contains(t, w.failedRollout(t, w.sample, "--image", next), remedy)
	tasktest.Contains(t, w.failedRollout(t, "--cluster=dev-1", "--image", next), remedy)
	wantRequested(t, next)

	tasktest.Contains(t, w.succeeds(t, "acknowledge", "--cluster=stage-2"), "stage-2: acknowledged", harm)
	tasktest.Contains(t, w.succeeds(t, "configmap", w.sample, "--image", next, "--dry-run"), "stage-2: planned")
}

func (w *wavesTest) replaceNodes(t *testing.T) {
	image := runnable(t, "replaces-nodes")
	w.clusters[hubItself].with(func(c *hostingCluster) { c.effects[image] = acm.ReplacesNodes })
	const harm = "NodePool clusters/tenant is replacing its nodes"
	tasktest.Contains(t, w.failedRollout(t, w.sample, "--image", image), harm, "it is not undone")
	tasktest.Contains(t, w.failedRollout(t, w.sample, "--image", image), "until a person has acknowledged")
	wantRequested(t, image, hubItself)
	tasktest.Contains(t, w.status(t, hubItself).Get("harm.what").Str, harm)

	tasktest.Contains(t, w.succeeds(t, "acknowledge", w.sample), "local-cluster: acknowledged")
	w.succeeds(t, "configmap", w.sample, "--image", image)
	w.wantRunning(t, image, inSampleWaves...)
	w.clusters[hubItself].with(func(c *hostingCluster) { tasktest.Equal(t, c.tenants.Replacements, 1) })
}

// After two rollouts, an undo would only give the first.
func (w *wavesTest) clearAll(t *testing.T) {
	tasktest.Equal(t, w.status(t, "prod-1").Get("undo").Str, w.good)
	out := w.succeeds(t, "clear", w.sample)
	for _, cluster := range inSampleWaves {
		tasktest.Contains(t, out, cluster+": verified")
	}
	wantRequested(t, "", inSampleWaves...)
	w.wantRunning(t, w.byDefault, inSampleWaves...)
}

func (w *wavesTest) unbindProxyUser(t *testing.T) {
	const patch = `[{"op": "test", "path": "/subjects/1/kind", "value": "User"}, {"op": "remove", "path": "/subjects/1"}]`
	kubectl("", "patch", "clusterrolebinding", "nightly-rollout-reader", "--type=json", "-p", patch)
	tasktest.Contains(t, w.failedRollout(t, w.remote, "--image", w.good),
		"nothing was changed", `on the hosting cluster grant {apiGroups: ["apps"], resources: ["deployments"]`)
	wantRequested(t, w.good)
}
