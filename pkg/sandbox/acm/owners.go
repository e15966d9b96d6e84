package acm

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nightshift/nightshift/pkg/kube"
)

// Scale gives the NodePools of a HostedCluster one more node, as their owner would.
func (t *Tenants) Scale(name string) {
	for _, pool := range t.poolsOf(name) {
		pool.replicas++
		t.write(pool, "kubectl-patch", "{f:replicas: {}}", fmt.Sprintf("{replicas: %d}", pool.replicas))
		t.reconcilePool(pool, false)
	}
}

// Upgrade gives them another release, which replaces their nodes.
func (t *Tenants) Upgrade(name string) {
	for _, pool := range t.poolsOf(name) {
		pool.release++
		t.write(pool, "kubectl-edit", "{f:release: {f:image: {}}}",
			fmt.Sprintf("{release: {image: release-%d}}", pool.release))
		t.reconcilePool(pool, true)
	}
}

// Delete removes a HostedCluster and all that it has.
func (t *Tenants) Delete(name string) {
	cluster := api{t.Cluster}
	remove := func(kind string, ref kube.Ref) { cluster.remove(kind, cluster.get(kind, ref)) }
	for _, pool := range t.poolsOf(name) {
		remove("NodePool", pool.Ref)
		remove("MachineDeployment", pool.machines)
	}
	remove("HostedCluster", kube.Ref{Namespace: Tenant.Namespace, Name: name})
	t.hosted = slices.DeleteFunc(t.hosted, func(hosted *hostedCluster) bool { return hosted.Name == name })
}

func (t *Tenants) poolsOf(name string) []*nodePool {
	for _, hosted := range t.hosted {
		if hosted.Name == name {
			return hosted.pools
		}
	}
	return nil
}

// write patches a NodePool's spec, and records the manager of those fields, as a real API server does by itself.
func (t *Tenants) write(pool *nodePool, manager, fields, spec string) {
	cluster := api{t.Cluster}
	entries := []string{fmt.Sprintf(`{manager: %s, operation: Update, apiVersion: %s, time: %q, fieldsType: FieldsV1,
 fieldsV1: {f:spec: %s}}`, manager, versionOf("NodePool"), time.Now().UTC().Format(time.RFC3339), fields)}
	for _, entry := range cluster.get("NodePool", pool.Ref).Get("metadata.managedFields").Array() {
		if entry.Get("manager").Str != manager {
			entries = append(entries, entry.Raw)
		}
	}
	cluster.put("NodePool", pool.Ref, "managedFields: ["+strings.Join(entries, ", ")+"]", "spec: "+spec)
}
