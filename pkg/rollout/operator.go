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

	"github.com/nightshift/nightshift/pkg/internal/resources"
)

// lookAtInstall looks at the hub, the agent's jobs, the operator and the addon, and finds the first that is not well.
func (c *Cluster) lookAtInstall(ctx context.Context) (seen observation, err error) {
	if err := c.checkOverride(ctx); err != nil {
		return seen, err
	}
	operator, err := resources.Deployments.Get(ctx, c.hosting, operatorRef)
	if apierrors.IsNotFound(err) {
		operator = new(appsv1.Deployment)
	} else if err != nil {
		return seen, fmt.Errorf("reading Deployment %s: %w", operatorRef, err)
	}
	seen.installed = install{operator.Generation, hasCPOOverrides(operator)}
	seen.finding, err = c.lookAtOperator(ctx, operator)
	if err == nil && seen.effect() == passes {
		seen.finding, err = c.lookAtAddon(ctx)
	}
	return seen, err
}

func (c *Cluster) lookAtOperator(ctx context.Context, operator *appsv1.Deployment) (finding, error) {
	running, wanted := operatorContainer(operator).Image, c.goal.image
	if wanted == "" && !sameImage(running, c.goal.backedOut) {
		wanted = running
	}
	job, err := c.lookAtJobs(ctx, wanted)
	switch {
	case err != nil || job.effect() > holds:
		return job, err
	case running == "" || !sameImage(running, wanted):
		if job.effect() == passes {
			job = finding{notInstalled, "the agent, which looks every two minutes"}
		}
		return found(job.evidence, "%s; %s is still running", job.text, cmp.Or(running, "no operator")), nil
	case job.effect() == holds:
		return job, nil
	case c.goal.needsCPOOverrides && !hasCPOOverrides(operator):
		return found(notInstalled, "the agent to install it with %s, which takes MCE 2.3 or later", cpoFlag), nil
	}
	return c.lookAtReplicas(ctx, operator, wanted), nil
}

func (c *Cluster) lookAtReplicas(ctx context.Context, operator *appsv1.Deployment, image string) finding {
	waitingFor := whyNotRolledOut(operator, image)
	if waitingFor == "" {
		return finding{evidence: operatorWell}
	}
	if !hasCurrentStatus(operator) {
		return finding{notInstalled, waitingFor}
	}
	all, _ := resources.Pods.List(ctx, c.hosting, operatorRef.Namespace, "") // Without them nothing is blamed.
	if pull := lookAtPulls(all, image); pull.effect() != passes {
		return pull
	}
	for _, condition := range operator.Status.Conditions {
		// A Deployment also passes its deadline if its pods are refused, or fit on no node.
		if condition.Reason == "ProgressDeadlineExceeded" && hasStarted(all, image) {
			return found(pastDeadline, "Deployment %s has passed its progress deadline: %s", operatorRef, condition.Message)
		}
	}
	if pod := crashingPod(all, image); pod != "" {
		return found(crashing, "%s; pod %s keeps crashing", waitingFor, pod)
	}
	return finding{notWorking, waitingFor}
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

// lookAtAddon holds the cluster back while the addon is Degraded. A healthy addon proves nothing by itself: its
// condition names no image, and stays healthy while the old one runs.
func (c *Cluster) lookAtAddon(ctx context.Context) (finding, error) {
	addon, err := c.readAddon(ctx)
	if err != nil {
		return finding{evidence: operatorWell}, c.warnIfForbidden("the addon's health is unknown", err)
	}
	const wanted = "the addon to report that HyperShift is deployed; it reports %s"
	degraded := meta.FindStatusCondition(addon.Status.Conditions, "Degraded")
	switch {
	case degraded == nil:
		return found(notInstalled, wanted, "nothing"), nil
	case degraded.Status == metav1.ConditionFalse:
		return finding{evidence: operatorWell}, nil
	}
	return found(notWorking, wanted, degraded.Reason), nil
}
