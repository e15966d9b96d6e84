package rollout

import (
	"cmp"
	"context"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/nightshift/nightshift/pkg/internal/resources"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/kube"
)

var jobs = kube.Resource[batchv1.Job]{Group: "batch", Version: "v1", Resource: "jobs"}

func hasEnded(job batchv1.Job) bool { return job.Status.Succeeded > 0 || job.Status.Failed > 0 }

func imageOfJob(job batchv1.Job) string {
	return containerOf(job.Spec.Template.Spec, overrideKey).Image
}

// installJobs returns the agent's jobs, newest first. If the account may not list them, it returns none.
func (c *Cluster) installJobs(ctx context.Context) ([]batchv1.Job, error) {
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

// lookAtJobs finds the job to wait for, if there is one. Of the jobs for image only the newest counts, since the agent
// starts another if one is slow or fails.
func (c *Cluster) lookAtJobs(ctx context.Context, image string) (finding, error) {
	all, err := c.installJobs(ctx)
	if err != nil {
		return finding{}, err
	}
	for _, job := range all {
		// A job for another image would replace the operator after it was verified, unless that job can never start.
		if !hasEnded(job) && !sameImage(imageOfJob(job), image) && c.lookAtPullOf(ctx, job).effect() == passes {
			return found(notInstalled, "the install job %s, which is for %s, to end", job.Name, imageOfJob(job)), nil
		}
	}
	for _, job := range all {
		if !c.goal.oldJobs[job.UID] && sameImage(imageOfJob(job), image) {
			return c.lookAtJob(ctx, job), nil
		}
	}
	return finding{evidence: operatorWell}, nil
}

func (c *Cluster) lookAtJob(ctx context.Context, job batchv1.Job) finding {
	switch {
	case job.Status.Succeeded > 0:
		return finding{evidence: operatorWell}
	case job.Status.Failed > 0:
		return found(installFailed, "the install job failed: see oc logs -n %s job/%s on the hosting cluster",
			job.Namespace, job.Name)
	}
	if pull := c.lookAtPullOf(ctx, job); pull.effect() != passes {
		return pull
	}
	return found(notInstalled, "the install job %s", job.Name)
}

func (c *Cluster) lookAtPullOf(ctx context.Context, job batchv1.Job) finding {
	return c.lookAtPulls(ctx, job.Namespace, "job-name="+job.Name, imageOfJob(job))
}

// lookAtPulls finds a pod that has given up pulling image.
func (c *Cluster) lookAtPulls(ctx context.Context, namespace, selector, image string) finding {
	all, _ := resources.Pods.List(ctx, c.hosting, namespace, selector) // Without them a failure only takes longer to show.
	for _, pod := range all {
		for _, status := range pod.Status.ContainerStatuses {
			waiting := ptr.Deref(status.State.Waiting, corev1.ContainerStateWaiting{})
			// ErrImagePull alone is a first try.
			stuck := waiting.Reason == "ImagePullBackOff" || waiting.Reason == "InvalidImageName"
			if !stuck || pod.DeletionTimestamp != nil || !sameImage(containerOf(pod.Spec, status.Name).Image, image) {
				continue
			}
			kind := installFailed
			if words.DescribesOutage(waiting.Message) {
				kind = registryDown
			}
			return found(kind, "pod %s cannot pull %s with the addon's pull secret: %s",
				kube.RefOf(&pod), image, cmp.Or(waiting.Message, waiting.Reason))
		}
	}
	return finding{evidence: operatorWell}
}
