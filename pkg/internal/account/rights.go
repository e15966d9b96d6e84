package account

import (
	"cmp"
	"slices"

	imagev1 "github.com/openshift/api/image/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nightshift/nightshift/pkg/internal/releasecontroller"
	"github.com/nightshift/nightshift/pkg/internal/resources"
	"github.com/nightshift/nightshift/pkg/kube"
)

// A Right is some verbs on a resource, or on one object of it.
type Right struct {
	Verbs    []string
	Resource schema.GroupVersionResource
	Name     string
	// Namespace is that of the stream, or of the managed cluster, if it is "".
	Namespace string
	// OnHosting is set if it is used on each hosting cluster, and not on the hub.
	OnHosting bool
	Needed    When
}

// When says when the hub's account needs a right.
type When int

const (
	// Always is also for the other accounts.
	Always When = iota
	// InWaves is unless the clusters are only listed.
	InWaves
	// ToVerify is to see how the install went.
	ToVerify
	// ToCheckTenants is unless the rollout may go on without that check.
	ToCheckTenants
)

const (
	// Everywhere is the namespace of a right that only a ClusterRoleBinding gives.
	Everywhere = "*"
	// AgentNamespace is where the addon's agent runs, unless the addon names another.
	AgentNamespace = "open-cluster-management-agent-addon"
	// HubNamespace holds the hub's account, and the Lease.
	HubNamespace = "default"

	mceNamespace = "multicluster-engine"
)

// In returns the permissions of a right, for the namespace of a stream or of a managed cluster.
func (r Right) In(namespace string) (permissions []kube.Permission) {
	namespace = cmp.Or(r.Namespace, namespace)
	if namespace == Everywhere {
		namespace = ""
	}
	for _, verb := range r.Verbs {
		permissions = append(permissions, kube.Permission{
			Verb: verb, Group: r.Resource.Group, Resource: r.Resource.Resource, Name: r.Name, Namespace: namespace,
		})
	}
	return permissions
}

// OnlyReads reports whether the right changes nothing.
func (r Right) OnlyReads() bool {
	return !slices.ContainsFunc(r.Verbs, func(verb string) bool { return verb != "get" && verb != "list" })
}

// ListsOnHosting returns the hub's rights to list on a hosting cluster, of those that are needed then.
func ListsOnHosting(when When) []Right {
	return slices.DeleteFunc(slices.Clone(hubNeeds), func(r Right) bool {
		return !r.OnHosting || r.Needed != when || !slices.Contains(r.Verbs, "list")
	})
}

type resource = schema.GroupVersionResource

var (
	streams     = imagev1.GroupVersion.WithResource("imagestreams")
	tags        = imagev1.GroupVersion.WithResource("imagestreamtags")
	imageTags   = imagev1.GroupVersion.WithResource("imagetags")
	payloads    = resource(releasecontroller.Payloads)
	configMaps  = resource(resources.ConfigMaps)
	deployments = resource(resources.Deployments)
	pods        = resource(resources.Pods)
)

func on(kind resource, verbs ...string) Right { return Right{Verbs: verbs, Resource: kind} }

func (r Right) named(name string) Right {
	r.Name = name
	return r
}

func (r Right) onHub(namespace string, needed When) Right {
	r.Namespace, r.Needed = namespace, needed
	return r
}

func (r Right) onHosting(namespace string, needed When) Right {
	r.Namespace, r.Needed, r.OnHosting = namespace, needed, true
	return r
}

// ReadOperator is the one right on a hosting cluster that no rollout to it can do without.
var ReadOperator = on(deployments, "get").named("operator").onHosting("hypershift", Always)

var hubNeeds = []Right{
	on(configMaps, "get", "patch").named("hypershift-override-images"),
	on(configMaps, "get", "patch").named("hypershift-operator-install-flags"),
	on(configMaps, "create"), // Kubernetes cannot limit create to a name.
	on(resources.Addons, "get"),
	on(resources.AddonConfigs, "get").onHub(mceNamespace, Always),
	on(configMaps, "get").named("hypershift-operator-imagestream").onHub(mceNamespace, Always),

	on(resources.Leases, "get", "patch").named("nightshift-rollout").onHub(HubNamespace, InWaves),
	on(resources.Leases, "create").onHub(HubNamespace, InWaves),
	on(resources.Addons, "list").onHub(Everywhere, InWaves),
	on(resources.ManagedClusters, "get", "list").onHub(Everywhere, InWaves),
	// The records of harm.
	on(configMaps, "list").named("hypershift-override-images").onHub(Everywhere, ToCheckTenants),

	ReadOperator,
	on(deployments, "get").named("hypershift-addon-agent").onHosting(AgentNamespace, Always),
	on(configMaps, "get").named("hypershift-operator-imagestream").onHosting(AgentNamespace, Always),
	on(pods, "list").onHosting("hypershift", Always),
	on(resources.Jobs, "list").onHosting(AgentNamespace, ToVerify),
	on(pods, "list").onHosting(AgentNamespace, ToVerify),
	on(resources.HostedClusters, "list").onHosting(Everywhere, ToCheckTenants),
	on(resources.NodePools, "list").onHosting(Everywhere, ToCheckTenants),
	on(resources.MachineDeployments, "list").onHosting(Everywhere, ToCheckTenants),
	on(resources.MachineSets, "list").onHosting(Everywhere, ToCheckTenants),
	// A NodePool's configuration, to see whether its owner has edited that.
	on(configMaps, "get").onHosting(Everywhere, ToCheckTenants),
}

// ToWithdraw are the rights of a person who withdraws a nightly. The patch of a tag marks it to be kept.
var ToWithdraw = []Right{on(streams, "get"), on(payloads, "get", "list", "patch"), on(tags, "patch")}

// Risky returns the rights that an account of this purpose could do harm with. It needs some of them.
func Risky(purpose string) []Right {
	readSecrets := on(resource(resources.Secrets), "get", "list")
	if purpose == Hub {
		return []Right{readSecrets, on(configMaps, "delete"), on(deployments, "patch", "delete")}
	}
	return []Right{
		on(tags, "create", "update", "patch", "delete"), on(streams, "update", "patch", "delete"),
		on(payloads, "update", "patch"), readSecrets,
	}
}

// OfAdministrator is the right that tells an administrator of a namespace, or of the cluster: it gives all the others.
var OfAdministrator = on(rbacv1.SchemeGroupVersion.WithResource("rolebindings"), "create")
