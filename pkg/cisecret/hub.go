package cisecret

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
)

// The hub manages itself under this name, for which it needs no context.
const hubItself = "local-cluster"

// Cluster is a managed cluster that nightlies are rolled out to.
type Cluster struct {
	Name string
	// AllowUnverified lets the kubeconfig lack its context.
	AllowUnverified bool
}

// Clusters lists those that the admissions of a namespace roll out to. A cluster is there once for each admission.
func Clusters(ctx context.Context, cluster *kube.Client, namespace string) (clusters []Cluster, err error) {
	rollsOut := func(a *konflux.Admission) bool { return len(clustersOf(a)) > 0 }
	admissions, err := konflux.Admissions.Select(ctx, cluster, namespace, "", rollsOut)
	if err != nil {
		return nil, fmt.Errorf("listing the ReleasePlanAdmissions in %s: %w", namespace, err)
	}
	for _, admission := range admissions {
		clusters = append(clusters, clustersOf(&admission)...)
	}
	return clusters, nil
}

func clustersOf(admission *konflux.Admission) (clusters []Cluster) {
	settings := gjson.GetBytes(admission.Spec.Data, "nightshift.rollout-operator")
	for _, name := range settings.Get("clusters").Array() {
		clusters = append(clusters, Cluster{Name: name.String(), AllowUnverified: settings.Get("allowUnverified").Bool()})
	}
	return clusters
}

// checkUsers refuses a credential that would be stored without being proven.
func checkUsers(file *clientcmdapi.Config) error {
	unused := maps.Clone(file.AuthInfos)
	for _, context := range file.Contexts {
		delete(unused, context.AuthInfo)
	}
	if len(unused) > 0 {
		return fmt.Errorf("no context of the kubeconfig has the user %q, whose credential would be stored too: "+
			"remove it with oc config delete-user", slices.Min(slices.Collect(maps.Keys(unused))))
	}
	return nil
}

// contexts returns a credential for each context, and the name of the current one.
func (c *Credential) contexts() (all map[string]*Credential, current string, err error) {
	file, err := clientcmd.Load(c.text)
	if err != nil {
		return nil, "", err
	}
	all, current = map[string]*Credential{}, file.CurrentContext
	for _, name := range slices.Sorted(maps.Keys(file.Contexts)) {
		file.CurrentContext = name
		text, err := clientcmd.Write(*file)
		if err == nil {
			all[name], err = Parse(text, c.policy)
		}
		if err != nil {
			return nil, "", fmt.Errorf("the context %s: %w", name, err)
		}
	}
	return all, current, nil
}

// FirstExpiry is the earliest time at which the token of any context expires, or zero if none says.
func (c *Credential) FirstExpiry() time.Time {
	first := c.Expires
	all, _, _ := c.contexts() // RotateFor refuses a hub's kubeconfig with a context that cannot be read.
	for _, other := range all {
		if first.IsZero() || !other.Expires.IsZero() && other.Expires.Before(first) {
			first = other.Expires
		}
	}
	return first
}

// proveHub proves the current context as the hub of the clusters, and every other context as a hosting cluster.
func (c *Credential) proveHub(ctx context.Context, clusters []Cluster) error {
	hosting, hub, err := c.contexts()
	if err != nil {
		return err
	}
	hubHosts := false
	for _, cluster := range clusters {
		hasContext := hosting[cluster.Name] != nil
		switch {
		case cluster.Name == hub, cluster.Name == hubItself && !hasContext:
			hubHosts = true
		case !hasContext && !cluster.AllowUnverified:
			return fmt.Errorf("it has no context named %s, so a rollout there could not be verified: add one",
				cluster.Name)
		}
		if err := require(ctx, c.CI, hubPermissions(cluster.Name, false)); err != nil {
			return fmt.Errorf("the hub, which is the current context %s: %w", hub, err)
		}
	}
	if !hubHosts {
		delete(hosting, hub)
	}
	for _, name := range slices.Sorted(maps.Keys(hosting)) {
		if err := require(ctx, hosting[name].CI, hubPermissions(name, true)); err != nil {
			return fmt.Errorf("the context %s: %w", name, err)
		}
	}
	return nil
}

func hubPermissions(cluster string, onHosting bool) (permissions []kube.Permission) {
	for _, r := range accounts[Hub].needs {
		if r.onHosting == onHosting {
			permissions = append(permissions, r.in(cluster)...)
		}
	}
	return permissions
}
