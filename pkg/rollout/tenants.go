package rollout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/internal/words"
)

// tenants is the note of how a cluster's tenants were before a change. Each is under namespace/name.
type tenants struct {
	HostedClusters map[string]notedTenant `json:"hostedClusters,omitempty"`
	NodePools      map[string]notedTenant `json:"nodePools,omitempty"`
}

type notedTenant struct {
	Edition string `json:"edition"`
	// Well is set for a HostedCluster that was healthy, and for a NodePool that was at rest.
	Well bool `json:"well,omitempty"`
	// Config is a NodePool's two hashes of its nodes' configuration.
	Config string `json:"config,omitempty"`
}

// listTenants finds none on a cluster that does not have their kinds yet.
func (c *Cluster) listTenants(ctx context.Context) (hosted, pools []tenant, err error) {
	hosted, err = hostedClusters.List(ctx, c.hosting, "", "")
	if err == nil {
		pools, err = nodePools.List(ctx, c.hosting, "", "")
	}
	if apierrors.IsNotFound(err) {
		err = nil
	}
	return hosted, pools, err
}

// noteTenants returns nil if they may not be listed. What an earlier note says of a tenant stays until its owner edits
// it: the rollout that wrote that note did not watch to the end, and may have done harm that has not been seen.
func (c *Cluster) noteTenants(ctx context.Context, earlier *tenants) (*tenants, error) {
	if c.hosting == nil {
		return nil, nil
	}
	hosted, pools, err := c.listTenants(ctx)
	if err != nil {
		return nil, c.warnUnlessOutage("the tenants were not checked", err)
	}
	earlier = cmp.Or(earlier, &tenants{})
	note := &tenants{HostedClusters: map[string]notedTenant{}, NodePools: map[string]notedTenant{}}
	for _, t := range hosted {
		well := len(t.Status.Conditions) > 0 && t.sickness() == "" && !t.isPaused()
		note.HostedClusters[t.key()] = earlier.HostedClusters[t.key()].or(notedTenant{Edition: t.edition(), Well: well})
	}
	for _, t := range pools {
		condition, pending := t.updating()
		present := notedTenant{Edition: t.edition(), Well: condition == "" && !pending, Config: t.config()}
		owner := t.Metadata.Namespace + "/" + t.Spec.ClusterName
		if earlier.HostedClusters[owner].Edition == note.HostedClusters[owner].Edition {
			present = earlier.NodePools[t.key()].or(present)
		}
		note.NodePools[t.key()] = present
	}
	return note, nil
}

// or returns present, unless n saw the same edition in a good state.
func (n notedTenant) or(present notedTenant) notedTenant {
	if n.Well && n.Edition == present.Edition {
		return n
	}
	return present
}

// compareTenants returns the conditions of the HostedClusters that were healthy and are not, by name. It also finds
// the NodePools that are replacing their nodes with no edit by their owner.
func (c *Cluster) compareTenants(ctx context.Context) (sick map[string]string, nodes finding, err error) {
	note := c.progress.Tenants
	if note == nil || c.hosting == nil {
		return nil, nodes, nil
	}
	hosted, pools, err := c.listTenants(ctx)
	if err != nil {
		return nil, nodes, fmt.Errorf("listing the tenants: %w", err)
	}
	sick = map[string]string{}
	editions := map[string]string{}
	for _, t := range hosted {
		editions[t.key()] = t.edition()
		was := note.HostedClusters[t.key()]
		if was.Well && was.Edition == t.edition() && t.Metadata.Deleted == nil && !t.isPaused() && t.sickness() != "" {
			sick[t.key()] = t.sickness()
		}
	}
	var replacing []string
	for _, t := range pools {
		// An edit of the HostedCluster, such as a new pull secret, replaces nodes too.
		was, owner := note.NodePools[t.key()], t.Metadata.Namespace+"/"+t.Spec.ClusterName
		if !was.Well || was.Edition != t.edition() || note.HostedClusters[owner].Edition != editions[owner] {
			continue
		}
		condition, _ := t.updating()
		if condition != "" || (was.Config != "" && was.Config != t.config()) {
			replacing = append(replacing, fmt.Sprintf("NodePool %s is replacing its nodes (%s)",
				t.key(), cmp.Or(condition, "their configuration has changed")))
		}
	}
	if replacing != nil {
		nodes = finding{nodesReplaced, words.List(replacing)}
	}
	return sick, nodes, nil
}

// checkNodes records and returns a *Harm if a NodePool has begun to replace its nodes since the note.
func (c *Cluster) checkNodes(ctx context.Context) error {
	_, nodes, err := c.compareTenants(ctx)
	if nodes.evidence == nodesReplaced {
		return c.recordHarm(ctx, nodes)
	}
	return err
}

// lookAtTenants takes a HostedCluster for hurt once it has been unhealthy for the settling time.
func (c *Cluster) lookAtTenants(ctx context.Context) (sight, error) {
	sick, nodes, err := c.compareTenants(ctx)
	if err != nil || nodes.evidence == nodesReplaced {
		return sight{finding: nodes}, err
	}
	worst, since := finding{evidence: tenantsWell}, map[string]time.Time{}
	var hurt []string
	for _, name := range slices.Sorted(maps.Keys(sick)) {
		since[name] = cmp.Or(c.sickSince[name], time.Now())
		worst = found(tenantUnwell, "HostedCluster %s, which has %s", name, sick[name])
		if time.Since(since[name]) >= c.way.Settle {
			hurt = append(hurt, fmt.Sprintf("HostedCluster %s was healthy, and now has %s", name, sick[name]))
		}
	}
	c.sickSince = since
	if hurt != nil {
		worst = finding{tenantHurt, words.List(hurt)}
	}
	return sight{finding: worst}, nil
}
