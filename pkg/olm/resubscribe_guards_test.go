package olm_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/olm"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// saveUnfinishedRun writes the state of a run that has deleted the old operators, with any replacements made in it. The
// run is for imageA, so it takes the operators that the hub has for the new ones.
func (h *hub) saveUnfinishedRun(pairs ...string) {
	const format = `{"format": 1, "server": %q, "image": %q, "deleted": true, "catalogs": {}, "indexes": {},
"operators": [
  {"subscription": {"metadata": {"namespace": "open-cluster-management", "name": "acm"},
    "spec": {"name": "advanced-cluster-management"}}, "clusterServiceVersion": {"metadata": {"uid": "old-acm"}}},
  {"subscription": {"metadata": {"namespace": "multicluster-engine", "name": "mce"},
    "spec": {"name": "multicluster-engine"}}, "clusterServiceVersion": {"metadata": {"uid": "old-mce"}}}]}`
	state := strings.NewReplacer(pairs...).Replace(fmt.Sprintf(format, h.Hub.Server(), imageA))
	tasktest.NoError(h.t, os.WriteFile(h.StateFile, []byte(state), 0o600))
	h.Image = imageA
	h.Indexes = nil
}

// patchStatus returns a change to the status of every object of a kind.
func patchStatus(kind, status string) func(*hub) {
	return func(h *hub) { h.Konflux.Patch(kind, "status: "+status) }
}

func TestResubscribeRefusesBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	withState := func(pairs ...string) func(*hub) { return func(h *hub) { h.saveUnfinishedRun(pairs...) } }
	withOLMv1 := func(name string) func(*hub) {
		return func(h *hub) {
			h.Konflux.PutYAML(`{apiVersion: olm.operatorframework.io/v1, kind: ClusterExtension,
 metadata: {name: any}, spec: {source: {catalog: {packageName: ` + name + `}}}}`)
		}
	}
	const notState = "is not the saved state of a resubscription"
	for _, c := range []struct {
		want    string
		arrange func(*hub)
	}{
		{"has no Hub", func(h *hub) { h.Hub = nil }},
		{"has no StateFile", func(h *hub) { h.StateFile = "" }},
		{"has no Image", func(h *hub) { h.Image = olm.Image{} }},
		{"has no Image", func(h *hub) { h.Image, h.PreferSavedImage = olm.Image{}, true }},
		{"saving the state", func(h *hub) { h.StateFile += ".d/absent" }},

		{"on another hub, https://other.", withState("https://", "https://other.")},
		{"from a later nightshift", withState(`"format": 1`, `"format": 2`, `"deleted": true`, `"deleted": []`)},
		{notState, withState(`"deleted": true`, `"deleted": []`)},
		{notState, withState(`"format"`, `"other"`)},
		{notState, withState(`"operators"`, `"other"`)},
		{notState, withState(`"subscription"`, `"other"`)},
		{notState, withState(`"namespace"`, `"other"`)},
		{notState, withState(`"clusterServiceVersion"`, `"other"`)},
		{notState, withState(`"catalogs"`, `"other"`)},
		{notState, withState(`"indexes"`, `"other"`)},

		{"multicluster-engine is installed by OLM v1", withOLMv1("multicluster-engine")},
		{"advanced-cluster-management is installed by OLM v1", withOLMv1("advanced-cluster-management")},
		{"has a MultiClusterHub, but no Subscription", func(h *hub) { h.Konflux.Delete("Subscription") }},
		{"0 Subscriptions to multicluster-engine", func(h *hub) {
			h.Konflux.Delete("Subscription")
			h.Konflux.Delete("MultiClusterHub")
		}},
		{"2 Subscriptions to multicluster-engine", func(h *hub) {
			h.putOLM("Subscription", "elsewhere", "second", "spec: {name: multicluster-engine}")
		}},
		{"0 ClusterServiceVersions", func(h *hub) {
			h.Konflux.Patch("ClusterServiceVersion", "metadata: {labels: {olm.copiedFrom: elsewhere}}")
		}},
		{"2 ClusterServiceVersions", func(h *hub) {
			h.putOLM("ClusterServiceVersion", "multicluster-engine", "multicluster-engine.v2.10.6", "")
		}},
		{"not Succeeded", patchStatus("ClusterServiceVersion", "{phase: Failed}")},

		{"reading CatalogSource", func(h *hub) { h.Konflux.Delete("CatalogSource") }},
		{"Subscriptions' catalogs", func(h *hub) { h.Indexes["other"] = newIndex }},
		{"not an index", func(h *hub) { h.Indexes[acm.Catalog.Name] = "not an index" }},
		{"nothing was changed, because this is missing: " + imageB.String(), func(h *hub) { h.Indexes = nil }},
		{"missing: the package advanced-cluster-management, channel stable-2.1,", func(h *hub) {
			h.Indexes = nil
			h.Konflux.Patch("Subscription", "spec: {channel: stable-2.1}")
		}},
		{"missing: the package advanced-cluster-management", func(h *hub) {
			h.Indexes = nil
			h.Konflux.Patch("PackageManifest", "status: {catalogSourceNamespace: elsewhere}")
		}},
	} {
		t.Run(c.want, func(t *testing.T) {
			h := newStillHub(t, acm.OLM{})
			c.arrange(h)
			h.onWrite(func(r *http.Request) { t.Errorf("it wrote: %s %s", r.Method, r.URL.Path) })
			tasktest.ErrorContains(t, h.run(t.Context()), c.want)
		})
	}
}

