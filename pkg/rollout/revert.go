package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/nightshift/nightshift/pkg/kube"
)

// A revertFunc changes one cluster's override on the hub, and returns what the cluster must then come to run.
type revertFunc func(c *Cluster, current hubState) (*goal, error)

// clustersToRevert is Clusters, with the shorter settling time.
func (o Override) clustersToRevert(names []string) (Clusters, error) {
	o.Settle = cmp.Or(o.Settle, DefaultSettleBack)
	return o.Clusters(names...)
}

func (c *Cluster) revert(ctx context.Context, change revertFunc) error {
	return kube.RetryOnConflict(func() error {
		current, err := c.readHub(ctx)
		if err != nil {
			return err
		}
		g, err := change(c, current)
		if err == nil {
			c.goal, c.result.State = g, Requested
		}
		return err
	})
}

// verifyReverts waits for those that have been changed on the hub.
func (all Clusters) verifyReverts(ctx context.Context) []error {
	return all.inState(Requested).each(func(c *Cluster) error {
		_, err := c.checkAgent(ctx)
		switch {
		case err == nil || c.config.DryRun:
			return c.verifyRevert(ctx)
		case errors.Is(err, errNoAddon):
			return skip("its override is restored, but it has left the hub, so nothing will install that")
		}
		return fmt.Errorf("the override is restored, but %w", err)
	})
}

// verifyRevert is run for an undo or a clear. A rollout that has followed it is no failure.
func (c *Cluster) verifyRevert(ctx context.Context) error {
	err := c.await(ctx)
	if !errors.Is(err, ErrOverwritten) {
		return err
	}
	current, readErr := c.readHub(ctx)
	if readErr == nil && current.hasLastRollout() && !sameImage(current.record.Image, c.goal.backedOut) {
		return skip("it was restored, and has since been given " + current.record.Image)
	}
	return err
}
