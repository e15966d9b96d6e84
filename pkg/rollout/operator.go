package rollout

import (
	"cmp"
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

func (c *verification) lookAtOperator(ctx context.Context) (waitingFor string, err error) {
	operator, err := deployments.Get(ctx, c.hosting, operatorRef)
	if apierrors.IsNotFound(err) {
		operator = new(appsv1.Deployment)
	} else if err != nil {
		return "", fmt.Errorf("reading Deployment %s: %w", operatorRef, err)
	}
	c.operator = operator
	c.unwell = false
	running := operatorContainer(operator).Image
	wanted := c.image
	if wanted == "" && !sameImage(running, c.backedOut) {
		wanted = running
	}
	job, err := c.lookAtJobs(ctx, wanted)
	if err != nil {
		return "", err
	}
	needsCPOOverrides := c.EnableCPOOverrides && c.backedOut == ""
	switch {
	case running == "" || !sameImage(running, wanted):
		installer := cmp.Or(job, "the agent, which looks every two minutes")
		return fmt.Sprintf("%s; %s is still running", installer, cmp.Or(running, "no operator")), nil
	case job != "":
		return job, nil
	case needsCPOOverrides && !hasCPOOverrides(operator):
		return "the agent to install it with " + cpoFlag + ", which takes MCE 2.3 or later", nil
	}
	return c.lookAtReplicas(ctx, wanted)
}

func (c *verification) lookAtReplicas(ctx context.Context, image string) (waitingFor string, err error) {
	waitingFor = whyNotRolledOut(c.operator, image)
	if waitingFor == "" {
		return "", nil
	}
	c.unwell = hasCurrentStatus(c.operator) && ptr.Deref(c.operator.Spec.Replicas, 1) > 0
	// This comes first, since a registry that is down makes the Deployment pass its deadline too.
	if err := c.checkPulls(ctx, operatorRef.Namespace, "", image); err != nil {
		return "", err
	}
	for _, condition := range c.operator.Status.Conditions {
		if condition.Reason == "ProgressDeadlineExceeded" && hasCurrentStatus(c.operator) {
			err := fmt.Errorf("Deployment %s has passed its progress deadline: %s", operatorRef, condition.Message)
			return "", imageFault{err}
		}
	}
	return waitingFor, nil
}

// hasCurrentStatus is false while the status still describes an earlier spec.
func hasCurrentStatus(deployment *appsv1.Deployment) bool {
	return deployment.Status.ObservedGeneration >= deployment.Generation
}

// whyNotRolledOut returns what to wait for, or "" if every replica runs image and is available.
func whyNotRolledOut(operator *appsv1.Deployment, image string) string {
	status := operator.Status
	desired := ptr.Deref(operator.Spec.Replicas, 1)
	switch {
	case !sameImage(operatorContainer(operator).Image, image) || !hasCurrentStatus(operator):
		return "the Deployment to take the change up"
	case desired == 0:
		return "the Deployment, which is scaled to zero"
	case status.Replicas != desired || status.UpdatedReplicas != desired || status.AvailableReplicas != desired:
		return fmt.Sprintf("the Deployment: of %d replicas, %d are updated and %d available, with %d old ones left",
			desired, status.UpdatedReplicas, status.AvailableReplicas, status.Replicas-status.UpdatedReplicas)
	}
	return ""
}

// lookAtAddon waits while the addon is Degraded. A healthy addon proves nothing by itself: its condition names no
// image, and stays healthy while the old one runs.
func (c *verification) lookAtAddon(ctx context.Context) (waitingFor string, err error) {
	addon, err := c.readAddon(ctx)
	if err != nil {
		return "", c.warnUnlessOutage("the addon's health is unknown", err)
	}
	const wanted = "the addon to report that HyperShift is deployed; it reports "
	degraded := meta.FindStatusCondition(addon.Status.Conditions, "Degraded")
	switch {
	case degraded == nil:
		return wanted + "nothing", nil
	case degraded.Status != metav1.ConditionFalse:
		c.unwell = degraded.Status == metav1.ConditionTrue && !c.progress.WasDegraded
		return wanted + degraded.Reason, nil
	}
	return "", nil
}
