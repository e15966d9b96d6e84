package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/nightshift/nightshift/pkg/internal/resources"
	"github.com/nightshift/nightshift/pkg/kube"
)

var jobs = kube.Resource[batchv1.Job](resources.Jobs)

// The agent gives a job no retry, and starts another two minutes after a failure, without end. So one failure says
// little.
const failuresToBlame = 3

func hasCondition(job batchv1.Job, kind batchv1.JobConditionType) bool {
	return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Type == kind && c.Status == corev1.ConditionTrue
	})
}

func hasSucceeded(job batchv1.Job) bool {
	return job.Status.Succeeded > 0 || hasCondition(job, batchv1.JobComplete)
}

// hasFailed also asks the condition, since the counts are of pods, and a job may never have had one.
func hasFailed(job batchv1.Job) bool {
	return job.Status.Failed > 0 || hasCondition(job, batchv1.JobFailed)
}

func imageOfJob(job batchv1.Job) string {
	return containerOf(job.Spec.Template.Spec, overrideKey).Image
}

// installJobs returns the agent's jobs, newest first. Unless the goal needs them, it returns none if they may not be
// listed.
func (c *Cluster) installJobs(ctx context.Context) ([]batchv1.Job, error) {
	isInstall := func(job *batchv1.Job) bool { return strings.HasPrefix(job.Name, "hypershift-install-job-") }
	all, err := jobs.Select(ctx, c.hosting, c.agentNamespace, "", isInstall)
	if err != nil && c.goal != nil && c.goal.needsJobs {
		return nil, fmt.Errorf("listing the agent's install jobs: %w", err)
	} else if err != nil {
		return nil, c.warnIfForbidden("the agent's install jobs are unknown", err)
	}
	slices.SortFunc(all, func(a, b batchv1.Job) int {
		// The times are in whole seconds. Of two numbers, the longer is the larger.
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time),
			len(b.ResourceVersion)-len(a.ResourceVersion), strings.Compare(b.ResourceVersion, a.ResourceVersion))
	})
	return all, nil
}

// lookAtJobs asks that the newest job for image has succeeded, whenever it ran: a job can fail after it has applied
// the Deployment. If there is none, as after two days, the Deployment decides.
func (c *Cluster) lookAtJobs(ctx context.Context, image string) (finding, error) {
	all, err := c.installJobs(ctx)
	if err != nil {
		return finding{}, err
	}
	isOurs := func(job batchv1.Job) bool { return sameImage(imageOfJob(job), image) }
	for _, job := range all {
		// A job for another image would replace the operator after it was verified, unless it can never start.
		if !hasSucceeded(job) && !hasFailed(job) && !isOurs(job) && c.lookAtPullOf(ctx, job).evidence != pullRefused {
			return found(notInstalled, "the install job %s, which is for %s, to end", job.Name, imageOfJob(job)), nil
		}
	}
	newest := slices.IndexFunc(all, isOurs)
	if newest < 0 || hasSucceeded(all[newest]) {
		return finding{evidence: operatorWell}, nil
	}
	// Those before a success, or before a job for another image, are of an earlier attempt.
	attempt := all
	if i := slices.IndexFunc(all, func(job batchv1.Job) bool { return !isOurs(job) || hasSucceeded(job) }); i >= 0 {
		attempt = all[:i]
	}
	return c.lookAtAttempt(ctx, attempt), nil
}

// lookAtAttempt takes the jobs for the image, newest first, of which none has succeeded.
func (c *Cluster) lookAtAttempt(ctx context.Context, attempt []batchv1.Job) finding {
	if len(attempt) == 0 {
		return found(notInstalled, "the agent to start a new install job")
	}
	failed := slices.DeleteFunc(slices.Clone(attempt), func(job batchv1.Job) bool { return !hasFailed(job) })
	if ran := c.jobsThatRan(ctx, failed); len(ran) >= failuresToBlame {
		return found(jobsKeepFailing, "the install job failed %d times: %s", len(ran), showLog(ran[0]))
	}
	if !hasFailed(attempt[0]) {
		if pull := c.lookAtPullOf(ctx, attempt[0]); pull.effect() != passes {
			return pull
		}
	}
	if len(failed) > 0 {
		return found(jobFailed, "an install job to succeed, after one that failed%s: %s",
			whyFailed(failed[0]), showLog(failed[0]))
	}
	return found(notInstalled, "the install job %s", attempt[0].Name)
}

// jobsThatRan returns those of the failed jobs whose container ran, if there are enough for that to matter.
func (c *Cluster) jobsThatRan(ctx context.Context, failed []batchv1.Job) []batchv1.Job {
	if len(failed) < failuresToBlame {
		return nil
	}
	// If they cannot be listed, nothing is blamed.
	crashed, _ := resources.Pods.Select(ctx, c.hosting, c.agentNamespace, jobLabel, ranAndFailed)
	ran := map[string]bool{}
	for _, pod := range crashed {
		ran[pod.Labels[jobLabel]] = true
	}
	return slices.DeleteFunc(slices.Clone(failed), func(job batchv1.Job) bool { return !ran[job.Name] })
}

const jobLabel = "job-name"

func (c *Cluster) lookAtPullOf(ctx context.Context, job batchv1.Job) finding {
	all, _ := resources.Pods.List(ctx, c.hosting, job.Namespace, jobLabel+"="+job.Name) // The job says the rest.
	return lookAtPulls(all, imageOfJob(job))
}

func whyFailed(job batchv1.Job) string {
	for _, condition := range job.Status.Conditions {
		if condition.Type == batchv1.JobFailed {
			return " (" + condition.Reason + ")"
		}
	}
	return ""
}

func showLog(job batchv1.Job) string {
	return fmt.Sprintf("see oc logs -n %s job/%s on the hosting cluster", job.Namespace, job.Name)
}
