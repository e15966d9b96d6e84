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

var errOverwritten = errors.New("someone else changed the override")

// ErrBadImage matches a failure that is the image's fault, unlike an outage or an agent that is down.
var ErrBadImage = errors.New("the image is at fault")

type imageFault struct{ error }

func (f imageFault) Unwrap() error        { return f.error }
func (f imageFault) Is(target error) bool { return target == ErrBadImage }

// A cluster whose operator has had to be verified anew this often will not get through its soak.
const maxRelapses = 3

// A verification waits until a hosting cluster runs what the hub asks for.
type verification struct {
	*visit
	// override is what the hub must go on asking for, or nil for MCE's default image.
	override *string
	// image is what the operator must run. It is "" if that is the default image, and the default is not known.
	image string
	// backedOut is the image that an undo takes away, and "" in a rollout.
	backedOut string
	// oldJobs had ended before the agent could act on the change, so they say nothing of it.
	oldJobs map[k8stypes.UID]bool

	// Every check has passed since steadySince, with the operator's Deployment at steadyGeneration.
	steadySince      time.Time
	steadyGeneration int64
	// verifiedBefore is set while the cluster has been verified, and no look since has found anything wrong.
	verifiedBefore bool
	relapses       int
	// unwell is set if the last look found the image installed, and not working.
	unwell bool
	// sickSince is when each HostedCluster that is unhealthy was first seen so.
	sickSince map[string]time.Time
}

// prepare checks that the agent will act on a change, and notes the jobs that have ended already. Call it before the
// write, or soon after.
func (c *verification) prepare(ctx context.Context) error {
	if err := c.findHosting(ctx); err != nil {
		return err
	}
	if err := c.checkAgent(ctx); err != nil {
		return err
	}
	earlier, err := c.installJobs(ctx)
	if err != nil {
		return err
	}
	c.oldJobs = map[k8stypes.UID]bool{}
	for _, job := range earlier {
		c.oldJobs[job.UID] = hasEnded(job)
	}
	return nil
}

// verify is run for a rollout, with what a rollout records and advises.
func (c *verification) verify(ctx context.Context) error {
	first := c.result.State != Verified
	err := c.run(ctx)
	if errors.Is(err, ErrBadImage) {
		// Whether an undo is safe depends on the nodes.
		_, nodesErr := c.compareTenants(ctx)
		if _, hurt := errors.AsType[*Harm](nodesErr); hurt {
			err = nodesErr
		}
	}
	if _, hurt := errors.AsType[*Harm](err); hurt || errors.Is(err, errOverwritten) {
		return err
	}
	if err != nil && c.result.Wave != "" {
		return err
	}
	if err != nil {
		return fmt.Errorf("%w; the override stays: run again to go on waiting, or back out on the same hub with "+
			"nightshift rollout undo --cluster %s --image %s", err, c.cluster, digestOf(*c.override))
	}
	if c.result.State == Verified {
		if err := c.markVerified(ctx); err != nil {
			return err
		}
	}
	if first && !c.EnableCPOOverrides {
		c.warnOfInactiveCPOOverrides(ctx)
	}
	return nil
}

// markVerified records that the cluster ran the image. A later undo then goes back to it, even if the operator is
// unhealthy when the next rollout begins.
func (c *verification) markVerified(ctx context.Context) error {
	c.result.TenantsChecked, c.result.VerifiedSince = c.progress.TenantsChecked, c.progress.Verified
	if c.verifiedBefore && !c.progress.Verified.IsZero() {
		return nil
	}
	err := c.updateProgress(ctx, func(r *record, p *progress) {
		r.Verified = true
		p.Verified, p.WasDegraded = cmp.Or(p.Verified, now()), false
		if c.result.Wave == "" && p.Wave == "" {
			p.Tenants = nil
		}
	})
	c.verifiedBefore = err == nil
	// Only a soak cannot do without the record.
	if err == nil || c.result.Wave != "" {
		return err
	}
	if !errors.Is(err, errOverwritten) {
		c.warn("the record does not say that the rollout was verified: %v", err)
	}
	return nil
}

