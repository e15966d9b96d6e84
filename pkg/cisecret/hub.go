package cisecret

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/rollout"
)

// The hub manages itself under this name, for which it needs no context.
const hubItself = "local-cluster"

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
	all, _, _ := c.contexts() // Rotate refuses a hub's kubeconfig with a context that cannot be read.
	for _, other := range all {
		if first.IsZero() || !other.Expires.IsZero() && other.Expires.Before(first) {
			first = other.Expires
		}
	}
	return first
}

// A proof is the rights that one server must grant. where names that server.
type proof struct {
	where       string
	client      *kube.Client
	permissions []kube.Permission
}

// proofs ask for each permission once, however many clusters or admissions need it.
type proofs struct {
	all     []*proof
	byPlace map[string]*proof
}

func (p *proofs) add(where string, client *kube.Client, permissions []kube.Permission) {
	for _, permission := range permissions {
		// The hub has a proof for each namespace, so that a large fleet's are asked for at the same time.
		place := where + "/" + permission.Namespace
		if p.byPlace[place] == nil {
			p.byPlace[place] = &proof{where: where, client: client}
			p.all = append(p.all, p.byPlace[place])
		}
		if found := p.byPlace[place]; !slices.Contains(found.permissions, permission) {
			found.permissions = append(found.permissions, permission)
		}
	}
}

// proveHub proves the current context as the hub of the clusters, each cluster in the way that a rollout would reach
// it, and every other context as a hosting cluster.
func (c *Credential) proveHub(ctx context.Context, clusters []Cluster) error {
	contexts, hub, err := c.contexts()
	if err != nil {
		return err
	}
	unreachable, err := c.unreachable(ctx, clusters)
	if err != nil {
		return err
	}
	needed := proofs{byPlace: map[string]*proof{}}
	proxies := map[string]kube.Proxy{}
	for _, cluster := range clusters {
		needed.add("the hub, which is the current context "+hub, c.CI, cluster.permissions(false))
		name, onHosting := cluster.Name, cluster.permissions(true)
		switch {
		case cluster.Proxy != "" && name != hubItself:
			if _, known := proxies[cluster.Proxy]; !known {
				if proxies[cluster.Proxy], err = c.CI.Proxy(cluster.Proxy); err != nil {
					return err
				}
			}
			needed.add(name+", through the cluster proxy "+cluster.Proxy, proxies[cluster.Proxy].Cluster(name), onHosting)
		case cluster.Proxy == "" && contexts[name] != nil:
			needed.add("the context "+name, contexts[name].CI, onHosting)
		case !slices.Contains(unreachable, name):
			needed.add("the context "+hub, c.CI, onHosting)
		case !cluster.AllowUnverified:
			return fmt.Errorf("it has no context named %s, so a rollout there could not be verified: add one", name)
		}
	}
	delete(contexts, hub)
	for _, name := range slices.Sorted(maps.Keys(contexts)) {
		needed.add("the context "+name, contexts[name].CI, Cluster{Name: name}.permissions(true))
	}
	return cmp.Or(parallel.Each(needed.all, rollout.AtOnce, func(p *proof) error {
		if err := require(ctx, p.client, p.permissions); err != nil {
			return fmt.Errorf("%s: %w", p.where, err)
		}
		return nil
	})...)
}

// unreachable returns the clusters that have no proxy and no context, and are not the hub itself.
func (c *Credential) unreachable(ctx context.Context, clusters []Cluster) ([]string, error) {
	var names []string
	for _, cluster := range clusters {
		if cluster.Proxy == "" {
			names = append(names, cluster.Name)
		}
	}
	override := rollout.Override{Hub: c.CI}
	return override.Connect(ctx, kube.Kubeconfig{Text: c.text}, c.policy, "", names)
}
