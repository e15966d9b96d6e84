package rollout

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/utils/ptr"
)

// Clear removes the override from each cluster, however many rollouts it has had, so that MCE's own image returns. It
// bars no digest.
type Clear struct {
	Override Override
	// Force also removes an override that someone else has set.
	Force bool
}

// Run changes every cluster on the hub, and then verifies each.
func (o Clear) Run(ctx context.Context, names ...string) ([]Result, error) {
	clusters, err := o.Override.Clusters(names...)
	if err != nil {
		return nil, err
	}
	err = clusters.goBack(ctx, func(c *Cluster, current setting, r record) (*goal, error) {
		return &goal{backedOut: ptr.Deref(current.value, cmp.Or(r.Image, "an override"))}, o.onHub(ctx, c, current, r)
	})
	return clusters.Results(), err
}

// onHub leaves the record of a rollout that was undone and had no override before it, which any release can read.
func (o Clear) onHub(ctx context.Context, c *Cluster, current setting, r record) error {
	last, _ := current.progress() // One that cannot be read must not hold this up.
	ours := (!r.Undone && current.is(&r.Image)) || (r.Undone && current.is(r.Previous))
	if current.value != nil && !ours && !o.Force {
		return fmt.Errorf("the override %s %w", *current.value, ErrNotOurs)
	}
	if err := c.checkName(ctx, current); err != nil {
		return err
	}
	c.warnIfNodesGoBack(current)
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
	return c.change(ctx, current, nil, notes{recordAnnotation: cleared, progressAnnotation: newProgress(nil)})
}
