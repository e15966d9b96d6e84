package rollout_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestApply(t *testing.T) {
	f := newFleet(t)
	f.set(overridesMap, fmt.Sprintf("{other: kept, hypershift-operator: %q}", imageA))
	result := f.mustApply(imageB)
	tasktest.Equal(t, result.State, rollout.Verified)
	tasktest.Equal(t, result.Image, imageB.String())
	tasktest.Equal(t, f.running(), imageB.String())
	tasktest.Contains(t, result.Diff,
		"\n-  hypershift-operator: "+imageA.String(), "\n+  hypershift-operator: "+imageB.String(), "\n   other: kept")
	tasktest.Contains(t, f.log(), "undo would go back to "+imageA.String())
	tasktest.EqualJSON(t, f.data(), fmt.Sprintf(`[{"other": "kept", "hypershift-operator": %q}]`, imageB))
	tasktest.EqualJSON(t, f.record(),
		fmt.Sprintf(`{"format": 1, "image": %q, "previous": %q, "verified": true}`, imageB, imageA))

	before := f.versions()
	again := f.mustApply(imageB)
	tasktest.Equal(t, again.State, rollout.Verified)
	tasktest.Equal(t, again.Diff, "")
	tasktest.Equal(t, f.versions(), before)
}

func TestRerunWritesAnOverrideThatWasRemovedByHand(t *testing.T) {
	f := newFleet(t)
	f.interrupt(imageA)
	f.hub.Patch("ConfigMap", "data: {hypershift-operator: null}")
	tasktest.Contains(t, f.mustApply(imageA).Diff, "+  hypershift-operator: "+imageA.String())
}

func TestDryRunWritesNothing(t *testing.T) {
	f := newFleet(t)
	f.EnableCPOOverrides = true
	f.DryRun = true
	result := f.mustApply(imageA)
	tasktest.Equal(t, result.State, rollout.Planned)
	tasktest.Contains(t, result.Diff, "+  hypershift-operator: "+imageA.String(), "+  installFlagsToAdd: --enable-cpo")
	tasktest.Equal(t, f.data(), "[]")
	tasktest.Equal(t, f.log(), "")

	f.DryRun = false
	f.mustApply(imageA)
	before := f.versions()
	f.DryRun = true
	// A real undo would restore the override although the agent is down, so the plan is shown.
	f.patch(agentDeployment, "status: {availableReplicas: 0}")
	result = f.mustUndo()
	tasktest.Equal(t, result.State, rollout.Planned)
	tasktest.Contains(t, result.Diff, "-  hypershift-operator: "+imageA.String(), "-  installFlagsToAdd: --enable-cpo")
	tasktest.Equal(t, f.versions(), before)
	tasktest.Equal(t, f.log(), "")
}

func TestOverrideChecksItsInputsBeforeItStarts(t *testing.T) {
	f := newFleet(t)
	_, err := rollout.Override{}.Apply(t.Context(), imageA, "mc-1")
	tasktest.ErrorContains(t, err, "rollout.Override lacks required fields: Hub")
	_, err = rollout.Override{}.Undo(t.Context(), "mc-1", "mc-2")
	tasktest.ErrorContains(t, err, "rollout.Override lacks required fields: Hub")
	tasktest.ErrorContains(t, f.apply(rollout.Image{Repository: imageA.Repository}), "fields: the image's Digest")
	tasktest.ErrorContains(t, f.apply(rollout.Image{Digest: imageA.Digest}), "fields: the image's Repository")
	for _, name := range []string{"", "MC-2", "mc-1,mc-2"} {
		_, err = f.Apply(f.begin(), imageA, "mc-1", name)
		tasktest.ErrorContains(t, err, fmt.Sprintf("%q is not the name of a managed cluster", name))
	}
	tasktest.Equal(t, f.data(), "[]")
}

func TestStopsAtTheFirstFailure(t *testing.T) {
	f := newFleet(t)
	f.addCluster("mc-2")
	f.addCluster("mc-3")
	results, err := f.Apply(f.begin(), imageA, "mc-2", "mc-1", "mistyped", "mc-3")
	tasktest.ErrorContains(t, err, "cluster mistyped")
	tasktest.Equal(t, statesOf(results),
		[]rollout.State{rollout.Requested, rollout.Verified, rollout.Failed, rollout.Untouched})
	tasktest.Equal(t, f.configMaps("#.metadata.namespace"), `["mc-1","mc-2"]`)
	tasktest.Equal(t, f.configMaps("#.metadata.annotations.*rollout.@fromstr.verified"), "[true]")

	tasktest.ErrorContains(t, rollout.Unverified(results), "mc-2: requested, not verified")
	tasktest.NoError(t, rollout.Unverified(results[1:]))
}

func TestHubVerifiesItself(t *testing.T) {
	f := newFleet(t)
	hub := f.agent.Hub
	f.agent = &acm.Agent{Hub: hub, Hosting: hub, Cluster: "local-cluster", Default: byDefault.String()}
	f.node.Cluster = hub
	f.agent.Install()
	f.node.Step()
	f.hub.Grant(overrideToken, sandbox.Rule("*", "*", "*"))
	results, err := f.Apply(f.begin(), imageA, "local-cluster")
	tasktest.NoError(t, err)
	tasktest.Equal(t, results[0].State, rollout.Verified)

	// A client that is given for it comes first.
	f.Hosting["local-cluster"] = f.Hosting["mc-1"]
	_, err = f.Apply(f.begin(), imageA, "local-cluster")
	tasktest.ErrorContains(t, err, "is the managed cluster mc-1")
}

