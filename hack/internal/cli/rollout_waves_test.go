package cli_test

import (
	"strings"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const twoWaves = `
waves:
  - {name: canary, clusters: [canary], soak: 1ms}
  - {name: rest, selector: env=prod, parallel: 2}
`

// A wavesFixture is a hub with the clusters canary, prod-1, prod-2 and dev behind its cluster proxy.
type wavesFixture struct {
	*sandbox.Sandbox
	t     *testing.T
	fleet *acm.Fleet
	// These are flags, each with a space before it.
	hub, proxy, waves string
}

func newWavesFixture(t *testing.T) *wavesFixture {
	t.Parallel()
	return wavesIn(t, tasktest.Sandbox(t))
}

func wavesIn(t *testing.T, s *sandbox.Sandbox) *wavesFixture {
	f := &wavesFixture{Sandbox: s, t: t, fleet: &acm.Fleet{Hub: s.Konflux, RetryAfter: time.Millisecond}}
	f.fleet.Default = f.push("own", 0)
	for _, name := range []string{"canary", "prod-1", "prod-2", "dev"} {
		env, _, _ := strings.Cut(name, "-")
		f.fleet.Add(name, "env: "+env)
	}
	proxy := sandbox.NewTLSServer(f.fleet)
	t.Cleanup(proxy.Close)
	f.hub = " --kubeconfig " + s.WriteFile("hub", s.Konflux.Kubeconfig(sandbox.AdminToken))
	f.proxy = " --cluster-proxy " + proxy.URL
	f.waves = " --waves " + s.WriteFile("waves.yaml", []byte(twoWaves))
	return f
}

func (f *wavesFixture) push(name string, effect acm.Effect) string {
	image := f.Registry.Push("team/operator", sandbox.Image{Labels: map[string]string{"name": name}})
	f.fleet.SetEffect(image, effect)
	return image
}

// change runs a command that changes the waves' clusters, through the proxy.
func (f *wavesFixture) change(command string, more ...string) tasktest.Outcome {
	return nightshift(f.t, "", "rollout "+command+" --settle 0"+f.hub+f.proxy+f.waves, more...)
}

func (f *wavesFixture) wantRunning(image string, clusters ...string) {
	f.t.Helper()
	for _, cluster := range clusters {
		tasktest.Equal(f.t, f.fleet.Member(cluster).Running(), image)
	}
}

func TestWavesDryRun(t *testing.T) {
	f := newWavesFixture(t)
	image := f.push("a", 0)
	planned := f.change("configmap --dry-run --image " + image)
	planned.Succeeded(t)
	tasktest.Contains(t, planned.Stdout, "Wave rest (2 at a time, soak 0s): prod-1, prod-2\nIn no wave: dev\n",
		"+  hypershift-operator: "+image, "prod-2: planned")
	asJSON := f.change("configmap --dry-run -o json --image " + image).Stdout
	tasktest.Equal(t, pick(asJSON, "[waves.#.clusters,unassigned,onFailure,clusters.#.wave]"),
		`[[["canary"],["prod-1","prod-2"]],["dev"],"stop",["canary","rest","rest"]]`)
	tasktest.Equal(t, len(f.Konflux.List("ConfigMap"))+len(f.Konflux.List("Lease")), 0)
}

func TestWavesRefusals(t *testing.T) {
	f := newWavesFixture(t)
	line := "rollout configmap --settle 0 --image " + f.push("a", 0) + f.hub
	nightshift(t, strings.Replace(twoWaves, "soak", "sock", 1), line+" --waves -").Failed(t, 1, `valid key is "soak"`)
	nightshift(t, strings.Replace(twoWaves, "=prod", "=none", 1), line+" --waves -").Failed(t, 1, "wave rest is empty")
	nightshift(t, "", line+f.waves+strings.Replace(f.proxy, "https", "http", 1)).Failed(t, 1, "must be an https URL")
	for _, flags := range []string{
		f.waves + " --cluster dev", f.waves + " dev", " --waves=", f.waves + f.proxy + " --hosting-kubeconfig a",
	} {
		tasktest.Equal(t, nightshift(t, "", line+flags).Code, 2)
	}
	for _, several := range []string{f.waves, " --cluster canary prod-1"} {
		nightshift(t, "", line+several).Failed(t, 1, "no way to reach canary", "--cluster-proxy", "--allow-unverified")
	}
	tasktest.Equal(t, len(f.Konflux.List("ConfigMap")), 0)

	nightshift(t, "", line+f.waves+" --allow-unverified").Failed(t, 3, "the next wave does not start", "--cluster-proxy")
	f.wantRunning(f.fleet.Default, "prod-1", "prod-2")
}

func TestTheHelpsFileOfWavesIsValid(t *testing.T) {
	_, rest, _ := strings.Cut(output(t, "rollout configmap --help"), "looks like this:\n")
	example, _, _ := strings.Cut(rest, "Usage:")
	tasktest.Equal(t, len(tasktest.Must(fleet.ParsePlan([]byte(example))).Waves), 3)
}

func TestWavesStatusAndClear(t *testing.T) {
	f := newWavesFixture(t)
	a, b := f.push("a", 0), f.push("b", 0)
	for _, image := range []string{a, b, b} {
		done := f.change("configmap --image " + image)
		done.Succeeded(t, "Wave rest, 2 of 2 done: ", "All 2 waves are done")
		tasktest.Equal(t, done.Stdout, "canary: verified\nprod-1: verified\nprod-2: verified\n")
	}
	status := "rollout status" + f.hub
	asJSON := output(t, status+f.proxy+f.waves+" -o json")
	tasktest.Equal(t, pick(asJSON, "clusters.2.[cluster,requested,running,undo,wave]"),
		jsonOf([]string{"prod-2", b, b, a, "rest"}))
	short := func(image string) string { return image[strings.Index(image, "@")+1:][:19] }
	tasktest.Contains(t, output(t, status+f.proxy), "canary   "+short(b)+"  "+short(b),
		short(a)+"\n", "dev      no override")
	tasktest.Contains(t, output(t, status), "unknown", "canary, dev, prod-1, prod-2: there is no kubeconfig context")

	tasktest.Contains(t, f.change("clear --dry-run").Stdout, "-  hypershift-operator: "+b, "prod-2: planned")
	f.wantRunning(b, "canary")
	f.change("clear").Succeeded(t, "canary: the operator runs")
	f.wantRunning(f.fleet.Default, "canary", "prod-1", "prod-2")
	f.change("clear").Succeeded(t)

	f.Konflux.Patch("ConfigMap", "data: {hypershift-operator: "+a+"}")
	f.change("clear").Failed(t, 1, "was not set by a rollout", "--force")
	f.change("clear --force").Succeeded(t)
}

func TestAMisspeltClusterIsNoClusterWithoutAnOverride(t *testing.T) {
	f := newWavesFixture(t)
	for _, command := range []string{"status", "acknowledge", "clear --dry-run"} {
		outcome := nightshift(t, "", "rollout "+command+f.hub+" --cluster dev canery")
		outcome.Failed(t, 1, "no ManagedClusterAddOn canery/")
		if command == "status" {
			tasktest.Contains(t, outcome.Stdout, "dev      no override")
			tasktest.Lacks(t, outcome.Stdout, "canery")
		}
	}
}

func TestUndoOfWavesThatReachedOnlySomeClusters(t *testing.T) {
	f := newWavesFixture(t)
	good, bad, worse := f.push("good", 0), f.push("bad", acm.FailsInstall), f.push("worse", acm.FailsInstall)
	f.change("configmap --image "+bad).Failed(t, 1, "the install job failed", "rollout undo --waves")
	for range 2 {
		undone := f.change("undo")
		undone.Succeeded(t)
		tasktest.Equal(t, undone.Stdout, "canary: verified\nprod-1: skipped\nprod-2: skipped\n")
	}
	f.change("configmap --image "+bad).Failed(t, 1, "was backed out", "--force")

	// Now the clusters that it did not reach have a good rollout, which must stay.
	f.change("configmap --image " + good).Succeeded(t)
	f.change("configmap --image "+worse).Failed(t, 1, "the install job failed")
	f.change("undo").Failed(t, 1, "last rollouts differ", "canary of "+worse, "--image")
	f.change("undo --image "+f.fleet.Default).Failed(t, 1, "no cluster has had a rollout of")
	f.change("undo --image " + worse).Succeeded(t)
	f.wantRunning(good, "canary", "prod-1", "prod-2")
}

func TestAcknowledge(t *testing.T) {
	f := newWavesFixture(t)
	harmful, next := f.push("harmful", acm.SickensTenants), f.push("next", 0)
	const advice = "nightshift rollout acknowledge --cluster canary"
	f.change("configmap --image "+harmful).Failed(t, 1, "hurt the tenants", advice)
	tasktest.Contains(t, output(t, "rollout status"+f.hub), "WARNING: canary: "+harmful+" hurt the tenants")

	acknowledge := "rollout acknowledge" + f.hub
	tasktest.Contains(t, output(t, acknowledge+f.waves+" --dry-run"), "canary: would acknowledge the harm that "+harmful)
	f.change("configmap --force --image "+next).Failed(t, 1, "until a person has acknowledged", advice)
	removed := output(t, acknowledge+" --cluster canary -o json")
	tasktest.Equal(t, pick(removed, "acknowledged.#.[cluster,image]"), jsonOf([][]string{{"canary", harmful}}))
	tasktest.Contains(t, output(t, acknowledge+f.waves), "No harm is recorded")
	f.change("configmap --image " + next).Succeeded(t)
}

func TestWavesWithoutTheRightToListTenants(t *testing.T) {
	f := newWavesFixture(t)
	f.Konflux.Grant("narrow", sandbox.Rule("*", "*", "*"))
	for _, name := range []string{"canary", "prod-1", "prod-2"} {
		f.fleet.Member(name).Grant("narrow", sandbox.Rule("get,list", "*", "deployments,jobs,pods,configmaps"))
	}
	f.WriteFile("hub", f.Konflux.Kubeconfig("narrow"))
	line := "configmap --image " + f.push("a", 0)
	f.change(line).Failed(t, 1, "the tenants cannot be checked", `["nodepools"]`, "--allow-unchecked-tenants")
	tasktest.Equal(t, len(f.Konflux.List("ConfigMap")), 0)
	f.change(line, "--allow-unchecked-tenants").Succeeded(t, "All 2 waves are done")
}
