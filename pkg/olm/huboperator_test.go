package olm_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const (
	pause            = "installer.open-cluster-management.io/pause"
	subscriptionSpec = "installer.open-cluster-management.io/mce-subscription-spec"
)

func annotate(kind, key, value string) func(*hub) {
	return func(h *hub) { h.Konflux.Patch(kind, fmt.Sprintf("metadata: {annotations: {%s: %q}}", key, value)) }
}

// otherCatalog adds the catalog elsewhere/other. It offers a package at a version, with the image of oldIndex.
func otherCatalog(packageName, channel, version string, priority int) func(*hub) {
	return func(h *hub) {
		h.putOLM("CatalogSource", "elsewhere", "other", fmt.Sprintf("spec: {image: %q, priority: %d}", oldIndex, priority))
		h.Konflux.PutYAML(fmt.Sprintf(`{apiVersion: packages.operators.coreos.com/v1, kind: PackageManifest,
 metadata: {namespace: elsewhere, name: %s, labels: {catalog: other}},
 status: {catalogSource: other, catalogSourceNamespace: elsewhere,
  channels: [{name: %s, currentCSV: head, currentCSVDesc: {version: %s, relatedImages: [%q]}}]}}`,
			packageName, channel, version, imageA))
	}
}

func otherEngine(version string, priority int) func(*hub) {
	return otherCatalog("multicluster-engine", "stable-2.10", version, priority)
}

func both(first, second func(*hub)) func(*hub) {
	return func(h *hub) {
		first(h)
		second(h)
	}
}

// engineReturns deletes the Subscriptions, and reports whether the stand-in for ACM's operator makes MCE's again.
func (h *hub) engineReturns() bool {
	h.Konflux.Delete("Subscription")
	h.stepAll()
	return strings.Contains(h.all("Subscription", "spec.name"), "multicluster-engine")
}

func TestResubscribeOnlyIfACMWouldBringMCEBack(t *testing.T) {
	t.Parallel()
	const tie = "elsewhere/other, openshift-marketplace/acm-custom-registry offer the same version"
	named := annotate("MultiClusterHub", subscriptionSpec, `{"source": "`+acm.Catalog.Name+`"}`)
	for name, c := range map[string]struct {
		arrange func(*hub)
		refusal string
	}{
		"paused":         {annotate("MultiClusterHub", pause, "true"), "is paused: remove its annotation " + pause},
		"paused, of old": {annotate("MultiClusterHub", "mch-pause", "True"), "remove its annotation mch-pause"},
		"no hub":         {func(h *hub) { h.Konflux.Delete("MultiClusterHub") }, "MultiClusterHub is missing"},
		"hub is going": {func(h *hub) {
			h.Konflux.Patch("MultiClusterHub", `metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}`)
		}, "is being deleted"},
		"bad spec": {annotate("MultiClusterHub", subscriptionSpec, "source: other"), "is not a Subscription's spec"},
		"tie":      {otherEngine("2.10.5", 0), tie},

		"not paused":      {arrange: annotate("MultiClusterHub", pause, "false")},
		"tie, but named":  {arrange: both(otherEngine("2.10.5", 0), named)},
		"lower priority":  {arrange: otherEngine("2.10.5", -100)},
		"lower version":   {arrange: otherEngine("2.10.4", 0)},
		"another channel": {arrange: otherCatalog("multicluster-engine", "stable-2.9", "2.10.5", 0)},
		"another package": {arrange: otherCatalog("other", "stable-2.10", "2.10.5", 0)},
	} {
		t.Run(name, func(t *testing.T) {
			h := newStillHub(t, acm.OLM{})
			c.arrange(h)
			h.Force = true
			_, err := h.Plan(t.Context())
			if c.refusal == "" {
				tasktest.NoError(t, err)
			} else {
				tasktest.ErrorContains(t, err, "nothing was changed: ACM would not bring MCE back", c.refusal)
			}
			tasktest.Equal(t, h.engineReturns(), c.refusal == "")
		})
	}
}

