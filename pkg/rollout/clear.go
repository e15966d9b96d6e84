package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/utils/ptr"

	"github.com/nightshift/nightshift/pkg/internal/parallel"
)

// Clear removes the override from each cluster, however many rollouts it has had, so that MCE's own image returns. It
// bars no digest.
type Clear struct {
	Override Override
	// Force also removes an override that someone else has set.
	Force bool
}

// Run changes every cluster on the hub at once, and then verifies each.
func (o Clear) Run(ctx context.Context, names ...string) ([]Result, error) {
	clusters, err := o.Override.clustersToRevert(names)
	if err != nil {
		return nil, err
	}
	err = o.clear(ctx, clusters)
	return clusters.results(), err
}

// RunWaves verifies each wave before it changes the next, since MCE's image may not start either. It does not soak. A
// rollout that is under way is stopped.
func (o Clear) RunWaves(ctx context.Context, waves ...Wave) ([]Result, error) {
	var all Clusters
	members := make([]Clusters, len(waves))
	for i, wave := range waves {
		var err error
		if members[i], err = o.Override.clustersToRevert(wave.Clusters); err != nil {
			return nil, err
		}
		for _, c := range members[i] {
			c.result.Wave = wave.Name
		}
		all = append(all, members[i]...)
	}
	if !o.Override.DryRun && len(all) > 0 {
		defer seizeLease(ctx, o.Override.Hub)()
	}
	for i, wave := range waves {
		err := o.clear(ctx, members[i])
		if errors.Is(err, ErrOverwritten) { // The rollout has made its last write.
			err = o.clear(ctx, members[i])
		}
		if err == nil && i < len(waves)-1 {
			err = Unverified(members[i].results())
		}
		if err != nil {
			return all.results(), fmt.Errorf("wave %s: %w; no later wave was cleared: to clear clusters at once, "+
				"name them with --cluster", wave.Name, err)
		}
	}
	err := o.clear(ctx, all.overriddenAgain(ctx))
	return all.results(), err
}

// overriddenAgain returns those that a rollout has written to since they were cleared, before it noticed.
func (all Clusters) overriddenAgain(ctx context.Context) Clusters {
	overridden, _ := all.matching(func(c *Cluster) (bool, error) {
		current, err := c.readHub(ctx)
		return current.value != nil && !c.config.DryRun, err
	})
	return overridden
}

func (o Clear) clear(ctx context.Context, clusters Clusters) error {
	failures := clusters.each(func(c *Cluster) error {
		c.verification = verification{}
		return c.revert(ctx, func(c *Cluster, current hubState) (*goal, error) {
			removed := ptr.Deref(current.value, cmp.Or(current.record.Image, "an override"))
			return &goal{backedOut: removed}, o.onHub(ctx, c, current)
		})
	})
	return parallel.Summary(append(failures, clusters.verifyReverts(ctx)...))
}

// onHub leaves the record of a rollout that was undone and had no override before it, which any release can read.
func (o Clear) onHub(ctx context.Context, c *Cluster, current hubState) error {
	r, last := current.record, current.progress
	ours := current.hasLastRollout() || current.hasLastUndo()
	if current.value != nil && !ours && !o.Force {
		return fmt.Errorf("the override %s %w", *current.value, ErrNotOurs)
	}
	if err := c.checkName(ctx, current); err != nil {
		return err
	}
	if current.replacedNodes() {
		c.warnThatNodesGoBack(current)
	}
	if last.OurFlag || (r.AddedFlag && !r.Undone) {
		if err := c.removeCPOFlag(ctx, r); err != nil {
			c.warn("the install flag %s stays, so remove it by hand: %v", cpoFlag, err)
		}
	}
	if current.value == nil {
		return nil
	}
	cleared := record{
		Format: recordFormat, Image: *current.value, Undone: true,
		PreviousNightly: r.currentNightly(), BackedOut: r.BackedOut,
	}
	next := newProgress(nil)
	next.Wave, next.FoundBy = last.Wave, last.FoundBy
	annotations := notes{recordAnnotation: cleared, progressAnnotation: next, tenantsAnnotation: nil}
	return c.change(ctx, current.setting, nil, annotations)
}
