package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/nightshift/nightshift/pkg/internal/logs"
	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/internal/required"
)

// Cluster is one managed cluster in one rollout. Its three verbs are Request, Verify and Status. Different Clusters may
// be used at the same time.
type Cluster struct {
	visit *visit
	// order is shared by the clusters of a rollout.
	order *nightlyOrder
	// check is nil until something has been requested.
	check *verification
}

// Clusters are those of one rollout, in order.
type Clusters []*Cluster

// Clusters returns the named clusters. It makes no request.
func (o Override) Clusters(names ...string) (Clusters, error) {
	if err := (required.Fields{"Hub": o.Hub != nil}).Check("rollout.Override"); err != nil {
		return nil, err
	}
	o.Log = logs.OrDiscard(o.Log)
	o.Timeout = cmp.Or(o.Timeout, 15*time.Minute)
	if o.DryRun {
		o.Hub = o.Hub.DryRun()
	}
	var clusters Clusters
	order := &nightlyOrder{Turn: parallel.NewTurn(), olderThan: map[string]bool{}}
	for _, name := range names {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return nil, fmt.Errorf("%q is not the name of a managed cluster", name)
		}
		clusters = append(clusters, &Cluster{order: order, visit: &visit{
			Override: o, cluster: name, hosting: o.Hosting[name], agentNamespace: defaultAgentNamespace,
			result: Result{Cluster: name, State: Untouched},
		}})
	}
	return clusters, nil
}

// Result says how far the cluster has come.
func (c *Cluster) Result() Result { return c.visit.result }

// Results returns each cluster's Result.
func (all Clusters) Results() []Result {
	results := make([]Result, len(all))
	for i, cluster := range all {
		results[i] = cluster.Result()
	}
	return results
}

// each goes on after a failure.
func (all Clusters) each(do func(*Cluster) error) []error {
	if len(all) == 0 {
		return nil
	}
	return parallel.Each(all, all[0].visit.Parallel, func(c *Cluster) error { return c.conclude(do(c)) })
}

// conclude puts the outcome of a step in the result. A skip is no error.
func (c *Cluster) conclude(err error) error {
	v := c.visit
	if reason, skipped := errors.AsType[skip](err); skipped {
		v.result.State, v.result.Image = Skipped, ""
		c.check = nil
		v.warn("%s", reason)
		return nil
	}
	if err == nil {
		return nil
	}
	v.result.State = Failed
	return fmt.Errorf("cluster %s: %w", v.cluster, err)
}

// Request has the hub ask the cluster to run image, unless its agent would ignore that. It first notes how the tenants
// are. wave is the name of the cluster's wave, or "". With one, the tenants are watched until EndSoak.
func (c *Cluster) Request(ctx context.Context, image Image, wave string) (err error) {
	c.visit.result.Wave = wave
	c.check, err = c.visit.request(ctx, request{image: image, wave: wave, order: c.order})
	return c.conclude(err)
}

// Verify waits until the cluster runs what was requested, and has done so for the settling time. A cluster that has
// been verified before, and still is, passes at once; so call it again to see that it stays so. If the image is at
// fault the error matches ErrBadImage, and if tenants are hurt it holds a *Harm.
func (c *Cluster) Verify(ctx context.Context) error {
	if c.check == nil {
		return nil
	}
	return c.conclude(c.check.verify(ctx))
}

// EndSoak records that the tenants need no more watching.
func (c *Cluster) EndSoak(ctx context.Context) error {
	if c.visit.progress.Soaked {
		return nil
	}
	return c.conclude(c.visit.updateProgress(ctx, func(_ *record, p *progress) { p.Soaked, p.Tenants = true, nil }))
}

// Blame records that the image is at fault on this cluster, so that a run which is stopped in the middle of undoing it
// can be finished. Status shows that.
func (c *Cluster) Blame(ctx context.Context) error {
	return c.visit.updateProgress(ctx, func(_ *record, p *progress) { p.Blamed = digestOf(p.Image) })
}

// CheckNodes returns a *Harm if a NodePool has begun to replace its nodes since the request, whichever run made that.
func (c *Cluster) CheckNodes(ctx context.Context) error {
	v := c.visit
	current, _, err := v.readOverride(ctx)
	if err == nil {
		v.progress, err = current.progress()
	}
	if err == nil {
		err = v.findHosting(ctx)
	}
	if err == nil {
		_, err = v.compareTenants(ctx)
	}
	return c.conclude(err)
}
