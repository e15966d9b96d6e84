package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// A holdFixture also has the sample's stream, whose newest Accepted nightly is of commit 118.
type holdFixture struct {
	*wavesFixture
	sample     *sandbox.Sample
	ci, latest string
}

func newHoldFixture(t *testing.T) *holdFixture {
	t.Parallel()
	s, sample := tasktest.History(t)
	f := &holdFixture{wavesFixture: wavesIn(t, s), sample: sample}
	f.ci = " --ci-kubeconfig " + s.WriteFile("ci", s.CI.Kubeconfig(sandbox.AdminToken))
	f.latest = f.builtFrom(118)
	return f
}

func (f *holdFixture) builtFrom(commit int) string {
	return f.sample.PushOperator(f.Registry, f.sample.Repository.Commits[commit])
}

// olderNightly is Accepted too, and is of commit 98.
func (f *holdFixture) olderNightly() string {
	return gjson.Get(output(f.t, "status -o json"+f.ci), `nightlies.#(state=="Accepted")#|1.tag`).Str
}

func (f *holdFixture) on(cluster, command string) tasktest.Outcome {
	return nightshift(f.t, "", "rollout "+command+" --settle 0 --cluster "+cluster+f.hub+f.proxy)
}

func (f *holdFixture) setByHand(cluster, image string) {
	f.Konflux.PutYAML(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, data: {hypershift-operator: %q},
 metadata: {namespace: %s, name: hypershift-override-images}}`, image, cluster))
}

func TestWhichOverridesANightlyReplaces(t *testing.T) {
	for name, c := range map[string]struct {
		override func(*holdFixture) string
		hold     string
	}{
		"a hotfix that it has":   {func(f *holdFixture) string { return f.builtFrom(110) }, ""},
		"a hotfix that it lacks": {func(f *holdFixture) string { return f.builtFrom(120) }, "the nightly lacks its commit"},
		"a hotfix of no commit":  {func(f *holdFixture) string { return f.push("a", 0) }, "commit cannot be read"},
		"MCE's own image":        {func(f *holdFixture) string { return f.fleet.Default }, ""},
	} {
		for _, how := range []string{"by hand", "with --image"} {
			t.Run(name+", "+how, func(t *testing.T) {
				f := newHoldFixture(t)
				override := c.override(f)
				if how == "by hand" {
					f.setByHand("prod-1", override)
				} else {
					f.on("prod-1", "configmap --image "+override).Succeeded(t)
				}

				done := f.change("configmap -o json --nightly latest" + f.ci)
				done.Succeeded(t, c.hold)
				f.wantRunning(f.latest, "canary", "prod-2")
				if c.hold != "" {
					f.wantRunning(override, "prod-1")
					printed := gjson.Get(done.Stdout, "clusters.1.hold.command").Str
					tasktest.Contains(t, done.Log, printed)
					tasktest.Contains(t, printed, sandbox.SampleStream.String())
					output(t, strings.TrimPrefix(printed, "nightshift ")+" --settle 0"+f.hub+f.proxy+f.ci)
				}
				f.wantRunning(f.latest, "prod-1")
			})
		}
	}
}

func TestAWaveThatIsHeldWholeOpensNoOther(t *testing.T) {
	f := newHoldFixture(t)
	f.setByHand("canary", f.builtFrom(120))
	f.change("configmap --nightly latest"+f.ci).Failed(t, 1, "every cluster is held", "--cluster canary", "--force")
	f.wantRunning(f.fleet.Default, "prod-1", "prod-2")
}

func TestAnOlderNightlyIsNoSilentDowngrade(t *testing.T) {
	f := newHoldFixture(t)
	older := f.olderNightly()
	f.on("canary", "configmap --nightly latest"+f.ci).Succeeded(t)
	f.on("prod-1", "configmap --image "+f.latest).Succeeded(t)
	for _, cluster := range []string{"canary", "prod-1"} {
		f.on(cluster, "configmap --nightly "+older+f.ci).Failed(t, 1, older+" is older than", "--force")
		f.wantRunning(f.latest, cluster)
		f.on(cluster, "configmap --force --nightly "+older+f.ci).Succeeded(t)
		f.wantRunning(f.builtFrom(98), cluster)
	}
}

func TestAHotfixThatAnUndoBringsBackIsHeld(t *testing.T) {
	f := newHoldFixture(t)
	older, hotfix := f.olderNightly(), f.builtFrom(120)
	f.on("canary", "configmap --nightly "+older+f.ci).Succeeded(t)
	f.on("canary", "configmap --image "+hotfix).Succeeded(t)
	f.on("canary", "configmap --image "+f.builtFrom(121)).Succeeded(t)
	f.on("canary", "undo").Succeeded(t)
	f.on("canary", "configmap --nightly latest"+f.ci).Failed(t, 1, "it keeps the hotfix "+hotfix)
	f.wantRunning(hotfix, "canary")
}
