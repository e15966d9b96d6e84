package olm_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/internal/disk"
	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/olm"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const (
	oldIndex    = "example.com/index:old"
	newIndex    = "example.com/index:new"
	brokenIndex = "example.com/index:broken"
)

// imageOf returns an image that is only ever a name: nothing fetches it.
func imageOf(letter string) olm.Image {
	return olm.Image{Repository: "example.com/team/operator", Digest: "sha256:" + strings.Repeat(letter, 64)}
}

var imageA, imageB, imageC = imageOf("a"), imageOf("b"), imageOf("c")

// A hub has imageA installed from oldIndex, and a Resubscription to imageB from newIndex.
type hub struct {
	*sandbox.Sandbox
	olm.Resubscription
	t *testing.T
	// stepAll is one pass of the stand-ins.
	stepAll func()
}

// Only the run under test has this token.
const engineer = "engineer"

// newStillHub returns a hub on which nothing happens by itself.
func newStillHub(t *testing.T, standIn acm.OLM) *hub {
	t.Parallel()
	s := tasktest.Sandbox(t)
	standIn.Hub = s.Konflux.Client(sandbox.AdminToken, tasktest.Quick)
	standIn.Indexes = map[string]string{oldIndex: imageA.String(), newIndex: imageB.String()}
	node := acm.Node{Cluster: standIn.Hub, Unpullable: brokenIndex}
	stopNode := acm.Run(10*time.Millisecond, node.Step)
	standIn.Install(oldIndex)
	stopNode()
	// Any other write is refused.
	s.Konflux.Grant(engineer,
		sandbox.Rule("get,list", "*", "*"),
		sandbox.Rule("patch", "operators.coreos.com", "catalogsources,installplans"),
		sandbox.Rule("create,delete", "operators.coreos.com", "subscriptions"),
		sandbox.Rule("delete", "operators.coreos.com", "clusterserviceversions"),
	)
	job := olm.Resubscription{
		Hub:       s.Konflux.Client(engineer, tasktest.Quick),
		Image:     imageB,
		Indexes:   map[string]string{acm.Catalog.Name: newIndex},
		StateFile: filepath.Join(t.TempDir(), "state.json"),
		Timeout:   20 * time.Second,
	}
	stepAll := func() {
		node.Step()
		standIn.Step()
	}
	return &hub{Sandbox: s, Resubscription: job, t: t, stepAll: stepAll}
}

// newHub returns a hub on which OLM and Kubernetes are at work.
func newHub(t *testing.T, standIn acm.OLM) *hub {
	h := newStillHub(t, standIn)
	t.Cleanup(acm.Run(10*time.Millisecond, h.stepAll))
	return h
}

func (h *hub) run(ctx context.Context) error {
	plan, err := h.Plan(ctx)
	if err != nil {
		return err
	}
	return plan.Run(ctx)
}

// A stopOnPhrase is a log's output. It stops a run once that logs the phrase.
type stopOnPhrase struct {
	phrase string
	stop   context.CancelFunc
}

func (s stopOnPhrase) Write(line []byte) (int, error) {
	if strings.Contains(string(line), s.phrase) {
		s.stop()
	}
	return len(line), nil
}

// runUntilWaitingFor stops the run once it waits for something, and returns its error. The test fails if the run ends
// in any other way.
func (h *hub) runUntilWaitingFor(what string) error {
	h.t.Helper()
	ctx, stop := context.WithCancel(h.t.Context())
	defer stop()
	log := logrus.New()
	log.SetOutput(stopOnPhrase{"Waiting for " + what, stop})
	h.Log = log
	err := h.run(ctx)
	if err == nil || ctx.Err() == nil {
		h.t.Errorf("the run did not wait for %s: it ended with %v", what, err)
	}
	return err
}

// putOLM stores an object of one of OLM's kinds. fields is the inside of a YAML map.
func (h *hub) putOLM(kind, namespace, name, fields string) {
	const format = "{apiVersion: operators.coreos.com/v1alpha1, kind: %s, metadata: {namespace: %s, name: %s}, %s}"
	h.Konflux.PutYAML(fmt.Sprintf(format, kind, namespace, name, fields))
}

// operators returns the UIDs of all that a resubscription replaces.
func (h *hub) operators() string {
	return h.all("Subscription", "metadata.uid") + h.all("ClusterServiceVersion", "metadata.uid")
}

