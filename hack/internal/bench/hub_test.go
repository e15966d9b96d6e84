package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/nightshift/nightshift/hack/checkout"
	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const hubToken, hubDelay = "rollout", 50 * time.Millisecond

// A fleetShape says what a hub manages, and how an image goes through it. A tenth of the clusters have env=stage, and
// the others env=prod.
type fleetShape struct {
	clusters, hostedClusters, poolsOfEach int
	waves                                 string
	settle                                time.Duration
}

// A hub is reached by the real command, with the sample's rights, and its clusters through the proxy.
type hub struct {
	fleetShape
	b                  *testing.B
	members            *acm.Fleet
	requests           atomic.Int64
	program, image     string
	reach, rolloutArgs []string
}

func sampleRules(b *testing.B) (rules []rbacv1.PolicyRule) {
	root, _ := checkout.Find()
	sample := tasktest.ReadFile(b, root.Path("pipelines", "nightly-rollout", "samples", "rbac-hub.yaml"))
	for _, object := range sandbox.Objects(string(sample)) {
		var role rbacv1.Role
		tasktest.NoError(b, json.Unmarshal(tasktest.Must(object.MarshalJSON()), &role))
		rules = append(rules, role.Rules...)
	}
	return rules
}

func newHub(b *testing.B, shape fleetShape) *hub {
	s, sample := tasktest.Sample(b)
	h := &hub{fleetShape: shape, b: b, program: binary(b, "nightshift"), image: sample.Image}
	h.members = &acm.Fleet{Hub: sandbox.NewCluster(), Default: s.Registry.Host + "/mce/operator:1"}
	rules := sampleRules(b)
	h.members.Hub.Grant(hubToken, rules...)
	for i := range shape.clusters {
		labels := "env: prod"
		if i < shape.clusters/10 {
			labels = "env: stage"
		}
		h.members.Add(fmt.Sprint("mc-", i), labels).Grant(hubToken, rules...)
	}
	proxy := newTenantLists(b, shape.hostedClusters, shape.poolsOfEach).before(h.members)
	// Two of the sandbox's listeners serve the hub and its proxy, which the agents reach with no delay.
	s.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		h.requests.Add(1)
		time.Sleep(hubDelay)
		switch server {
		case "konflux":
			next = h.members.Hub
		case "ci":
			next = proxy
		}
		next.ServeHTTP(w, r)
	})
	h.reach = []string{
		"--kubeconfig=" + s.WriteFile("hub", s.Konflux.Kubeconfig(hubToken)),
		"--cluster-proxy=" + s.CI.Client(hubToken, tasktest.Quick).Server(),
	}
	h.rolloutArgs = slices.Concat([]string{
		"rollout", "configmap", "--waves=" + s.WriteFile("waves.yaml", []byte(shape.waves)),
		"--image=" + h.image, "--settle=" + shape.settle.String(),
	}, h.reach)
	return h
}

func (h *hub) rollOut() cost { return measure(h.b, nil, h.program, h.rolloutArgs...) }

func (h *hub) status() cost {
	return measure(h.b, nil, h.program, append([]string{"rollout", "status"}, h.reach...)...)
}

func (h *hub) layout() fleet.Layout {
	plan := tasktest.Must(fleet.ParsePlan([]byte(h.waves)))
	return tasktest.Must(plan.Resolve(h.b.Context(), h.members.Hub.Client(hubToken, tasktest.Quick)))
}

// demand returns how long a rollout would take if requests took no time.
func (h *hub) demand() (demand time.Duration) {
	for _, wave := range h.layout().Waves {
		turns := (len(wave.Clusters) + wave.Parallel - 1) / wave.Parallel
		demand += time.Duration(turns)*h.settle + wave.Soak.Duration
	}
	return demand
}

// A rolloutCost is that of a hub's first rollout, which can be made only once.
type rolloutCost struct {
	cost
	requests float64
}

func (h *hub) firstRollout() rolloutCost {
	first := rolloutCost{cost: h.rollOut()}
	first.requests = float64(h.requests.Load())
	names := h.layout().Clusters()
	tasktest.Equal(h.b, len(names), h.clusters)
	for _, name := range names {
		tasktest.Equal(h.b, h.members.Member(name).Running(), h.image)
	}
	return first
}

func (c rolloutCost) report(b *testing.B, name string) {
	c.cost.report(b, name)
	b.ReportMetric(c.requests, name+"-requests")
}
