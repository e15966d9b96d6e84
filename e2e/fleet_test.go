package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const (
	hubItself      = "local-cluster"
	rolloutSamples = "../pipelines/nightly-rollout/samples"
	// controlPlaneNamespace has the MachineDeployment of acm.Tenant.
	controlPlaneNamespace = "clusters-tenant"
)

// installOCMKinds creates OCM's own definitions, from its Go module.
func installOCMKinds() {
	module := tasktest.Must(run("", "go", "list", "-m", "-f", "{{.Dir}}", "open-cluster-management.io/api"))
	var files []string
	for _, pattern := range []string{
		"cluster/v1/*_managedclusters.crd.yaml",
		"addon/v1alpha1/*_managedclusteraddons.crd.yaml",
		"addon/v1alpha1/*_addondeploymentconfigs.crd.yaml",
	} {
		files = append(files, "-f", tasktest.Must(filepath.Glob(filepath.Join(strings.TrimSpace(module), pattern)))[0])
	}
	kubectl("", append([]string{"create"}, files...)...)
	kubectl("", append([]string{"label", ours + "=true"}, files...)...)
}

// A hostingCluster has an agent that polls the real hub, and one tenant.
type hostingCluster struct {
	// mutex guards the rest, which a test changes while the agent is at work.
	mutex   sync.Mutex
	agent   acm.Agent
	tenants acm.Tenants
	// effects says what each bad image does to the tenant.
	effects map[string]acm.Effect
	// node is nil for the hub itself, which has a real one.
	node *acm.Node
	// A slow agent has a pause between two passes. One that is down makes none, and goes on looking healthy.
	pause    time.Duration
	down     bool
	lastPass time.Time
}

func (c *hostingCluster) with(do func(*hostingCluster)) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	do(c)
}

func (c *hostingCluster) pass() {
	if c.down || time.Since(c.lastPass) < c.pause {
		return
	}
	c.lastPass = time.Now()
	c.agent.Step()
	if c.node != nil {
		c.node.Step()
	}
	c.tenants.Step()
}

// A fleet is the real cluster as a hub that manages itself, and hosting clusters in memory behind a proxy. Its names
// are fixed and a hub has one Lease, so there can be only one at a time.
type fleet struct {
	clusters map[string]*hostingCluster
	// byDefault is MCE's own image.
	byDefault string
	proxyURL  string
}

// newFleet labels each cluster with env, which is the start of its name. All agents are at work.
func newFleet(t testing.TB) *fleet {
	f := &fleet{clusters: map[string]*hostingCluster{}, byDefault: runnable(t, "default")}
	remote := []string{"stage-1", "stage-2", "prod-1", "dev-1"}
	documents := namespace("hypershift") + namespace(acm.AgentNamespace) + namespace(acm.Tenant.Namespace) +
		namespace(controlPlaneNamespace)
	for _, name := range append(remote, hubItself, "prod-without-addon") {
		documents += namespace(name) + managedCluster(name)
	}
	apply(documents)
	t.Cleanup(removeRollouts)

	f.add(t, hubItself, admin(), nil)
	behindProxy := map[string]http.Handler{}
	for _, name := range remote {
		cluster := sandbox.NewCluster()
		client := cluster.Client(sandbox.AdminToken, network.Policy{})
		f.add(t, name, client, &acm.Node{Cluster: client})
		behindProxy[name] = cluster
	}
	f.proxyURL = "https://" + serve(newClusterProxy(behindProxy), authority)
	kubectl("", "-n", acm.AgentNamespace, "rollout", "status", "deployment/hypershift-addon-agent")
	kubectl("", "-n", "hypershift", "rollout", "status", "deployment/operator")
	return f
}

func managedCluster(name string) string {
	env, _, _ := strings.Cut(name, "-")
	return string(tasktest.Must(json.Marshal(clusterv1.ManagedCluster{
		TypeMeta:   metav1.TypeMeta{APIVersion: clusterv1.GroupName + "/v1", Kind: "ManagedCluster"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"env": env}},
		Spec:       clusterv1.ManagedClusterSpec{HubAcceptsClient: true},
	}))) + "\n---\n"
}

