package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	k8stypes "k8s.io/apimachinery/pkg/types"

	"github.com/nightshift/nightshift/pkg/internal/poll"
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
	// oldJobs had ended before the agent could act on the change, so they say nothing of it.
	oldJobs map[k8stypes.UID]bool
}

// prepare checks that the agent will act on a change, and notes the jobs that have ended already. Call it before the
// write, or soon after.
func (c *Cluster) prepare(ctx context.Context, g *goal) (agentView, error) {
	if err := c.findHosting(ctx); err != nil {
		return agentView{}, err
	}
	view, err := c.checkAgent(ctx)
	if err != nil {
		return view, err
	}
	earlier, err := c.installJobs(ctx)
	g.oldJobs = map[k8stypes.UID]bool{}
	for _, job := range earlier {
		g.oldJobs[job.UID] = hasEnded(job)
	}
	return view, err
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
	err := c.await(ctx)
	if errors.Is(err, ErrBadImage) {
		// Whether an undo is safe depends on the nodes.
		if harm, hurt := errors.AsType[*Harm](c.checkNodes(ctx)); hurt {
			return harm
		}
	}
	if err == nil && first && !c.goal.needsCPOOverrides {
		c.warnOfInactiveCPOOverrides(ctx)
	}
	if err == nil && c.result.State == Verified {
		return c.markVerified(ctx)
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
		p.Verified, p.WasDegraded = cmp.Or(p.Verified, now()), false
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
	case c.way.DryRun:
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
	pace := poll.Pace{Every: c.way.Poll, Due: func() time.Time { return c.standing.steadySince.Add(c.way.Settle) }}
	err := pace.Await(ctx, c.way.Log, c.way.Timeout, c.step)
	if errors.Is(err, poll.ErrTimeout) && !errors.Is(err, network.ErrUnavailable) {
		c.standing = c.standing.next(sight{timedOut: true}, c.way.Settle)
		// An agent that has gone down meanwhile explains the wait better than the image does.
		if c.standing.phase == blamed {
			if _, agentErr := c.checkAgent(ctx); agentErr == nil {
				return imageFault{err}
			}
		}
	}
	if err != nil {
		return err
	}
	c.result.State = Verified
	c.way.Log.Infof("%s: the operator runs %s", c.name, cmp.Or(c.goal.image, ownImage))
	return nil
}

// step takes one look, and returns what to wait for. That is "" once the cluster is verified.
func (c *Cluster) step(ctx context.Context) (waitingFor string, err error) {
	err = c.see(ctx, c.lookAtInstall)
	if err == nil && c.standing.phase == settled {
		err = c.see(ctx, c.lookAtTenants)
	}
	switch {
	case err != nil || c.standing.phase == verified:
		return "", err
	case c.standing.phase == stopped || c.standing.phase == blamed:
		return "", c.failure(ctx)
	}
	return c.name + ": " + c.standing.last.text, nil
}

// see moves the cluster on by what a look finds. After a relapse, its soak must begin again.
func (c *Cluster) see(ctx context.Context, look func(context.Context) (sight, error)) error {
	seen, err := look(ctx)
	if err != nil {
		if ctx.Err() == nil { // If the timeout has cut the look short, the one before it counts.
			c.standing = c.standing.next(sight{finding: finding{evidence: outage}}, c.way.Settle)
		}
		return err
	}
	seen.at = time.Now()
	next := c.standing.next(seen, c.way.Settle)
	if c.standing.wasVerified && !next.wasVerified {
		if err := c.updateProgress(ctx, func(_ *record, p *progress) { p.Verified = time.Time{} }); err != nil {
			return err
		}
	}
	c.standing = next
	return nil
}

// failure is the error of a cluster that is stopped or blamed.
func (c *Cluster) failure(ctx context.Context) error {
	cause := c.standing.last
	if rules[cause.evidence].ofTenants {
		return c.recordHarm(ctx, cause)
	}
	if c.standing.phase == blamed {
		return imageFault{errors.New(cause.text)}
	}
	return errors.New(cause.text)
}

// checkOverride returns ErrOverwritten if the hub asks for something else.
func (c *Cluster) checkOverride(ctx context.Context) error {
	current, _, err := c.readOverride(ctx)
	if err == nil && !current.is(c.goal.override) {
		return fmt.Errorf("%w from %s to %s", ErrOverwritten, describeOverride(c.goal.override), describeOverride(current.value))
	}
	return err
}
