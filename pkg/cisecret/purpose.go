package cisecret

import (
	"maps"
	"slices"

	"github.com/nightshift/nightshift/pkg/internal/account"
	"github.com/nightshift/nightshift/pkg/internal/releasecontroller"
)

// Purpose is what a kubeconfig is for, which decides the rights that it must have, and those that it must lack.
type Purpose string

// The purposes. All but Hub are accounts on the CI cluster.
const (
	Tagger   Purpose = account.Tagger
	promoter Purpose = account.Promoter
	reader   Purpose = account.Reader
	watcher  Purpose = account.Watcher
	pruner   Purpose = account.Pruner
	// Hub has the hub as its current context and, without a cluster proxy, a context named after each hosting cluster.
	Hub Purpose = account.Hub
)

// A right is some verbs on a resource, or on one object of it.
type right struct {
	verbs                 []string
	group, resource, name string
	// namespace is that of the stream, or of the managed cluster, if it is "".
	namespace string
	// onHosting is set if each hosting cluster is asked, and not the cluster of the current context.
	onHosting bool
	needed    requiredWhen
}

// requiredWhen says when the hub's account must have a right.
type requiredWhen int

const (
	always requiredWhen = iota
	inWaves
	// toCheckTenants is unless the rollout may go on without that check.
	toCheckTenants
)

const (
	imageGroup     = "image.openshift.io"
	addonGroup     = "addon.open-cluster-management.io"
	agentNamespace = "open-cluster-management-agent-addon"
	mceNamespace   = "multicluster-engine"
	clusterGroup   = "cluster.open-cluster-management.io"
	leaseGroup     = "coordination.k8s.io"
	tenantGroup    = "hypershift.openshift.io"
	machineGroup   = "cluster.x-k8s.io"
	// everywhere is the namespace of a right that only a ClusterRoleBinding gives.
	everywhere = "*"
)

func verbs(all ...string) []string { return all }

func onStreams(all ...string) right {
	return right{verbs: all, group: imageGroup, resource: "imagestreams"}
}

func onTags(all ...string) right {
	return right{verbs: all, group: imageGroup, resource: "imagestreamtags"}
}

func onTenants(verb, group, resource string) right {
	return right{
		verbs: verbs(verb), group: group, resource: resource, namespace: everywhere, onHosting: true, needed: toCheckTenants,
	}
}

var (
	listPayloads = right{
		verbs: verbs("list"), group: releasecontroller.Group, resource: releasecontroller.Payloads.Resource,
	}
	readImageTags = right{verbs: verbs("get"), group: imageGroup, resource: "imagetags"}
)

// accounts has each purpose's rights. A test holds needs equal to the samples' RBAC. An update can create a
// tag, and so can any change to the imagestream.
var accounts = map[Purpose]struct {
	needs, refuses []right
}{
	Tagger: {needs: []right{onStreams("get"), onTags("create")}},
	promoter: {
		needs: []right{onStreams("get"), onTags("patch"), listPayloads},
	},
	reader: {needs: []right{onStreams("get"), listPayloads}},
	watcher: {
		needs:   []right{onStreams("get"), listPayloads},
		refuses: []right{onTags("create", "update", "patch", "delete"), onStreams("update", "patch", "delete")},
	},
	pruner: {
		needs:   []right{onStreams("get"), onTags("delete"), readImageTags},
		refuses: []right{onTags("create", "update"), onStreams("update", "patch")},
	},
	Hub: {needs: []right{
		{verbs: verbs("get", "patch"), resource: "configmaps", name: "hypershift-override-images"},
		{verbs: verbs("get", "patch"), resource: "configmaps", name: "hypershift-operator-install-flags"},
		{verbs: verbs("create"), resource: "configmaps"},
		{verbs: verbs("get"), group: addonGroup, resource: "managedclusteraddons"},
		{verbs: verbs("get"), group: addonGroup, resource: "addondeploymentconfigs", namespace: mceNamespace},
		{verbs: verbs("get"), resource: "configmaps", name: "hypershift-operator-imagestream", namespace: mceNamespace},
		{
			verbs: verbs("get"), resource: "configmaps", name: "hypershift-operator-imagestream",
			namespace: agentNamespace, onHosting: true,
		},
		{
			verbs: verbs("get"), group: "apps", resource: "deployments", name: "operator",
			namespace: "hypershift", onHosting: true,
		},
		{
			verbs: verbs("get"), group: "apps", resource: "deployments", name: "hypershift-addon-agent",
			namespace: agentNamespace, onHosting: true,
		},
		{verbs: verbs("list"), resource: "pods", namespace: "hypershift", onHosting: true},
		{verbs: verbs("list"), resource: "pods", namespace: agentNamespace, onHosting: true},
		{verbs: verbs("list"), group: "batch", resource: "jobs", namespace: agentNamespace, onHosting: true},

		{
			verbs: verbs("get", "patch"), group: leaseGroup, resource: "leases", name: "nightshift-rollout",
			namespace: "default", needed: inWaves,
		},
		{verbs: verbs("create"), group: leaseGroup, resource: "leases", namespace: "default", needed: inWaves},
		{verbs: verbs("list"), group: addonGroup, resource: "managedclusteraddons", namespace: everywhere, needed: inWaves},
		{
			verbs: verbs("get", "list"), group: clusterGroup, resource: "managedclusters",
			namespace: everywhere, needed: inWaves,
		},

		{
			verbs: verbs("list"), resource: "configmaps", name: "hypershift-override-images",
			namespace: everywhere, needed: toCheckTenants,
		},
		onTenants("list", tenantGroup, "hostedclusters"),
		onTenants("list", tenantGroup, "nodepools"),
		onTenants("list", machineGroup, "machinedeployments"),
		onTenants("list", machineGroup, "machinesets"),
		onTenants("get", "", "configmaps"),
	}},
}

// Purposes returns them all, sorted.
func Purposes() []Purpose { return slices.Sorted(maps.Keys(accounts)) }

// Secret returns the default name of the Secret that holds such a kubeconfig. It is "" for an unknown purpose.
func (p Purpose) Secret() string { return account.SecretOf(string(p)) }

// PurposeOf returns the purpose of the Secret that has a default name.
func PurposeOf(secret string) (purpose Purpose, found bool) {
	purpose = Purpose(account.OfSecret(secret))
	return purpose, purpose != ""
}
