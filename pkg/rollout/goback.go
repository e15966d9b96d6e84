package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/nightshift/nightshift/pkg/kube"
)

// A wayBack changes one cluster's override on the hub, and returns what the cluster must then come to run.
type wayBack func(c *Cluster, current setting, r record) (*goal, error)

// wayBackTo is Clusters, with the shorter settling time.
func (o Override) wayBackTo(names []string) (Clusters, error) {
	o.Settle = cmp.Or(o.Settle, DefaultSettleBack)
	return o.Clusters(names...)
}

func (c *Cluster) goBack(ctx context.Context, change wayBack) error {
	return kube.RetryOnConflict(func() error {
		current, r, err := c.readOverride(ctx)
		if err != nil {
			return err
		}
		g, err := change(c, current, r)
		if err == nil {
			c.goal, c.result.State = g, Requested
		}
		return err
	})
}

// verifyReturns waits for those that have been changed on the hub.
func (all Clusters) verifyReturns(ctx context.Context) []error {
	return all.having(Requested).each(func(c *Cluster) error {
		_, err := c.checkAgent(ctx)
		switch {
		case err == nil || c.way.DryRun:
			return c.verifyReturn(ctx)
		case errors.Is(err, errNoAddon):
			return skip("its override is restored, but it has left the hub, so nothing will install that")
		}
		return fmt.Errorf("the override is restored, but %w", err)
	})
}

// verifyReturn is run for an undo or a clear. A rollout that has followed it is no failure.
func (c *Cluster) verifyReturn(ctx context.Context) error {
	err := c.await(ctx)
	if !errors.Is(err, ErrOverwritten) {
		return err
	}
	current, r, readErr := c.readOverride(ctx)
	if readErr == nil && !r.Undone && current.is(&r.Image) && !sameImage(r.Image, c.goal.backedOut) {
		return skip("it was restored, and has since been given " + r.Image)
	}
	return err
}
