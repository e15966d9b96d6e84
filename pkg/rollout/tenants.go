package rollout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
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
func (v *visit) listTenants(ctx context.Context) (hosted, pools []tenant, err error) {
	hosted, err = hostedClusters.List(ctx, v.hosting, "", "")
	if err == nil {
		pools, err = nodePools.List(ctx, v.hosting, "", "")
	}
	if apierrors.IsNotFound(err) {
		err = nil
	}
	return hosted, pools, err
}

// noteTenants returns nil if they may not be listed. What an earlier note says of a tenant stays until its owner edits
// it: the rollout that wrote that note did not watch to the end, and may have done harm that has not been seen.
func (v *visit) noteTenants(ctx context.Context, earlier *tenants) (*tenants, error) {
	if v.hosting == nil {
		return nil, nil
	}
	hosted, pools, err := v.listTenants(ctx)
	if err != nil {
		return nil, v.warnUnlessOutage("the tenants were not checked", err)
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

// compareTenants returns the conditions of the HostedClusters that were healthy and are not, by name. If a NodePool is
// replacing its nodes with no edit by its owner, it records that and returns the *Harm.
func (v *visit) compareTenants(ctx context.Context) (sick map[string]string, err error) {
	note := v.progress.Tenants
	if note == nil || v.hosting == nil {
		return nil, nil
	}
	hosted, pools, err := v.listTenants(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the tenants: %w", err)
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
		return nil, v.recordHarm(ctx, replacing, true)
	}
	return sick, nil
}

// lookAtTenants waits while a HostedCluster is unhealthy, and finds harm once one has been for the settling time.
func (c *verification) lookAtTenants(ctx context.Context) (waitingFor string, err error) {
	sick, err := c.compareTenants(ctx)
	if err != nil {
		return "", err
	}
	since := map[string]time.Time{}
	var hurt []string
	for _, name := range slices.Sorted(maps.Keys(sick)) {
		since[name] = cmp.Or(c.sickSince[name], time.Now())
		waitingFor = fmt.Sprintf("HostedCluster %s, which has %s", name, sick[name])
		if time.Since(since[name]) >= c.Settle {
			hurt = append(hurt, fmt.Sprintf("HostedCluster %s was healthy, and now has %s", name, sick[name]))
		}
	}
	c.sickSince = since
	if hurt != nil {
		return "", c.recordHarm(ctx, hurt, false)
	}
	return waitingFor, nil
}