func TestResubscribeTakesADefaultChannelThatListsNoImages(t *testing.T) {
	h := newStillHub(t, acm.OLM{})
	h.Indexes = nil
	h.Konflux.Patch("Subscription", "spec: {channel: null}")
	h.Konflux.Patch("PackageManifest", "status: {defaultChannel: fast, channels: [{name: fast}]}")
	_, err := h.Plan(t.Context())
	tasktest.NoError(t, err)
}

func TestResubscribeDeletesNothingUntilTheCatalogIsReady(t *testing.T) {
	t.Parallel()
	const connectedLongAgo = `{connectionState: {lastConnect: "2001-01-01T00:00:00Z"}}`
	catalog := "CatalogSource " + acm.Catalog.String() + " to be READY"
	for name, c := range map[string]struct {
		index, waitingFor string
		arrange           func(*hub)
	}{
		"not ready":      {oldIndex, catalog, patchStatus("CatalogSource", "{connectionState: {lastObservedState: IDLE}}")},
		"old pod":        {newIndex, catalog + " with " + newIndex, func(*hub) {}},
		"no pod":         {oldIndex, catalog + " with", func(h *hub) { h.Konflux.Delete("Pod") }},
		"pod not ready":  {oldIndex, catalog + " with", patchStatus("Pod", `{conditions: [{type: Ready, status: "False"}]}`)},
		"old connection": {oldIndex, catalog + " with", patchStatus("CatalogSource", connectedLongAgo)},
		"another image":  {oldIndex, imageB.String() + " in catalog", func(*hub) {}},
	} {
		t.Run(name, func(t *testing.T) {
			h := newStillHub(t, acm.OLM{})
			h.Indexes[acm.Catalog.Name] = c.index
			c.arrange(h)
			before := h.operators()
			expect.Is(t, h.runUntilWaitingFor(c.waitingFor), network.ErrUnavailable,
				"the catalog's index was "+oldIndex)
			tasktest.Equal(t, h.operators(), before)
		})
	}
}

func TestResubscribeKeepsTheFirstIndexToGoBackTo(t *testing.T) {
	h := newHub(t, acm.OLM{})
	h.Indexes[acm.Catalog.Name] = brokenIndex
	for range 2 {
		err := h.runUntilWaitingFor("CatalogSource " + acm.Catalog.String() + " to be READY with " + brokenIndex)
		expect.Is(t, err, network.ErrUnavailable, "the catalog's index was "+oldIndex)
	}
}

func TestResubscribeLeavesMCEUntilACMsOperatorIsGone(t *testing.T) {
	h := newStillHub(t, acm.OLM{})
	h.Image, h.Indexes, h.Force = imageA, nil, true
	const operator = "advanced-cluster-management-operator"
	h.Konflux.PutYAML(`{apiVersion: v1, kind: Pod,
 metadata: {namespace: open-cluster-management, name: operator, labels: {app: ` + operator + `}}}`)

	_ = h.runUntilWaitingFor("Deployment " + operator + " to go")
	h.Konflux.Delete("Deployment")
	_ = h.runUntilWaitingFor("the pods of " + operator + " to go")
	tasktest.Equal(t, h.all("Subscription", "metadata.name"), `["multicluster-engine"]`)
}

func TestResumedRunDeletesAgainOnlyForANewAttempt(t *testing.T) {
	h := newStillHub(t, acm.OLM{})
	deletes := func() bool {
		plan := tasktest.Must(h.Plan(t.Context()))
		tasktest.Equal(t, plan.Resumed, true)
		return strings.Contains(strings.Join(plan.Steps, "\n"), "delete Subscription")
	}
	h.saveUnfinishedRun()
	h.Indexes = map[string]string{acm.Catalog.Name: newIndex}
	tasktest.Equal(t, deletes(), true)
	h.saveUnfinishedRun(imageA.Digest, imageC.Digest)
	tasktest.Equal(t, deletes(), true)
	h.saveUnfinishedRun()
	tasktest.Equal(t, deletes(), false)

	h.onWrite(func(r *http.Request) { t.Errorf("it wrote: %s %s", r.Method, r.URL.Path) })
	tasktest.NoError(t, h.run(t.Context()))
}