func TestResubscribeChecksTheCatalogThatACMWouldChoose(t *testing.T) {
	t.Parallel()
	named := annotate("MultiClusterHub", subscriptionSpec, `{"source": "other", "sourceNamespace": "elsewhere"}`)
	for name, arrange := range map[string]func(*hub){
		"higher version":  otherEngine("2.10.6", -100),
		"higher priority": otherEngine("2.10.5", 1),
		"named":           both(otherEngine("2.10.4", 0), named),
	} {
		t.Run(name, func(t *testing.T) {
			h := newHub(t, acm.OLM{})
			arrange(h)
			before := h.operators()
			// The first run has to wait for the new index. The second has none to wait for, and is refused at once.
			const refusal = "ACM would take MCE from catalog elsewhere/other, and this is missing"
			tasktest.ErrorContains(t, h.run(t.Context()), refusal, "run it again")
			h.Indexes, h.StateFile = nil, h.StateFile+".second"
			tasktest.ErrorContains(t, h.run(t.Context()), "nothing was changed: "+refusal)
			tasktest.Equal(t, h.operators(), before)
		})
	}
}

func TestResubscribeTakesAnotherCatalogThatHasTheImage(t *testing.T) {
	h := newHub(t, acm.OLM{})
	otherEngine("2.10.5", 1)(h)
	h.Image, h.Indexes, h.Force = imageA, nil, true
	tasktest.NoError(t, h.run(t.Context()))
	tasktest.Equal(t, h.all("Subscription", "spec.source"), `["other","acm-custom-registry"]`)
}

func TestResubscribeChecksTheChannelThatTheHubNames(t *testing.T) {
	h := newStillHub(t, acm.OLM{})
	annotate("MultiClusterHub", subscriptionSpec, `{"channel": "fast"}`)(h)
	h.Image, h.Indexes, h.Force = imageA, nil, true
	tasktest.ErrorContains(t, h.run(t.Context()), "missing: the package multicluster-engine, channel fast")
}

func TestHubThatIsPausedAfterThePlan(t *testing.T) {
	h := newHub(t, acm.OLM{})
	plan, before := tasktest.Must(h.Plan(t.Context())), h.operators()
	annotate("MultiClusterHub", pause, "true")(h)
	tasktest.ErrorContains(t, plan.Run(t.Context()), "is paused")
	tasktest.ErrorContains(t, h.run(t.Context()), "nothing was changed", "is paused")
	tasktest.Equal(t, h.operators(), before)
}

func TestHubThatIsPausedDuringTheDeletion(t *testing.T) {
	h := newHub(t, acm.OLM{})
	h.onWrite(func(r *http.Request) {
		if r.Method == http.MethodDelete {
			annotate("MultiClusterHub", pause, "true")(h)
		}
	})
	const waitingFor = "a Subscription to multicluster-engine, which ACM does not make because MultiClusterHub"
	for range 2 {
		_ = h.runUntilWaitingFor(waitingFor)
	}
	annotate("MultiClusterHub", pause, "false")(h)
	tasktest.NoError(t, h.run(t.Context()))
	h.wantNewImage()
}

func TestStandaloneEngineKeepsItsCatalogInATie(t *testing.T) {
	h := newHub(t, acm.OLM{Standalone: true})
	otherEngine("2.10.5", 0)(h)
	tasktest.NoError(t, h.run(t.Context()))
	h.wantNewImage()
}

func TestPausedEngineIsReplacedOnlyByForce(t *testing.T) {
	t.Parallel()
	for _, key := range []string{"installer.multicluster.openshift.io/pause", "pause"} {
		t.Run(key, func(t *testing.T) {
			h := newStillHub(t, acm.OLM{Standalone: true})
			annotate("MultiClusterEngine", key, "true")(h)
			tasktest.ErrorContains(t, h.run(t.Context()), "nothing was changed", "remove its annotation "+key)
			h.Force = true
			tasktest.Must(h.Plan(t.Context()))
		})
	}
}
