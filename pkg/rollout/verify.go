package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/poll"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/network"
)

// A goal is what a hosting cluster must come to run.
type goal struct {
	// override is what the hub must go on asking for, or nil for MCE's default image.
	override *string
	// image is what the operator must run. It is "" if that is the default image, and the default is not known.
	image string
	// backedOut is the image that is being taken away, and "" in a rollout.
	backedOut string
	// needsCPOOverrides is set if the operator must also have been installed with that flag.
	needsCPOOverrides bool
	// needsJobs is set if the install jobs must be seen. An undo or a clear can do without them.
	needsJobs bool
}

// Verify waits until the cluster runs what was requested, and has done so for the settling time. A cluster that has
// been verified before, and still is, passes at once; so call it again to see that it stays so. If the image is at
// fault the error matches ErrBadImage, and if tenants are hurt it holds a *Harm.
func (c *Cluster) Verify(ctx context.Context) error {
	if c.goal == nil {
		return nil
	}
	return c.conclude(c.verify(ctx))
}

func (c *Cluster) verify(ctx context.Context) error {
	first := c.result.State != Verified
	err := c.unlessNodesAreReplaced(ctx, c.await(ctx))
	if err == nil && first && !c.goal.needsCPOOverrides {
		c.warnOfInactiveCPOOverrides(ctx)
	}
	if err == nil && c.result.State == Verified {
		return c.markVerified(ctx)
	}
	return err
}

// checkOnce is one look at a cluster that has been verified. It fails where a wait would have by now, but never waits.
func (c *Cluster) checkOnce(ctx context.Context) error {
	waitingFor, err := c.step(ctx)
	if err == nil && waitingFor == "" {
		err = c.markVerified(ctx)
	}
	isOutage := errors.Is(err, network.ErrUnavailable) && !c.verification.hasFailed() && ctx.Err() == nil
	overdue := !c.verification.heldSince.IsZero() && time.Since(c.verification.heldSince) >= c.timeLimit()
	switch {
	case err == nil && overdue:
		err = c.timeOut(ctx, fmt.Errorf("%w after %s, still waiting for %s", poll.ErrTimeout, c.timeLimit(), waitingFor))
	case isOutage && !overdue:
		return nil
	}
	return c.unlessNodesAreReplaced(ctx, err)
}

// timeLimit is the timeout. An operator that is well by then gets to settle, and its tenants get their own timeout.
func (c *Cluster) timeLimit() time.Duration {
	if c.verification.phase >= settling {
		return 2*c.config.Timeout + max(c.config.Settle, 0)
	}
	return c.config.Timeout
}

// unlessNodesAreReplaced returns err, or more serious harm: whether a bad image may be undone depends on the nodes.
func (c *Cluster) unlessNodesAreReplaced(ctx context.Context, err error) error {
	if errors.Is(err, ErrBadImage) {
		if harm, hurt := errors.AsType[*Harm](c.checkNodes(ctx)); hurt {
			return harm
		}
	}
	return err
}

// markVerified records that the cluster ran the image. A later undo then goes back to it, even if the operator is
// unhealthy when the next rollout begins.
func (c *Cluster) markVerified(ctx context.Context) error {
	c.result.TenantsChecked, c.result.VerifiedSince = c.progress.TenantsChecked, c.progress.Verified
	if !c.progress.Verified.IsZero() {
		return nil
	}
	err := c.updateProgress(ctx, func(r *record, p *progress) {
		r.Verified = true
		p.Verified = cmp.Or(p.Verified, now())
	})
	if err != nil {
		return unrecorded{err}
	}
	return nil
}

// unrecorded says that the cluster runs the image, and that the hub could not be told.
type unrecorded struct{ error }

func (u unrecorded) Unwrap() error { return u.error }

