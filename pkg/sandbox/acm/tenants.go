package acm

import (
	"fmt"

	"github.com/nightshift/nightshift/pkg/kube"
)

// Tenant names the one HostedCluster of Tenants, and its NodePool.
var Tenant = kube.Ref{Namespace: "clusters", Name: "tenant"}

// Tenants does to one HostedCluster and its NodePool what the operator that runs on their cluster would.
type Tenants struct {
	Cluster *kube.Client
	// The HostedCluster is unhealthy while the operator runs the image Sickens. The image ReplacesNodes gives the nodes
	// another configuration, and going back from it does so again.
	Sickens, ReplacesNodes string
	// Replacements counts how often the nodes have been replaced.
	Replacements int

	running string
}

// Install makes the two, healthy and at rest.
func (t *Tenants) Install() {
	cluster := api{t.Cluster}
	cluster.put("HostedCluster", Tenant, "", "spec: {}")
	cluster.put("NodePool", Tenant, t.configuration(), "spec: {clusterName: "+Tenant.Name+"}")
	t.report(true, false)
}

// Step is one pass. A replacement of the nodes lasts until the next operator comes.
func (t *Tenants) Step() {
	cluster := api{t.Cluster}
	running := cluster.get("Deployment", operator).Get(firstImage).Str
	if running == t.running || running == "" {
		return
	}
	replaces := t.ReplacesNodes != "" && (running == t.ReplacesNodes || t.running == t.ReplacesNodes)
	t.running = running
	if replaces {
		t.Replacements++
		cluster.put("NodePool", Tenant, t.configuration(), "")
	}
	t.report(running != t.Sickens, replaces)
}

func (t *Tenants) configuration() string {
	return fmt.Sprintf(`annotations: {hypershift.openshift.io/nodePoolCurrentConfig: "hash-%d"}`, t.Replacements)
}

func (t *Tenants) report(available, updating bool) {
	status := map[bool]string{true: "True", false: "False"}
	const condition = `{conditions: [{type: %s, status: %q}]}`
	api{t.Cluster}.setStatus("HostedCluster", Tenant, condition, "Available", status[available])
	api{t.Cluster}.setStatus("NodePool", Tenant, condition, "UpdatingConfig", status[updating])
}
