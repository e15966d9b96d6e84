package cisecret

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/nightshift/nightshift/pkg/internal/account"
	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/rollout"
)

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

// FirstExpiry is the earliest time at which the token of any context expires, or zero if none says.
func (c *Credential) FirstExpiry() time.Time {
	first, err := account.FirstExpiry(c.text)
	if err != nil {
		return c.Expires // Only a hub's other contexts are used, and Rotate refuses one that cannot be read.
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
	contexts, hub, err := account.Contexts(c.text, c.policy)
	if err != nil {
		return err
	}
	byProxy := map[string][]Cluster{}
	for _, cluster := range clusters {
		byProxy[cluster.Proxy] = append(byProxy[cluster.Proxy], cluster)
	}
	needed := proofs{byPlace: map[string]*proof{}}
	for _, proxy := range slices.Sorted(maps.Keys(byProxy)) {
		if err := c.addClusters(ctx, &needed, hub, proxy, byProxy[proxy]); err != nil {
			return err
		}
	}
	delete(contexts, hub)
	for _, name := range slices.Sorted(maps.Keys(contexts)) {
		// Only a rollout to the cluster says whether its tenants are checked.
		needed.add("the context "+name, contexts[name], Cluster{Name: name, allowUncheckedTenants: true}.permissions(true))
	}
	return cmp.Or(parallel.Each(needed.all, rollout.AtOnce, func(p *proof) error {
		if err := require(ctx, p.client, p.permissions); err != nil {
			return fmt.Errorf("%s: %w", p.where, err)
		}
		return nil
	})...)
}

// addClusters connects as a rollout does. hub is the current context, and proxy is "" if contexts are used.
func (c *Credential) addClusters(ctx context.Context, needed *proofs, hub, proxy string, clusters []Cluster) error {
	var names []string
	for _, cluster := range clusters {
		names = append(names, cluster.Name)
	}
	override := rollout.Override{Hub: c.CI}
	unreachable, err := override.Connect(ctx, kube.Kubeconfig{Text: c.text}, c.policy, proxy, names)
	if err != nil {
		return err
	}
	for _, cluster := range clusters {
		if slices.Contains(unreachable, cluster.Name) {
			cluster.allowUncheckedTenants = true // They cannot be seen.
		}
		needed.add("the hub, which is the current context "+hub, c.CI, cluster.permissions(false))
		name, onHosting := cluster.Name, cluster.permissions(true)
		switch hosting := override.Hosting[name]; {
		case hosting != nil && proxy != "":
			needed.add(name+", through the cluster proxy "+proxy, hosting, onHosting)
		case hosting != nil:
			needed.add("the context "+name, hosting, onHosting)
		case !slices.Contains(unreachable, name): // It is the hub itself.
			needed.add("the context "+hub, c.CI, onHosting)
		case !cluster.allowUnverified:
			return fmt.Errorf("it has no context named %s, so a rollout there could not be verified: add one", name)
		}
	}
	return nil
}