// all returns one field of each object of a kind, as a JSON array.
func (h *hub) all(kind, path string) string {
	return gjson.GetBytes(tasktest.Must(json.Marshal(h.Konflux.List(kind))), "#."+path).Raw
}

// onWrite calls f after each write of the run under test.
func (h *hub) onWrite(f func(*http.Request)) {
	h.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(w, r)
		if r.Method != http.MethodGet && strings.HasSuffix(r.Header.Get("Authorization"), engineer) {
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
	h := newHub(t, acm.OLM{Approval: "Manual"})
	h.putOLM("ClusterServiceVersion", "multicluster-engine", "other.v1.0.0", "")
	// A killed run has left this.
	tasktest.NoError(t, os.WriteFile(disk.Temporary(h.StateFile), []byte("{"), 0o644))
	var writes []string
	var mu sync.Mutex
	h.onWrite(func(r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		_, inNamespace, _ := strings.Cut(r.URL.Path, "/namespaces/")
		parts := strings.Split(inNamespace, "/")
		writes = append(writes, r.Method+" "+parts[0]+" "+parts[1])
	})
	tasktest.NoError(t, h.run(t.Context()))
	tasktest.NoError(t, h.run(t.Context()))
	h.wantNewImage()
	tasktest.Equal(t, slices.Compact(writes), []string{
		"PATCH openshift-marketplace catalogsources",
		"DELETE open-cluster-management subscriptions",
		"DELETE open-cluster-management clusterserviceversions",
		"DELETE multicluster-engine subscriptions",
		"DELETE multicluster-engine clusterserviceversions",
		"POST open-cluster-management subscriptions",
		"PATCH open-cluster-management installplans",
		"PATCH multicluster-engine installplans",
	})
	tasktest.Contains(t, h.all("ClusterServiceVersion", "metadata.name"), "other.v1.0.0")
	tasktest.Contains(t, string(tasktest.ReadFile(t, h.StateFile+".done")), "acm-operator-subscription", oldIndex)
	tasktest.Equal(t, tasktest.Must(os.Stat(h.StateFile+".done")).Mode(), 0o600)
	tasktest.Equal(t, len(tasktest.Must(os.ReadDir(filepath.Dir(h.StateFile)))), 1)
}

// Without NIGHTSHIFT_LONG_TESTS it tries every fourth write.
func TestResubscribeResumesAfterAnyWrite(t *testing.T) {
	t.Parallel()
	for standalone, writes := range map[bool]int32{false: 8, true: 5} {
		for stopAt := range writes {
			if !tasktest.Long() && stopAt%4 != 3 {
				continue
			}
			t.Run(fmt.Sprint(standalone, stopAt), func(t *testing.T) {
				h := newHub(t, acm.OLM{Standalone: standalone, Approval: "Manual"})
				ctx, stop := context.WithCancel(t.Context())
				defer stop()
				var seen atomic.Int32
				h.onWrite(func(*http.Request) {
					if seen.Add(1) > stopAt {
						stop()
					}
				})
				expect.Is(t, h.run(ctx), network.ErrUnavailable, "run it again to resume")
				h.Indexes = nil
				tasktest.NoError(t, h.run(t.Context()))
				h.wantNewImage()
			})
		}
	}
}

func TestResubscribeFailsOnAnotherImageAndCanGoBack(t *testing.T) {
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
	h := newHub(t, acm.OLM{})
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	h.onWrite(func(r *http.Request) {
		if r.Method == http.MethodDelete {
			stop()
		}
	})
	expect.Is(t, h.run(ctx), network.ErrUnavailable, "run it again")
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

func TestResubscribePlansOnlyWhatIsAChange(t *testing.T) {
	h := newStillHub(t, acm.OLM{})
	plan := func() *olm.Plan { return tasktest.Must(h.Plan(t.Context())) }
	h.Image = imageA
	tasktest.Contains(t, plan().Diff, "+image: "+newIndex)
	tasktest.Equal(t, plan().Resumed, false)

	h.Indexes = map[string]string{acm.Catalog.String(): oldIndex}
	tasktest.Equal(t, plan().Steps, []string{})

	h.Force = true
	h.Konflux.Patch("ClusterServiceVersion", "status: {phase: Failed}")
	tasktest.Contains(t, strings.Join(plan().Steps, "\n"), "delete Subscription")
}