func TestResubscribeWaitsForNewAndHealthyOperators(t *testing.T) {
	t.Parallel()
	for waitingFor, arrange := range map[string]func(*hub){
		"a Subscription to multicluster-engine": func(h *hub) {
			h.putOLM("Subscription", "multicluster-engine", "multicluster-engine", "spec: {name: other}")
		},
		"OLM to install advanced-cluster-management": func(h *hub) { h.Konflux.Delete("ClusterServiceVersion") },
		"OLM to install advanced-cluster-management, which reports: no way": patchStatus("Subscription",
			`{installedCSV: null, conditions: [{type: ResolutionFailed, status: "True", message: no way}]}`),
		"a new ClusterServiceVersion of multicluster-engine": func(h *hub) {
			h.Konflux.Patch("ClusterServiceVersion", "metadata: {uid: old-mce}")
		},
		"Subscription acm-operator-subscription to be AtLatestKnown": patchStatus("Subscription", "{state: UpgradePending}"),
		"ClusterServiceVersion advanced-cluster-management.v2.10.5 to succeed; it is Installing": patchStatus(
			"ClusterServiceVersion", "{phase: Installing}"),
		"MultiClusterEngine engine to be Available":           patchStatus("MultiClusterEngine", "{phase: Progressing}"),
		"MultiClusterEngine engine to be Available at 2.11.0": patchStatus("MultiClusterEngine", "{desiredVersion: 2.11.0}"),
		"MultiClusterHub": patchStatus("MultiClusterHub", "{phase: Updating}"),
	} {
		t.Run(waitingFor, func(t *testing.T) {
			h := newStillHub(t, acm.OLM{})
			h.saveUnfinishedRun()
			arrange(h)
			expect.Is(t, h.runUntilWaitingFor(waitingFor), network.ErrUnavailable, "run it again to resume")
		})
	}
}

func TestResubscribeApprovesOnlyItsOwnOperators(t *testing.T) {
	t.Parallel()
	const ours = "advanced-cluster-management.v2.10.5, multicluster-engine.v2.10.5"
	for _, c := range []struct {
		installs, waitingFor string
		approved             bool
	}{
		{ours, "OLM to install", true},
		{ours + ", other.v1.0.0", "you to approve InstallPlan open-cluster-management/plan, which also installs", false},
		{"multicluster-engine-extras.v1.0.0", "you to approve", false},
	} {
		t.Run(c.installs, func(t *testing.T) {
			h := newStillHub(t, acm.OLM{})
			h.saveUnfinishedRun()
			h.Konflux.Patch("Subscription", "status: {installedCSV: null, installPlanRef: {name: plan}}")
			h.Konflux.Delete("InstallPlan")
			spec := "spec: {approved: false, clusterServiceVersionNames: [" + c.installs + "]}"
			h.putOLM("InstallPlan", "open-cluster-management", "plan", spec)

			_ = h.runUntilWaitingFor(c.waitingFor)
			tasktest.Equal(t, h.all("InstallPlan", "spec.approved"), fmt.Sprintf("[%t]", c.approved))
		})
	}
}

// The stand-in's ACM carries the image too, so this test takes it out.
func TestOnlyMCENeedsToCarryTheImage(t *testing.T) {
	h := newStillHub(t, acm.OLM{})
	const name = "advanced-cluster-management"
	offer := h.Konflux.List("PackageManifest")[0]
	offer.Object["status"] = sandbox.Objects(`{catalogSourceNamespace: openshift-marketplace,
 channels: [{name: stable-2.10, currentCSVDesc: {relatedImages: [other]}}]}`)[0].Object
	h.Konflux.Put(offer)
	h.putOLM("ClusterServiceVersion", "open-cluster-management", name+".v2.10.5", "status: {phase: Succeeded}")

	h.Image, h.Indexes, h.Force = imageA, nil, true
	_, err := h.Plan(t.Context())
	tasktest.NoError(t, err)
	h.saveUnfinishedRun()
	tasktest.NoError(t, h.run(t.Context()))
}

func TestResubscribeRefusesACatalogWithOnlyOtherPackages(t *testing.T) {
	h := newStillHub(t, acm.OLM{})
	h.Indexes = nil
	offer := h.Konflux.List("PackageManifest")[0]
	offer.SetName("other")
	h.Konflux.Delete("PackageManifest")
	h.Konflux.Put(offer)
	tasktest.ErrorContains(t, h.run(t.Context()), "missing: the package advanced-cluster-management")
}

func TestResubscribeDeletesACSVOfAnotherName(t *testing.T) {
	h := newStillHub(t, acm.OLM{Standalone: true})
	h.Image, h.Indexes, h.Force = imageA, nil, true
	h.Konflux.Delete("ClusterServiceVersion")
	h.putOLM("ClusterServiceVersion", "multicluster-engine", "renamed",
		"spec: {install: {spec: {deployments: [{name: without-selector}]}}}")
	h.Konflux.Patch("Subscription", "status: {installedCSV: renamed}")

	_ = h.runUntilWaitingFor("OLM to install multicluster-engine")
	tasktest.Equal(t, h.all("ClusterServiceVersion", "metadata.name"), "[]")
}

func TestResubscribeSurvivesALostReplyToItsSubscription(t *testing.T) {
	h := newHub(t, acm.OLM{Standalone: true})
	var lost atomic.Bool
	h.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		subscribes := r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/subscriptions")
		if subscribes && !lost.Swap(true) {
			sandbox.ResetAfter.Inflict(w, r, next)
		}
		next.ServeHTTP(w, r)
	})
	tasktest.NoError(t, h.run(t.Context()))
	h.wantNewImage()
}
