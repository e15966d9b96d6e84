package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/kube"
)

var (
	jobs = kube.Resource[batchv1.Job]{Group: "batch", Version: "v1", Resource: "jobs"}
	pods = kube.Resource[corev1.Pod]{Version: "v1", Resource: "pods"}
)

func hasEnded(job batchv1.Job) bool { return job.Status.Succeeded > 0 || job.Status.Failed > 0 }

func imageOfJob(job batchv1.Job) string {
	return containerOf(job.Spec.Template.Spec, overrideKey).Image
}

// installJobs returns the agent's jobs, newest first. If the account may not list them, it returns none.
func (c *verification) installJobs(ctx context.Context) ([]batchv1.Job, error) {
	if c.hosting == nil {
		return nil, nil
	}
	isInstall := func(job *batchv1.Job) bool { return strings.HasPrefix(job.Name, "hypershift-install-job-") }
	all, err := jobs.Select(ctx, c.hosting, c.agentNamespace, "", isInstall)
	if err != nil {
		return nil, c.warnUnlessOutage("the agent's install jobs are unknown", err)
	}
	slices.SortFunc(all, func(a, b batchv1.Job) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	return all, nil
}

// lookAtJobs returns the job to wait for, if there is one. Of the jobs for image only the newest counts, since the
// agent starts another if one is slow or fails.
func (c *verification) lookAtJobs(ctx context.Context, image string) (waitingFor string, err error) {
	all, err := c.installJobs(ctx)
	if err != nil {
		return "", err
	}
	for _, job := range all {
		if hasEnded(job) || sameImage(imageOfJob(job), image) {
			continue
		}
		// A job for another image would replace the operator after it was verified, unless that job can never start.
		if c.checkJobPull(ctx, job) == nil {
			return fmt.Sprintf("the install job %s, which is for %s, to end", job.Name, imageOfJob(job)), nil
		}
	}
	for _, job := range all {
		if !c.oldJobs[job.UID] && sameImage(imageOfJob(job), image) {
			return c.lookAtJob(ctx, job)
		}
	}
	return "", nil
}

func (c *verification) lookAtJob(ctx context.Context, job batchv1.Job) (waitingFor string, err error) {
	switch {
	case job.Status.Succeeded > 0:
		return "", nil
	case job.Status.Failed > 0:
		return "", imageFault{fmt.Errorf("the install job failed: see oc logs -n %s job/%s on the hosting cluster",
			job.Namespace, job.Name)}
	}
	return "the install job " + job.Name, c.checkJobPull(ctx, job)
}

func (c *verification) checkJobPull(ctx context.Context, job batchv1.Job) error {
	return c.checkPulls(ctx, job.Namespace, "job-name="+job.Name, imageOfJob(job))
}

// checkPulls returns an error if a pod has given up pulling image.
func (c *verification) checkPulls(ctx context.Context, namespace, selector, image string) error {
	found, _ := pods.List(ctx, c.hosting, namespace, selector) // Without them a failure only takes longer to show.
	for _, pod := range found {
		for _, status := range pod.Status.ContainerStatuses {
			waiting := ptr.Deref(status.State.Waiting, corev1.ContainerStateWaiting{})
			// ErrImagePull alone is a first try.
			stuck := waiting.Reason == "ImagePullBackOff" || waiting.Reason == "InvalidImageName"
			if stuck && pod.DeletionTimestamp == nil && sameImage(containerOf(pod.Spec, status.Name).Image, image) {
				err := fmt.Errorf("pod %s cannot pull %s with the addon's pull secret: %s",
					kube.RefOf(&pod), image, cmp.Or(waiting.Message, waiting.Reason))
				if words.DescribesOutage(waiting.Message) {
					return err
				}
				return imageFault{err}
			}
		}
	}
	return nil
}
