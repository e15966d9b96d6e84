package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8stypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/nightshift/nightshift/pkg/kube"
)

var (
	jobs = kube.Resource[batchv1.Job]{Group: "batch", Version: "v1", Resource: "jobs"}
	pods = kube.Resource[corev1.Pod]{Version: "v1", Resource: "pods"}

	errOverwritten = errors.New("someone else changed the override")
)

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
	for _, job := range check.installJobs(ctx) {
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
		if c.image, _ = c.defaultImage(ctx); c.image == "" {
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
	if waitingFor, err = c.lookAtOperator(ctx); err == nil && waitingFor == "" {
		waitingFor = c.lookAtAddon(ctx)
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
		return fmt.Sprintf("%s; %s is still running", cmp.Or(job, "the agent, which looks every two minutes"), cmp.Or(running, "no operator")), nil
	case job != "":
		return job, nil
	case c.EnableCPOOverrides && c.backedOut == "" && !overridesActive(operator):
		return "the agent to install it with " + cpoFlag + ", which takes MCE 2.3 or later", nil
	}
	if waitingFor = whyNotRolledOut(operator, wanted); waitingFor == "" {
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

func hasEnded(job batchv1.Job) bool { return job.Status.Succeeded+job.Status.Failed > 0 }

// installJobs are newest first.
func (c *verification) installJobs(ctx context.Context) []batchv1.Job {
	if c.hosting == nil {
		return nil
	}
	all, err := jobs.List(ctx, c.hosting, c.agentNamespace, "")
	if err != nil && ctx.Err() == nil {
		c.warn("the agent's install jobs are unknown: %v", err)
	}
	all = slices.DeleteFunc(all, func(job batchv1.Job) bool { return !strings.HasPrefix(job.Name, "hypershift-install-job-") })
	slices.SortFunc(all, func(a, b batchv1.Job) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	return all
}

// lookAtJobs goes by the newest job for the image, since the agent starts another if one is slow or fails.
func (c *verification) lookAtJobs(ctx context.Context, image string) (waitingFor string, err error) {
	all := c.installJobs(ctx)
	for _, job := range all {
		// A job for another image would replace the operator after it was verified, unless that job can never start.
		other := containerOf(job.Spec.Template.Spec, overrideKey).Image
		if !hasEnded(job) && !sameImage(other, image) && c.checkPulls(ctx, job.Namespace, "job-name="+job.Name, other) == nil {
			return fmt.Sprintf("the install job %s, which is for %s, to end", job.Name, other), nil
		}
	}
	for _, job := range all {
		switch {
		case c.oldJobs[job.UID] || !sameImage(containerOf(job.Spec.Template.Spec, overrideKey).Image, image):
		case job.Status.Succeeded > 0:
			return "", nil
		case job.Status.Failed > 0:
			return "", fmt.Errorf("the install job failed: see oc logs -n %s job/%s on the hosting cluster", job.Namespace, job.Name)
		default:
			return "the install job " + job.Name, c.checkPulls(ctx, job.Namespace, "job-name="+job.Name, image)
		}
	}
	return "", nil
}

func (c *verification) checkPulls(ctx context.Context, namespace, selector, image string) error {
	found, _ := pods.List(ctx, c.hosting, namespace, selector) // Without them a failure only takes longer to show.
	for _, pod := range found {
		for _, status := range pod.Status.ContainerStatuses {
			waiting := ptr.Deref(status.State.Waiting, corev1.ContainerStateWaiting{})
			// ErrImagePull alone is a first try.
			stuck := waiting.Reason == "ImagePullBackOff" || waiting.Reason == "InvalidImageName"
			if stuck && pod.DeletionTimestamp == nil && sameImage(containerOf(pod.Spec, status.Name).Image, image) {
				return fmt.Errorf("pod %s cannot pull %s with the addon's pull secret: %s", kube.RefOf(&pod), image, cmp.Or(waiting.Message, waiting.Reason))
			}
		}
	}
	return nil
}

// lookAtAddon can only hold success back: the condition names no image, and stays healthy while the old one runs.
func (c *verification) lookAtAddon(ctx context.Context) (waitingFor string) {
	addon, err := c.readAddon(ctx)
	if err != nil {
		c.warn("the addon's health is unknown: %v", err)
		return ""
	}
	degraded := ptr.Deref(meta.FindStatusCondition(addon.Status.Conditions, "Degraded"), metav1.Condition{Reason: "nothing"})
	if degraded.Status != metav1.ConditionFalse {
		return "the addon to report that HyperShift is deployed; it reports " + degraded.Reason
	}
	return ""
}