// await waits until the cluster has reached its goal, if it can be looked at, and sets the result's State.
func (c *Cluster) await(ctx context.Context) error {
	switch {
	case c.config.DryRun:
		c.result.State = Planned
		return nil
	case c.hosting == nil:
		c.result.State = Requested
		return c.checkOverride(ctx)
	case c.goal.override != nil:
		c.goal.image = *c.goal.override
	default:
		if c.goal.image, _ = c.defaultImage(ctx); c.goal.image == "" {
			c.warn("MCE's default image is unknown, so any other than %s is taken for it", c.goal.backedOut)
		}
	}
	settledAt := func() time.Time { return c.verification.steadySince.Add(c.config.Settle) }
	pace := poll.Pace{Every: c.config.Poll, Due: settledAt}
	err := pace.Await(ctx, c.config.Log, c.config.Timeout, c.step)
	if more := c.timeLimit() - c.config.Timeout; more > 0 && errors.Is(err, poll.ErrTimeout) {
		err = pace.Await(ctx, c.config.Log, more, c.step)
	}
	if errors.Is(err, poll.ErrTimeout) && !errors.Is(err, network.ErrUnavailable) {
		return c.timeOut(ctx, err)
	}
	if err != nil {
		return err
	}
	c.result.State = Verified
	c.config.Log.Infof("%s: the operator runs %s", c.name, cmp.Or(c.goal.image, mceImage))
	return nil
}

// step takes one look, and returns what to wait for. That is "" once the cluster is verified.
func (c *Cluster) step(ctx context.Context) (waitingFor string, err error) {
	err = c.observe(ctx, c.lookAtInstall)
	if err == nil && c.verification.phase == settled {
		err = c.observe(ctx, c.lookAtTenants)
	}
	switch {
	case err != nil || c.verification.phase == verified:
		return "", err
	case c.verification.hasFailed():
		return "", c.failure(ctx, errors.New(c.verification.last.text))
	}
	return c.name + ": " + c.verification.last.text, nil
}

// observe moves the cluster on by what a look finds. After a relapse, its soak must begin again.
func (c *Cluster) observe(ctx context.Context, look func(context.Context) (observation, error)) error {
	seen, err := look(ctx)
	if err == nil && ctx.Err() != nil { // Some of what it would have found is missing.
		err = network.Unavailable(context.Cause(ctx))
	}
	if err != nil {
		if ctx.Err() == nil { // If the timeout has cut the look short, the one before it counts.
			unseen := observation{finding: finding{evidence: outage}, at: time.Now()}
			c.verification = c.verification.next(unseen, c.config.Settle)
		}
		return err
	}
	seen.at = time.Now()
	next := c.verification.next(seen, c.config.Settle)
	if c.verification.wasVerified && !next.wasVerified {
		err := c.updateProgress(ctx, func(_ *record, p *progress) { p.Verified, p.WatchedSeconds = time.Time{}, 0 })
		if err != nil {
			return err
		}
		c.watched = 0
	}
	c.verification = next
	return nil
}

// timeOut judges the cluster by what it was last seen to wait for.
func (c *Cluster) timeOut(ctx context.Context, timeout error) error {
	c.verification = c.verification.next(observation{timedOut: true}, c.config.Settle)
	return c.failure(ctx, timeout)
}

// failure gives cause the meaning that the cluster's phase has.
func (c *Cluster) failure(ctx context.Context, cause error) error {
	switch last := c.verification.last; {
	case rules[last.evidence].ofTenants:
		if last.effect() == holds {
			last.text = cause.Error()
		}
		return c.recordHarm(ctx, last, c.verification.phase != blamed && last.evidence != nodesReplaced)
	case c.verification.phase == blamed:
		return imageFault{cause}
	case c.verification.phase == givenUp:
		return network.Unavailable(cause)
	}
	return reason.NotWorking.About(c.name, cause)
}

// checkOverride returns ErrOverwritten if the hub asks for something else.
func (c *Cluster) checkOverride(ctx context.Context) error {
	current, err := c.readHub(ctx)
	if err == nil && !current.is(c.goal.override) {
		return fmt.Errorf("%w from %s to %s",
			ErrOverwritten, describeOverride(c.goal.override), describeOverride(current.value))
	}
	return err
}