func TestConnect(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	text := s.CI.Kubeconfig(sandbox.AdminToken) // Its one context is named sandbox.
	clusters := []string{"mc-2", "sandbox", "local-cluster"}
	override := rollout.Override{Hub: s.Konflux.Client(sandbox.AdminToken, tasktest.Quick)}
	missing, err := override.Connect(t.Context(), kube.Kubeconfig{Text: text}, tasktest.Quick, "", clusters)
	hosting := override.Hosting
	tasktest.NoError(t, err)
	tasktest.Equal(t, missing, []string{"mc-2"})
	tasktest.Equal(t, len(hosting), 1)
	tasktest.Contains(t, string(text), hosting["sandbox"].Server())

	_, err = override.Connect(t.Context(), kube.Kubeconfig{Text: []byte("[")}, tasktest.Quick, "", clusters)
	tasktest.ErrorContains(t, err, "connecting to the hosting clusters: it is not a kubeconfig")
}

func TestChangeBetweenReadAndWriteIsNotLost(t *testing.T) {
	for _, write := range []string{"create", "patch"} {
		t.Run(write, func(t *testing.T) {
			f := newFleet(t)
			if write == "patch" {
				f.set(overridesMap, "{}")
			}
			var once sync.Once
			f.handle(overridesMap, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				next.ServeHTTP(w, r)
				once.Do(func() { f.set(overridesMap, fmt.Sprintf("{hypershift-operator: %q}", imageC)) })
			})
			f.mustApply(imageA)
			tasktest.Equal(t, gjson.Get(f.record(), "previous").Str, imageC.String())
		})
	}
}

func TestConflictsAreNotRetriedForEver(t *testing.T) {
	f := newFleet(t)
	f.set(overridesMap, "{}")
	var writes atomic.Int32
	f.handle(overridesMap, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPatch {
			writes.Add(1)
			f.set(overridesMap, "{}")
		}
		next.ServeHTTP(w, r)
	})
	tasktest.ErrorContains(t, f.apply(imageA), "writing ConfigMap mc-1/"+overridesMap, "has been modified")
	tasktest.Equal(t, writes.Load(), 10)
}

func TestRefusedRequestFailsTheRollout(t *testing.T) {
	for _, c := range []struct {
		name, method, complaint string
		overrideIsWritten       bool
	}{
		{overridesMap, http.MethodGet, "reading ConfigMap mc-1/" + overridesMap, false},
		{overridesMap, http.MethodPatch, "writing ConfigMap mc-1/" + overridesMap, false},
		{flagsMap, http.MethodGet, "reading ConfigMap mc-1/" + flagsMap, false},
		{flagsMap, http.MethodPatch, "writing ConfigMap mc-1/" + flagsMap, true},
	} {
		t.Run(c.method+" "+c.name, func(t *testing.T) {
			f := newFleet(t)
			f.EnableCPOOverrides = true
			f.set(overridesMap, "{}")
			f.set(flagsMap, "{}")
			f.handle(c.name, refuse(c.method))
			results, err := f.Apply(f.begin(), imageA, "mc-1")
			tasktest.ErrorContains(t, err, c.complaint)
			tasktest.Equal(t, strings.Contains(f.data(), imageA.Digest), c.overrideIsWritten)
			tasktest.Equal(t, results[0].Diff != "", c.overrideIsWritten)
		})
	}
}

func TestUnreadableRecordIsLeftAlone(t *testing.T) {
	f := newFleet(t)
	f.set(overridesMap, "{}")
	for record, complaint := range map[string]string{
		`{"format": 2}`:              "is from a later nightshift, in format 2",
		`{"format": 2, "image": {}}`: "is from a later nightshift, in format 2",
		`not JSON`:                   "is not a rollout's record",
		`{"format": 1}`:              "is not a rollout's record",
		`{"image": "a"}`:             "is not a rollout's record",
		`{"format": 1, "image": "a", "backedOut": 1}`: "is not a rollout's record",
	} {
		f.setRecord(record)
		before := f.versions()
		tasktest.ErrorContains(t, f.apply(imageA), complaint)
		tasktest.ErrorContains(t, f.undo(), complaint)
		tasktest.Equal(t, f.versions(), before)
	}
}

// The last request of a rollout notes in the record that it was verified.
func TestWhatHappensBetweenVerifyingAndNotingIt(t *testing.T) {
	record := func(image rollout.Image, more string) string {
		return fmt.Sprintf(`{"format": 1, "image": %q %s}`, image, more)
	}
	for name, c := range map[string]struct {
		happen   func(*fleet)
		warnings []string
	}{
		"a change by hand": {happen: func(f *fleet) { f.changeByHand(imageB) }},
		"another rollout":  {happen: func(f *fleet) { f.setRecord(record(imageB, "")) }},
		"an undo":          {happen: func(f *fleet) { f.setRecord(record(imageA, `, "undone": true`)) }},
		"a refused read": {
			func(f *fleet) { f.handle(overridesMap, refuse(http.MethodGet)) },
			[]string{"the record does not say that the rollout was verified: reading"},
		},
		"a refused write": {
			func(f *fleet) { f.handle(overridesMap, refuse(http.MethodPatch)) },
			[]string{"the record does not say that the rollout was verified: writing"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t)
			var versions atomic.Value
			// A look that succeeds ends with the addon.
			f.handle(addonName, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if f.running() == imageA.String() {
					c.happen(f)
					versions.Store(f.versions())
				}
				next.ServeHTTP(w, r)
			})
			result := f.mustApply(imageA)
			tasktest.Equal(t, result.State, rollout.Verified)
			tasktest.Equal[any](t, f.versions(), versions.Load())
			wantWarnings(t, result, append([]string{cpoInactive}, c.warnings...)...)
		})
	}
}