func (f *fleet) add(t testing.TB, name string, client *kube.Client, node *acm.Node) {
	c := &hostingCluster{
		agent:   acm.Agent{Hub: admin(), Hosting: client, Cluster: name, Default: f.byDefault},
		effects: map[string]acm.Effect{},
		node:    node,
	}
	c.tenants = acm.Tenants{Cluster: client, Effects: func(image string) acm.Effect { return c.effects[image] }}
	c.agent.Install()
	c.tenants.Install()
	c.pass()
	f.clusters[name] = c
	t.Cleanup(acm.Run(200*time.Millisecond, func() { c.with((*hostingCluster).pass) }))
}

// removeRollouts leaves the next fleet a hub on which nothing has been rolled out or granted.
func removeRollouts() {
	names := []string{"hypershift-override-images", "hypershift-operator-install-flags", "nightshift-rollout"}
	for _, name := range names {
		kubectl("", "delete", "configmaps,leases", "-A", "--field-selector=metadata.name="+name)
	}
	kubectl("", "-n", acm.AgentNamespace, "delete", "jobs", "--all", "--wait=false")
	kubectl("", "delete", "roles,rolebindings", "-A", "--field-selector=metadata.name=nightly-rollout")
	kubectl("", "delete", "--ignore-not-found", "-f", rolloutSamples+"/rbac-hub.yaml")
}

// grant applies the rbac-hub.yaml in dir, repeating for each cluster what it says to repeat. It returns a token.
func (f *fleet) grant(t testing.TB, dir string) string {
	const perCluster = "namespace: " + hubItself
	text := string(tasktest.ReadFile(t, dir, "rbac-hub.yaml"))
	documents := []string{text}
	for document := range strings.SplitSeq(text, "\n---\n") {
		for name := range f.clusters {
			if name != hubItself && strings.Contains(document, perCluster) {
				documents = append(documents, strings.Replace(document, perCluster, "namespace: "+name, 1))
			}
		}
	}
	apply(strings.Join(documents, "\n---\n"))
	return kubectl("", "-n", "default", "create", "token", "nightly-rollout")
}

// localise gives the sample admission this fleet's proxy, and short soaks.
func (f *fleet) localise(admission string, canarySoak time.Duration) string {
	return strings.NewReplacer(
		"soak: 30m", fmt.Sprint("soak: ", canarySoak),
		"soak: 45m", "soak: 1s",
		"onFailure: undo", "onFailure: undo\n        clusterProxy: "+f.proxyURL,
	).Replace(admission)
}

// wantRunning reads each cluster's Deployment, not what a rollout says of it.
func (f *fleet) wantRunning(t testing.TB, image string, clusters ...string) {
	t.Helper()
	deployments := kube.Resource[appsv1.Deployment]{Group: "apps", Version: "v1", Resource: "deployments"}
	operator := kube.Ref{Namespace: "hypershift", Name: "operator"}
	for _, name := range clusters {
		found := tasktest.Must(deployments.Get(t.Context(), f.clusters[name].agent.Hosting, operator))
		if running := found.Spec.Template.Spec.Containers[0].Image; running != image {
			t.Errorf("%s runs %s, want %s", name, running, image)
		}
	}
}

// overrides returns the ConfigMaps that the hub has, by cluster.
func overrides(t testing.TB) map[string]corev1.ConfigMap {
	configMaps := kube.Resource[corev1.ConfigMap]{Version: "v1", Resource: "configmaps"}
	found := map[string]corev1.ConfigMap{}
	for _, stored := range tasktest.Must(configMaps.ListNamed(t.Context(), admin(), "hypershift-override-images")) {
		found[stored.Namespace] = stored
	}
	return found
}

// wantRequested expects the hub to ask exactly these clusters for image.
func wantRequested(t testing.TB, image string, clusters ...string) {
	t.Helper()
	var asked []string
	for name, stored := range overrides(t) {
		if stored.Data["hypershift-operator"] == image {
			asked = append(asked, name)
		}
	}
	tasktest.Equal(t, slices.Sorted(slices.Values(asked)), slices.Sorted(slices.Values(clusters)))
}
