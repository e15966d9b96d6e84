package acm

import (
	"fmt"
	"time"

	"github.com/nightshift/nightshift/pkg/kube"
)

// Tenant names the first HostedCluster of Tenants, and its first NodePool.
var Tenant = kube.Ref{Namespace: "clusters", Name: "tenant"}

// controlPlaneRoll is how long a HostedCluster is Degraded while its pods are replaced.
const controlPlaneRoll = 8 * time.Minute

// Tenants does to HostedClusters, NodePools and their MachineDeployments what the operator on their cluster would.
type Tenants struct {
	Cluster *kube.Client
	// Effects says what each image does to them.
	Effects func(image string) Effect
	// Replacements counts how often an operator has replaced the nodes.
	Replacements int

	hosted  []*hostedCluster
	running Effect
	image   string
	// updating is set while nodes are being replaced, which lasts until the next operator comes.
	updating bool
	// rollEnds is when the control planes have rolled, or zero.
	rollEnds time.Time
}

type hostedCluster struct {
	kube.Ref
	pools []*nodePool
}

type nodePool struct {
	kube.Ref
	machines kube.Ref
	// release and replicas are what its owner has asked for.
	release, replicas int
}

// Install makes one HostedCluster with one NodePool, healthy and at rest.
func (t *Tenants) Install() { t.Add(Tenant.Name, 1) }

// Add makes a HostedCluster. Its first NodePool has the same name.
func (t *Tenants) Add(name string, pools int) {
	hosted := &hostedCluster{Ref: kube.Ref{Namespace: Tenant.Namespace, Name: name}}
	api{t.Cluster}.put("HostedCluster", hosted.Ref, "", "spec: {release: {image: release-0}, platform: {type: AWS}}")
	for i := range pools {
		pool := &nodePool{Ref: hosted.Ref, replicas: 2}
		if i > 0 {
			pool.Name = fmt.Sprint(name, "-", i)
		}
		pool.machines = kube.Ref{Namespace: hosted.Namespace + "-" + name, Name: pool.Name}
		api{t.Cluster}.put("NodePool", pool.Ref, "",
			"spec: {clusterName: "+name+", replicas: 2, release: {image: release-0}, platform: {type: AWS}}")
		hosted.pools = append(hosted.pools, pool)
		t.reconcilePool(pool, false)
	}
	t.hosted = append(t.hosted, hosted)
	t.reportHealth(hosted)
}

// Step is one pass. An operator that replaces nodes does so again when it is taken away.
func (t *Tenants) Step() {
	if t.rollHasEnded() {
		t.rollEnds = time.Time{}
		for _, hosted := range t.hosted {
			t.reportHealth(hosted)
		}
	}
	image := api{t.Cluster}.get("Deployment", operator).Get(firstImage).Str
	if image == t.image || image == "" || t.Effects == nil {
		return
	}
	was, effect := t.running, t.Effects(image)
	if t.image, t.running = image, effect; was == 0 && effect == 0 && !t.updating {
		return
	}
	if was.replacesNodes() || effect.replacesNodes() {
		t.Replacements++
	}
	t.updating = was == ReplacesNodes || effect == ReplacesNodes
	if effect == RollsControlPlanes {
		t.rollEnds = time.Now().Add(controlPlaneRoll)
	}
	for _, hosted := range t.hosted {
		t.reportHealth(hosted)
		for _, pool := range hosted.pools {
			if effect == RewritesSpecs {
				t.write(pool, "hypershift-operator-manager", "{f:platform: {f:image: {}}}", "{platform: {image: default}}")
			}
			t.reconcilePool(pool, t.updating)
		}
	}
}

func (t *Tenants) rollHasEnded() bool { return !t.rollEnds.IsZero() && !time.Now().Before(t.rollEnds) }

var conditionStatus = map[bool]string{true: "True", false: "False"}

func (t *Tenants) reportHealth(hosted *hostedCluster) {
	degraded := t.running == DegradesTenants || !t.rollEnds.IsZero()
	api{t.Cluster}.setStatus("HostedCluster", hosted.Ref,
		`{conditions: [{type: Available, status: %q}, {type: Degraded, status: %q}]}`,
		conditionStatus[t.running != SickensTenants], conditionStatus[degraded])
}

// reconcilePool has HyperShift's two hashes. The full one names the machines' Secret, and a new name replaces them. The
// conditions and the annotation go by the short one, which leaves out part of the configuration.
func (t *Tenants) reconcilePool(pool *nodePool, updating bool) {
	cluster := api{t.Cluster}
	short := fmt.Sprintf("%d-%t-%t", pool.release, t.running == ReplacesNodes, t.running == RewritesHashes)
	full := fmt.Sprint(pool.release)
	if t.running.replacesNodes() { // Each such image has a configuration of its own.
		full += fmt.Sprint("-", t.Replacements)
	}
	cluster.put("NodePool", pool.Ref, "annotations: {hypershift.openshift.io/nodePoolCurrentConfig: "+short+"}", "")
	cluster.put("MachineDeployment", pool.machines, "annotations: {hypershift.openshift.io/nodePool: "+pool.String()+"}",
		fmt.Sprintf(`spec: {replicas: %d, template: {spec: {bootstrap: {dataSecretName: user-data-%s},
 infrastructureRef: {name: %s}}}}`, pool.replicas, full, pool.Name))
	cluster.setStatus("NodePool", pool.Ref,
		`{conditions: [{type: ValidMachineConfig, status: %q}, {type: UpdatingConfig, status: %q}]}`,
		conditionStatus[t.running != InvalidatesPools], conditionStatus[updating])
}
