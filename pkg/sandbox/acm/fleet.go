package acm

import (
	"cmp"
	"net/http"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
)

// Effect is what an image does to a hosting cluster.
type Effect int

// The zero value is that of a good image.
const (
	Unpullable Effect = iota + 1
	FailsInstall
	Crashes
	Degrades
	SickensTenants
	ReplacesNodes
)

// Fleet is hosting clusters of one hub, in memory. As a handler it is ACM's cluster proxy, which serves each under
// /NAME. It has no goroutine: a cluster catches up with the hub whenever it is asked something.
type Fleet struct {
	Hub *sandbox.Cluster
	// Default is MCE's own image.
	Default string

	members, effects sync.Map
}

// Member is one hosting cluster, with a tenant.
type Member struct {
	*sandbox.Cluster

	fleet *Fleet
	mutex sync.Mutex
	// The fields below are guarded by mutex.
	agent   Agent
	tenants Tenants
	delay   time.Duration
	down    bool
	// installed is what was last acted on, and noticed is when the hub was first seen to ask for something else.
	installed installation
	noticed   time.Time
}

// SetEffect makes an image a bad one.
func (f *Fleet) SetEffect(image string, effect Effect) { f.effects.Store(image, effect) }

// Add makes a managed cluster with hypershift-addon. labels are the inside of a YAML map.
func (f *Fleet) Add(name, labels string) *Member {
	m := &Member{Cluster: sandbox.NewCluster(), fleet: f, installed: installation{image: f.Default}}
	hub, hosting := f.Hub.Client(sandbox.AdminToken, network.Policy{}), m.Client(sandbox.AdminToken, network.Policy{})
	m.agent = Agent{Hub: hub, Hosting: hosting, Cluster: name, Default: f.Default}
	m.tenants = Tenants{Cluster: hosting}
	api{hub}.put("ManagedCluster", kube.Ref{Name: name}, "labels: {"+labels+"}", "spec: {hubAcceptsClient: true}")
	m.agent.Install()
	m.tenants.Install()
	Node{Cluster: hosting}.Step()
	f.members.Store(name, m)
	return m
}

// Member returns a cluster that has been added, or nil.
func (f *Fleet) Member(name string) *Member {
	found, _ := f.members.Load(name)
	m, _ := found.(*Member)
	return m
}

func (f *Fleet) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	m := f.Member(name)
	if m == nil {
		http.Error(w, "no tunnel to that cluster", http.StatusBadGateway)
		return
	}
	m.catchUp()
	http.StripPrefix("/"+name, m.Cluster).ServeHTTP(w, r)
}

// SetAgent makes the agent take this long over each change, or do nothing at all. One that is down looks healthy.
func (m *Member) SetAgent(delay time.Duration, down bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.delay, m.down = delay, down
}

// Running returns the image in the operator's Deployment.
func (m *Member) Running() string {
	m.catchUp()
	return api{m.agent.Hosting}.get("Deployment", operator).Get(firstImage).Str
}

// NodeReplacements counts how often the tenant's nodes have been replaced.
func (m *Member) NodeReplacements() int {
	m.catchUp()
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.tenants.Replacements
}

// asked reads the hub as the agent does, but without a request, since it is called so often.
func (m *Member) asked() installation {
	read := func(name, key string) string {
		stored := m.fleet.Hub.Get("", "configmaps", kube.Ref{Namespace: m.agent.Cluster, Name: name})
		if stored == nil {
			return ""
		}
		value, _, _ := unstructured.NestedString(stored.Object, "data", key)
		return value
	}
	return installation{
		image: cmp.Or(read("hypershift-override-images", "hypershift-operator"), m.fleet.Default),
		flags: read("hypershift-operator-install-flags", "installFlagsToAdd"),
	}
}

func (m *Member) catchUp() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	asked := m.asked()
	// Like the real agent, it tries a failed install again on its next pass.
	retryIsDue := !m.agent.failedAt.IsZero() && time.Since(m.agent.failedAt) >= 2*time.Minute
	if (asked == m.installed && !retryIsDue) || m.down {
		m.noticed = time.Time{}
		return
	}
	m.noticed = cmp.Or(m.noticed, time.Now())
	if time.Since(m.noticed) < m.delay {
		return
	}
	m.installed, m.noticed = asked, time.Time{}

	node := Node{Cluster: m.agent.Hosting}
	effect, _ := m.fleet.effects.Load(asked.image)
	for kind, field := range map[Effect]*string{
		Unpullable: &node.Unpullable, FailsInstall: &node.FailsInstall, Crashes: &node.Crashes,
		Degrades: &m.agent.Degrades, SickensTenants: &m.tenants.Sickens, ReplacesNodes: &m.tenants.ReplacesNodes,
	} {
		if effect == kind {
			*field = asked.image
		}
	}
	m.Delete("Job") // Kubernetes removes them after two days.
	m.Delete("Pod")
	for range 2 {
		m.agent.Step()
		node.Step()
	}
	m.tenants.Step()
}
