package doctor

import (
	"cmp"
	"context"
	"slices"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
)

func (d *diagnosis) checkBuild(ctx context.Context) Link {
	if d.plan == nil {
		return unknownWithout("plan")
	}
	const selector = "pipelines.appstudio.openshift.io/type=build"
	builds, err := pipelineRuns.Select(ctx, d.Konflux, d.Namespace, selector, d.isOurBuild)
	if err != nil {
		return unknown("listing the PipelineRuns in %s: %v", d.Namespace, err)
	}
	if len(builds) == 0 {
		return outOfSight("no build of a push is left on the cluster: Konflux archives finished ones, so look in its UI")
	}
	slices.SortStableFunc(builds, func(a, b run) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	d.build = &builds[0]
	newest := d.judgeBuild(ctx, d.build)

	// On a busy branch some build is always running, which must not hide that they fail.
	lastEnded := slices.IndexFunc(builds, func(r run) bool { return r.succeeded() || r.failed() })
	if newest.State == Waiting && lastEnded >= 0 && builds[lastEnded].failed() {
		failure := d.judgeBuild(ctx, &builds[lastEnded])
		return broken("%s; %s", failure.Message, newest.Message).
			withRemedy("unless the running build passes, %s", failure.Remedy).withURL(failure.URL)
	}
	return newest
}

// isOurBuild reports whether a PipelineRun built a push to a mapped component of the plan's application.
func (d *diagnosis) isOurBuild(build *run) bool {
	built, planned := build.Labels["appstudio.openshift.io/application"], d.plan.Spec.Application
	if built != "" && planned != "" && built != planned {
		return false
	}
	return konflux.IsPushBuild(build) && d.mayBeMapped(build.Labels["appstudio.openshift.io/component"])
}

func (d *diagnosis) judgeBuild(ctx context.Context, build *run) Link {
	subject := build.Name + ", started " + d.ago(build.CreationTimestamp.Time) + ","
	page := build.Annotations["pipelinesascode.tekton.dev/log-url"]
	switch {
	case build.succeeded():
		return ok("%s succeeded", subject)
	case build.failed():
		return broken("%s failed: %s", subject, d.whyBuildFailed(ctx, build)).
			withRemedy("fix the build and push, or start it again in Konflux").withURL(page)
	case d.since(build.CreationTimestamp.Time) > d.StuckAfter:
		return broken("%s has not finished", subject).
			withRemedy("see why it is stuck: oc describe -n %s pipelinerun %s", build.Namespace, build.Name).withURL(page)
	}
	return waiting("%s is running", subject)
}

func (d *diagnosis) whyBuildFailed(ctx context.Context, build *run) string {
	failure := d.findFailedTask(ctx, kube.RefOf(build))
	if failure.task == "" {
		return build.outcome().Message
	}
	return "task " + failure.task + ": " + cmp.Or(failure.errorLine, failure.message)
}