// run waits, if there is a hosting cluster to look at, and sets the result's State.
func (c *verification) run(ctx context.Context) error {
	switch {
	case c.DryRun:
		c.result.State = Planned
		return nil
	case c.hosting == nil:
		c.result.State = Requested
		return c.checkOverride(ctx)
	case c.override != nil:
		c.image = *c.override
	default:
		c.image, _ = c.defaultImage(ctx)
		if c.image == "" {
			c.warn("MCE's default image is unknown, so any other than %s is taken for it", c.backedOut)
		}
	}
	pace := poll.Pace{Every: c.Poll, Due: func() time.Time { return c.steadySince.Add(c.Settle) }}
	err := pace.Await(ctx, c.Log, c.Timeout, c.look)
	timedOut := errors.Is(err, poll.ErrTimeout) && !errors.Is(err, network.ErrUnavailable)
	if timedOut && c.unwell && c.checkAgent(ctx) == nil {
		err = imageFault{err}
	}
	if err != nil {
		return err
	}
	c.result.State = Verified
	c.Log.Infof("%s: the operator runs %s", c.cluster, operatorContainer(c.operator).Image)
	return nil
}

// checkOverride returns errOverwritten if the hub asks for something else.
func (c *verification) checkOverride(ctx context.Context) error {
	current, _, err := c.readOverride(ctx)
	if err != nil {
		return err
	}
	if !current.is(c.override) {
		return fmt.Errorf("%w from %s to %s",
			errOverwritten, describeOverride(c.override), describeOverride(current.value))
	}
	return nil
}

// look returns nothing to wait for once every check has passed for the time of Settle, without a break.
func (c *verification) look(ctx context.Context) (waitingFor string, err error) {
	wasUnwell := c.unwell
	waitingFor, err = c.lookAtAll(ctx)
	if err != nil {
		c.unwell = wasUnwell // The timeout can cut a look short, and the one before it then counts.
	}
	if err == nil && waitingFor != "" {
		err = c.relapse(ctx, waitingFor)
	}
	if err != nil || waitingFor != "" {
		c.steadySince = time.Time{}
		return c.cluster + ": " + waitingFor, err
	}
	now := time.Now()
	if c.steadySince.IsZero() || c.steadyGeneration != c.operator.Generation {
		c.steadySince = now
		c.steadyGeneration = c.operator.Generation
	}
	if !c.verifiedBefore && now.Sub(c.steadySince) < c.Settle {
		return fmt.Sprintf("%s: the operator to stay rolled out for %s", c.cluster, c.Settle), nil
	}
	if waitingFor, err = c.lookAtTenants(ctx); waitingFor != "" {
		return c.cluster + ": " + waitingFor, err
	}
	return "", err
}

// relapse takes back the time from which the soak counts, if the cluster had been verified.
func (c *verification) relapse(ctx context.Context, waitingFor string) error {
	if !c.verifiedBefore {
		return nil
	}
	err := c.updateProgress(ctx, func(_ *record, p *progress) { p.Verified = time.Time{} })
	if err != nil {
		return err
	}
	c.verifiedBefore = false
	c.relapses++
	if c.relapses < maxRelapses {
		return nil
	}
	err = fmt.Errorf("it was verified %d times and did not stay so; the last wait was for %s", c.relapses, waitingFor)
	if c.unwell {
		return imageFault{err}
	}
	return err
}

func (c *verification) lookAtAll(ctx context.Context) (waitingFor string, err error) {
	if err := c.checkOverride(ctx); err != nil {
		return "", err
	}
	waitingFor, err = c.lookAtOperator(ctx)
	if err != nil || waitingFor != "" {
		return waitingFor, err
	}
	return c.lookAtAddon(ctx)
}
