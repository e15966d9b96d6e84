package rollout_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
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
	tasktest.ErrorContains(t, err, "rollout.Override", "Hub")
	_, err = rollout.Override{}.Undo(t.Context(), "mc-1", "mc-2")
	tasktest.ErrorContains(t, err, "rollout.Override", "Hub")
	tasktest.ErrorContains(t, f.apply(rollout.Image{Repository: imageA.Repository}), "Digest")
	tasktest.ErrorContains(t, f.apply(rollout.Image{Digest: imageA.Digest}), "Repository")
	for _, name := range []string{"", "MC-2", "mc-1,mc-2"} {
		_, err = f.Apply(f.begin(), imageA, "mc-1", name)
		expect.Reason(t, err, reason.WrongCluster, strconv.Quote(name))
	}
	tasktest.Equal(t, f.data(), "[]")
}

func TestStopsAtTheFirstFailure(t *testing.T) {
	f := newFleet(t)
	f.addCluster("mc-2")
	f.addCluster("mc-3")
	results, err := f.Apply(f.begin(), imageA, "mc-2", "mc-1", "mistyped", "mc-3")
	expect.Reason(t, err, reason.WrongCluster, "mistyped")
	tasktest.Equal(t, statesOf(results),
		[]rollout.State{rollout.Requested, rollout.Verified, rollout.Failed, rollout.Untouched})
	tasktest.Equal(t, f.configMaps("#.metadata.namespace"), `["mc-1","mc-2"]`)
	tasktest.Equal(t, f.configMaps("#.metadata.annotations.*rollout.@fromstr.verified"), "[true]")

	expect.Is(t, rollout.Unverified(results), rollout.ErrUnverified, "mc-2")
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
	expect.Reason(t, err, reason.WrongCluster, "mc-1")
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
	err := f.apply(imageA)
	tasktest.Equal(t, apierrors.IsConflict(err), true)
	tasktest.ErrorContains(t, err, "mc-1/"+overridesMap)
	tasktest.Equal(t, writes.Load(), 10)
}

func TestRefusedRequestFailsTheRollout(t *testing.T) {
	for _, c := range []struct {
		name, method      string
		overrideIsWritten bool
	}{
		{overridesMap, http.MethodGet, false},
		{overridesMap, http.MethodPatch, false},
		{flagsMap, http.MethodGet, false},
		{flagsMap, http.MethodPatch, true},
	} {
		t.Run(c.method+" "+c.name, func(t *testing.T) {
			f := newFleet(t)
			f.EnableCPOOverrides = true
			f.set(overridesMap, "{}")
			f.set(flagsMap, "{}")
			f.handle(c.name, refuse(c.method))
			results, err := f.Apply(f.begin(), imageA, "mc-1")
			tasktest.Equal(t, apierrors.IsForbidden(err), true)
			tasktest.ErrorContains(t, err, "mc-1/"+c.name)
			tasktest.Equal(t, strings.Contains(f.data(), imageA.Digest), c.overrideIsWritten)
			tasktest.Equal(t, results[0].Diff != "", c.overrideIsWritten)
		})
	}
}

func TestUnreadableRecordIsLeftAlone(t *testing.T) {
	f := newFleet(t)
	f.set(overridesMap, "{}")
	for record, name := range map[string]string{
		`{"format": 2}`:              "format 2",
		`{"format": 2, "image": {}}`: "format 2",
		`not JSON`:                   "openshift.io/rollout",
		`{"format": 1}`:              "openshift.io/rollout",
		`{"image": "a"}`:             "openshift.io/rollout",
		`{"format": 1, "image": "a", "backedOut": 1}`: "openshift.io/rollout",
	} {
		f.setRecord(record)
		before := f.versions()
		expect.Reason(t, f.apply(imageA), reason.BadRecord, name)
		expect.Reason(t, f.undo(), reason.BadRecord, name)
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
