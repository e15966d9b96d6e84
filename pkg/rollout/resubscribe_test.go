package rollout_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const oldIndex, newIndex, brokenIndex = "example.com/index:old", "example.com/index:new", "example.com/index:broken"

type hub struct {
	*sandbox.Sandbox
	rollout.Resubscription
	t *testing.T
}

// Only the run under test has this token.
const engineer = "engineer"

func newHub(t *testing.T, olm acm.OLM) *hub {
	s := tasktest.Sandbox(t)
	olm.Hub, olm.Indexes = s.Konflux.Client(sandbox.AdminToken, tasktest.Quick), map[string]string{oldIndex: imageA.String(), newIndex: imageB.String()}
	t.Cleanup(acm.Run(10*time.Millisecond, acm.Node{Cluster: olm.Hub, Unpullable: brokenIndex}.Step))
	olm.Install(oldIndex)
	t.Cleanup(acm.Run(10*time.Millisecond, olm.Step))
	// Any other write is refused.
	s.Konflux.Grant(engineer, sandbox.Rule("get,list", "*", "*"), sandbox.Rule("patch", "operators.coreos.com", "catalogsources,installplans"),
		sandbox.Rule("create,delete", "operators.coreos.com", "subscriptions"), sandbox.Rule("delete", "operators.coreos.com", "clusterserviceversions"))
	return &hub{s, rollout.Resubscription{
		Hub: s.Konflux.Client(engineer, tasktest.Quick), Image: imageB, Indexes: map[string]string{acm.Catalog.Name: newIndex},
		StateFile: filepath.Join(t.TempDir(), "state.json"), Timeout: time.Minute,
	}, t}
}

func (h *hub) run(ctx context.Context) error {
	plan, err := h.Plan(ctx)
	if err != nil {
		return err
	}
	return plan.Run(ctx)
}

func (h *hub) all(kind, path string) string {
	return gjson.GetBytes(tasktest.Must(json.Marshal(h.Konflux.List(kind))), "#."+path).Raw
}

// onWrite calls f after each write of the run under test.
func (h *hub) onWrite(f func(*http.Request)) {
	h.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if next.ServeHTTP(w, r); r.Method != http.MethodGet && strings.HasSuffix(r.Header.Get("Authorization"), engineer) {
			f(r)
		}
	})
}

func (h *hub) wantNewImage() {
	h.t.Helper()
	tasktest.Contains(h.t, h.all("ClusterServiceVersion", "spec"), imageB.Digest)
	tasktest.Lacks(h.t, h.all("ClusterServiceVersion", "spec"), imageA.Digest)
	tasktest.Lacks(h.t, h.all("Subscription", "spec"), "startingCSV")
}

func TestResubscribeOrder(t *testing.T) {
	t.Parallel()
	h := newHub(t, acm.OLM{Approval: "Manual"})
	h.Konflux.PutYAML(`{apiVersion: operators.coreos.com/v1alpha1, kind: ClusterServiceVersion, metadata: {namespace: multicluster-engine, name: other.v1.0.0}}`)
	var writes []string
	var mu sync.Mutex
	h.onWrite(func(r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		where := strings.Split(r.URL.Path, "/")
		writes = append(writes, r.Method+" "+where[5]+" "+where[6])
	})
	tasktest.NoError(t, h.run(t.Context()))
	tasktest.NoError(t, h.run(t.Context()))
	h.wantNewImage()
	tasktest.Equal(t, slices.Compact(writes), []string{
		"PATCH openshift-marketplace catalogsources",
		"DELETE open-cluster-management subscriptions", "DELETE open-cluster-management clusterserviceversions",
		"DELETE multicluster-engine subscriptions", "DELETE multicluster-engine clusterserviceversions",
		"POST open-cluster-management subscriptions", "PATCH open-cluster-management installplans", "PATCH multicluster-engine installplans",
	})
	tasktest.Contains(t, h.all("ClusterServiceVersion", "metadata.name"), "other.v1.0.0")
	tasktest.Contains(t, string(tasktest.ReadFile(t, h.StateFile+".done")), "acm-operator-subscription", oldIndex)
}

func TestResubscribeResumesAfterAnyWrite(t *testing.T) {
	for standalone, writes := range map[bool]int32{false: 8, true: 5} {
		for stopAt := range writes {
			t.Run(fmt.Sprint(standalone, stopAt), func(t *testing.T) {
				t.Parallel()
				h := newHub(t, acm.OLM{Standalone: standalone, Approval: "Manual"})
				ctx, stop := context.WithCancel(t.Context())
				defer stop()
				var seen atomic.Int32
				h.onWrite(func(*http.Request) {
					if seen.Add(1) > stopAt {
						stop()
					}
				})
				tasktest.ErrorContains(t, h.run(ctx), "run it again to resume")
				h.Indexes = nil
				tasktest.NoError(t, h.run(t.Context()))
				h.wantNewImage()
			})
		}
	}
}

