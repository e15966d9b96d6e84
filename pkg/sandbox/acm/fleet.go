package acm

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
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
	// AppliesAndFails has each install job fail after it has applied the Deployment.
	AppliesAndFails
	// ReplacesNodesQuietly changes only what the NodePools' conditions and annotations leave out.
	ReplacesNodesQuietly
	// RewritesSpecs gives each NodePool a new default, which replaces its nodes.
	RewritesSpecs
	InvalidatesPools
	DegradesTenants

	// The last two are of good images. RollsControlPlanes is what a CPO override does.
	RollsControlPlanes
	RewritesHashes
)

func (e Effect) replacesNodes() bool {
	return e == ReplacesNodes || e == ReplacesNodesQuietly || e == RewritesSpecs
}

// A ProxyReply is the cluster proxy's own answer, in plain text.
type ProxyReply struct {
	Status int
	Text   string
}

// The proxy's answers when it cannot reach a cluster, and when the token is bad.
var (
	TunnelDown = ProxyReply{http.StatusBadRequest, "rpc error: code = Unavailable desc = connection error"}
	APIDown    = ProxyReply{http.StatusUnauthorized, "managed cluster authentication failed: connect: connection refused"}
	AgentAway  = ProxyReply{http.StatusBadGateway, "proxy to anp-proxy-server failed because No agent available"}
	BadToken   = ProxyReply{
		http.StatusUnauthorized, "authentication failed: token is neither valid for managed cluster nor hub cluster",
	}
)

// Fleet is hosting clusters of one hub, in memory. As a handler it is ACM's cluster proxy, which serves each under
// /NAME. It has no goroutine: a cluster catches up with the hub whenever it is asked something.
type Fleet struct {
	Hub *sandbox.Cluster
	// Default is MCE's own image.
	Default string
	// RetryAfter is each agent's pause after a failed job. If it is zero, it is two minutes, as the real one's is.
	RetryAfter time.Duration

	members, effects sync.Map
}

// Member is one hosting cluster. It begins with one tenant.
type Member struct {
	*sandbox.Cluster

	fleet *Fleet
	mutex sync.Mutex
	// The fields below are guarded by mutex.
	agent   Agent
	tenants Tenants
	delay   time.Duration
	down    bool
	trouble Trouble
	reply   ProxyReply
	// installed is what was last acted on, and noticed is when the hub was first seen to ask for something else.
	installed installation
	noticed   time.Time
}

// SetEffect makes an image a bad one.
func (f *Fleet) SetEffect(image string, effect Effect) { f.effects.Store(image, effect) }

func (f *Fleet) effectOf(image string) Effect {
	found, _ := f.effects.Load(image)
	effect, _ := found.(Effect)
	return effect
}

// Add makes a managed cluster with hypershift-addon. labels are the inside of a YAML map.
func (f *Fleet) Add(name, labels string) *Member {
	m := &Member{Cluster: sandbox.NewCluster(), fleet: f, installed: installation{image: f.Default}}
	hub, hosting := f.Hub.Client(sandbox.AdminToken, network.Policy{}), m.Client(sandbox.AdminToken, network.Policy{})
	m.agent = Agent{Hub: hub, Hosting: hosting, Cluster: name, Default: f.Default}
	m.agent.RetryAfter = cmp.Or(f.RetryAfter, 2*time.Minute)
	m.tenants = Tenants{Cluster: hosting, Effects: f.effectOf}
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
	reply := AgentAway
	if m != nil {
		m.locked(func() { reply = m.reply })
	}
	if reply.Status != 0 {
		http.Error(w, reply.Text, reply.Status)
		return
	}
	m.catchUp()
	http.StripPrefix("/"+name, m.Cluster).ServeHTTP(w, r)
}

// SetAgent makes the agent take this long over each change, or do nothing at all. One that is down looks healthy.
func (m *Member) SetAgent(delay time.Duration, down bool) {
	m.locked(func() { m.delay, m.down = delay, down })
}

// SetTrouble applies to the jobs from now on. Zero ends it.
func (m *Member) SetTrouble(trouble Trouble) {
	m.catchUp()
	m.locked(func() { m.trouble = trouble })
}

// SetProxyReply makes the proxy give that answer for this cluster. The zero value ends it.
func (m *Member) SetProxyReply(reply ProxyReply) { m.locked(func() { m.reply = reply }) }

// AsOwner changes the tenants.
func (m *Member) AsOwner(change func(*Tenants)) {
	m.catchUp()
	m.locked(func() { change(&m.tenants) })
}

func (m *Member) locked(do func()) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	do()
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
	if m.tenants.rollHasEnded() {
		m.tenants.Step()
	}
	asked := m.asked()
	switch {
	case m.down:
		m.noticed = time.Time{}
	case asked == m.installed:
		if m.noticed = (time.Time{}); m.agent.retryIsDue() || m.agent.job.Name != "" {
			m.install()
		}
	default:
		if m.noticed = cmp.Or(m.noticed, time.Now()); time.Since(m.noticed) >= m.delay {
			m.installed, m.noticed = asked, time.Time{}
			m.install()
		}
	}
}

func (m *Member) install() {
	node := Node{Cluster: m.agent.Hosting, Trouble: m.trouble}
	switch image := m.installed.image; m.fleet.effectOf(image) {
	case Unpullable:
		node.Unpullable = image
	case FailsInstall:
		node.FailsInstall = image
	case AppliesAndFails:
		node.FailsInstall, m.agent.AppliesAndFails = image, image
	case Crashes:
		node.Crashes = image
	case Degrades:
		m.agent.Degrades = image
	default:
	}
	// Kubernetes removes jobs after two days. Here only the last few stay, so that a failing agent costs little.
	cluster := api{m.agent.Hosting}
	jobs := cluster.list("Job", AgentNamespace)
	slices.SortFunc(jobs, func(a, b gjson.Result) int {
		return cmp.Compare(b.Get("metadata.resourceVersion").Int(), a.Get("metadata.resourceVersion").Int())
	})
	for i, job := range jobs {
		if i >= 6 || time.Since(job.Get("metadata.creationTimestamp").Time()) > 48*time.Hour {
			cluster.remove("Job", job)
			cluster.remove("Pod", cluster.get("Pod", refOf(job)))
		}
	}
	for range 2 {
		m.agent.Step()
		node.Step()
	}
	m.tenants.Step()
}
