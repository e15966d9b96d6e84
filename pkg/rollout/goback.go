package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/kube"
)

// A wayBack changes one cluster's override on the hub, and returns what the cluster must then come to run.
type wayBack func(c *Cluster, current setting, r record) (*goal, error)

// goBack takes an override back on every cluster, and only then waits for any.
func (all Clusters) goBack(ctx context.Context, change wayBack) error {
	onHub := func(c *Cluster) error {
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
	hasGoal := func(c *Cluster) bool { return c.goal != nil }
	// The first goes alone: a rollout that is under way looks at it after each write, and so cannot slip past.
	first := min(len(all), 1)
	failures := slices.Concat(all[:first].each(onHub), all[first:].each(onHub))
	// The jobs that have ended are noted before any wait, or a later cluster's new job would be among them.
	failures = append(failures, all.where(hasGoal).each(func(c *Cluster) error {
		if _, err := c.prepare(ctx, c.goal); err != nil && !c.way.DryRun {
			c.goal = nil
			return fmt.Errorf("the override is restored, but %w", err)
		}
		return nil
	})...)
	failures = append(failures, all.where(hasGoal).each(func(c *Cluster) error { return c.verifyReturn(ctx) })...)
	return parallel.Summary(failures)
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