func TestResubscribeDeletesNothingThatCannotComeBack(t *testing.T) {
	for complaint, arrange := range map[string]func(*hub){
		"does not carry it":          func(h *hub) { h.Indexes = nil },
		"channel stable-2.1,":        func(h *hub) { h.Indexes = nil; h.Konflux.Patch("Subscription", "spec: {channel: stable-2.1}") },
		"READY with " + brokenIndex:  func(h *hub) { h.Indexes[acm.Catalog.Name], h.Timeout = brokenIndex, 2*time.Second },
		"not Succeeded":              func(h *hub) { h.Konflux.Patch("ClusterServiceVersion", "status: {phase: Failed}") },
		"Subscriptions' catalogs":    func(h *hub) { h.Indexes["other"] = newIndex },
		"saving the state":           func(h *hub) { h.StateFile += ".d/absent" },
		"is not the saved state of ": func(h *hub) { h.StateFile = h.WriteFile("other.json", []byte("{}")) },
		"OLM v1": func(h *hub) {
			h.Konflux.PutYAML(`{apiVersion: olm.operatorframework.io/v1, kind: ClusterExtension, metadata: {name: mce}, spec: {source: {catalog: {packageName: multicluster-engine}}}}`)
		},
	} {
		t.Run(complaint, func(t *testing.T) {
			t.Parallel()
			h := newHub(t, acm.OLM{})
			before := h.all("Subscription", "metadata.uid") + h.all("ClusterServiceVersion", "metadata.uid")
			arrange(h)
			tasktest.ErrorContains(t, h.run(t.Context()), complaint)
			tasktest.Equal(t, h.all("Subscription", "metadata.uid")+h.all("ClusterServiceVersion", "metadata.uid"), before)
		})
	}
}

func TestResubscribeFailsOnAnotherImageAndCanGoBack(t *testing.T) {
	t.Parallel()
	h := newHub(t, acm.OLM{})
	h.onWrite(func(r *http.Request) {
		if r.Method == http.MethodDelete {
			h.Konflux.Patch("CatalogSource", "spec: {image: "+oldIndex+"}")
		}
	})
	tasktest.ErrorContains(t, h.run(t.Context()), "carries "+imageA.String())
	h.Intercept(nil)
	h.Image, h.Indexes[acm.Catalog.Name] = imageA, oldIndex
	tasktest.NoError(t, h.run(t.Context()))
}

func TestResubscribeAfterACrash(t *testing.T) {
	t.Parallel()
	h := newHub(t, acm.OLM{})
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	h.onWrite(func(r *http.Request) {
		if r.Method == http.MethodDelete {
			stop()
		}
	})
	tasktest.ErrorContains(t, h.run(ctx), "run it again")
	h.Intercept(nil)

	elsewhere := h.Resubscription
	elsewhere.StateFile += ".other"
	_, err := elsewhere.Plan(t.Context())
	tasktest.ErrorContains(t, err, "has a MultiClusterHub, but no Subscription")

	h.Image = imageC
	tasktest.ErrorContains(t, h.run(t.Context()), "does not carry it", "is for "+imageB.String())
	h.PreferSavedImage = true
	h.Konflux.Patch("Subscription", "metadata: {labels: {changed: meanwhile}}")
	tasktest.NoError(t, h.run(t.Context()))
	h.wantNewImage()
	tasktest.Contains(t, string(tasktest.ReadFile(t, h.StateFile+".done")), "meanwhile")
}

func TestNewIndexWithTheSameImageIsAChange(t *testing.T) {
	h := newHub(t, acm.OLM{})
	h.Image = imageA
	tasktest.Contains(t, tasktest.Must(h.Plan(t.Context())).Diff, "+image: "+newIndex)
}

func TestLeftovers(t *testing.T) {
	s := tasktest.Sandbox(t)
	client := s.Konflux.Client(sandbox.AdminToken, tasktest.Quick)
	_, err := rollout.Leftovers(t.Context(), client, imageA)
	tasktest.ErrorContains(t, err, "not a hub")
	s.Konflux.PutYAML(`{apiVersion: multicluster.openshift.io/v1, kind: MultiClusterEngine, metadata: {name: engine, annotations: {imageOverridesCM: all}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: multicluster-engine, name: all}, data: {m: '[{"image-key": "hypershift_operator"}]', hypershift-operator: x}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: mc-1, name: hypershift-override-images}, data: {hypershift-operator: old}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: mc-2, name: hypershift-override-images}, data: {cluster-api: other}}`)
	found := tasktest.Must(rollout.Leftovers(t.Context(), client, imageA))
	tasktest.Equal(t, len(found), 2)
	tasktest.Contains(t, found[0]+found[1], "cluster mc-1", "on every cluster")
}
