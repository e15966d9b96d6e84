package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8stypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/nightshift/nightshift/pkg/network"
)

var errOverwritten = errors.New("someone else changed the override")

// A verification waits until a hosting cluster runs what the hub asks for.
type verification struct {
	*visit
	// override is what the hub must go on saying, and image what that comes to: "" if the default is not known.
	override *string
	image    string
	// backedOut is set in an undo.
	backedOut string
	// oldJobs had ended before the agent could act on the change, so they say nothing of it.
	oldJobs map[k8stypes.UID]bool

	steadySince      time.Time
	steadyGeneration int64
}

// newVerification belongs before the write, or soon after: a job that has ended by then is not reported.
func (v *visit) newVerification(ctx context.Context, override *string) *verification {
	check := &verification{visit: v, override: override, oldJobs: map[k8stypes.UID]bool{}}
	earlier, _ := check.installJobs(ctx) // If they cannot be read, an old failure may be taken for a new one.
	for _, job := range earlier {
		check.oldJobs[job.UID] = hasEnded(job)
	}
	return check
}

func (c *verification) run(ctx context.Context) error {
	switch {
	case c.DryRun:
		c.result.State = Planned
		return nil
	case c.hosting == nil:
		c.result.State = Requested
		return c.readBack(ctx)
	case c.override != nil:
		c.image = *c.override
	default:
		c.image, _ = c.defaultImage(ctx)
		if c.image == "" {
			c.warn("MCE's default image is unknown, so any other than %s is taken for it", c.backedOut)
		}
	}
	if err := await(ctx, c.Log, c.Timeout, c.look); err != nil {
		return err
	}
	c.result.State = Verified
	c.Log.Infof("%s: the operator runs %s", c.cluster, operatorContainer(c.operator).Image)
	return nil
}

func (c *verification) readBack(ctx context.Context) error {
	current, _, err := c.readOverride(ctx)
	if err == nil && !current.is(c.override) {
		err = fmt.Errorf("%w from %s to %s", errOverwritten, describe(c.override), describe(current.value))
	}
	return err
}

func (c *verification) look(ctx context.Context) (waitingFor string, err error) {
	if err := c.readBack(ctx); err != nil {
		return "", err
	}
	waitingFor, err = c.lookAtOperator(ctx)
	if err == nil && waitingFor == "" {
		waitingFor, err = c.lookAtAddon(ctx)
	}
	if err != nil || waitingFor != "" {
		c.steadySince = time.Time{}
		return c.cluster + ": " + waitingFor, err
	}
	if c.steadySince.IsZero() || c.steadyGeneration != c.operator.Generation {
		c.steadySince, c.steadyGeneration = time.Now(), c.operator.Generation
	}
	if time.Since(c.steadySince) < c.Settle {
		return fmt.Sprintf("%s: the operator to stay rolled out for %s", c.cluster, c.Settle), nil
	}
	return "", nil
}

func (c *verification) lookAtOperator(ctx context.Context) (waitingFor string, err error) {
	operator, err := deployments.Get(ctx, c.hosting, operatorRef)
	if apierrors.IsNotFound(err) {
		operator = new(appsv1.Deployment)
	} else if err != nil {
		return "", fmt.Errorf("reading Deployment %s: %w", operatorRef, err)
	}
	c.operator = operator
	running, wanted := operatorContainer(operator).Image, c.image
	if wanted == "" && !sameImage(running, c.backedOut) {
		wanted = running
	}
	job, err := c.lookAtJobs(ctx, wanted)
	switch {
	case err != nil:
		return "", err
	case running == "" || !sameImage(running, wanted):
		actor := cmp.Or(job, "the agent, which looks every two minutes")
		return fmt.Sprintf("%s; %s is still running", actor, cmp.Or(running, "no operator")), nil
	case job != "":
		return job, nil
	case c.EnableCPOOverrides && c.backedOut == "" && !overridesActive(operator):
		return "the agent to install it with " + cpoFlag + ", which takes MCE 2.3 or later", nil
	}
	waitingFor = whyNotRolledOut(operator, wanted)
	if waitingFor == "" {
		return "", nil
	}
	for _, condition := range operator.Status.Conditions {
		if condition.Reason == "ProgressDeadlineExceeded" && operator.Status.ObservedGeneration >= operator.Generation {
			return "", fmt.Errorf("Deployment %s has passed its progress deadline: %s", operatorRef, condition.Message)
		}
	}
	return waitingFor, c.checkPulls(ctx, operatorRef.Namespace, "", wanted)
}

// whyNotRolledOut is "" if every replica runs image and is available.
func whyNotRolledOut(operator *appsv1.Deployment, image string) string {
	status, desired := operator.Status, ptr.Deref(operator.Spec.Replicas, 1)
	switch {
	case !sameImage(operatorContainer(operator).Image, image) || status.ObservedGeneration < operator.Generation:
		return "the Deployment to take the change up"
	case desired == 0:
		return "the Deployment, which is scaled to zero"
	case status.Replicas != desired || status.UpdatedReplicas != desired || status.AvailableReplicas != desired:
		return fmt.Sprintf("the Deployment: of %d replicas, %d are updated and %d available, with %d old ones left",
			desired, status.UpdatedReplicas, status.AvailableReplicas, status.Replicas-status.UpdatedReplicas)
	}
	return ""
}

// lookAtAddon can only hold success back: the condition names no image, and stays healthy while the old one runs.
func (c *verification) lookAtAddon(ctx context.Context) (waitingFor string, err error) {
	addon, err := c.readAddon(ctx)
	if err != nil {
		return "", c.tolerate("the addon's health is unknown", err)
	}
	const wanted = "the addon to report that HyperShift is deployed; it reports "
	degraded := meta.FindStatusCondition(addon.Status.Conditions, "Degraded")
	switch {
	case degraded == nil:
		return wanted + "nothing", nil
	case degraded.Status != metav1.ConditionFalse:
		return wanted + degraded.Reason, nil
	}
	return "", nil
}

// tolerate makes a warning of a refusal, since not every account may read everything. An outage stays an error, so that
// the wait goes on until the answer is known.
func (c *verification) tolerate(what string, err error) error {
	if errors.Is(err, network.ErrUnavailable) {
		return err
	}
	c.warn("%s: %v", what, err)
	return nil
}
