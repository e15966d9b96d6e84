package doctor

import (
	"cmp"
	"context"
	"slices"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
)

// findBuilds sets d.builds, or else returns the link that says why it cannot.
func (d *diagnosis) findBuilds(ctx context.Context) Link {
	if d.plan == nil {
		return unknownWithout("plan")
	}
	const selector = "pipelines.appstudio.openshift.io/type=build"
	builds, err := pipelineRuns.Select(ctx, d.Konflux, d.Namespace, selector, d.isOurBuild)
	if err != nil {
		return unknown("listing the PipelineRuns in %s: %v", d.Namespace, err)
	}
	slices.SortStableFunc(builds, func(a, b run) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	d.builds = builds
	return Link{}
}

// checkBuild sets d.build. It passes over cancelled builds, which say nothing of the code: if a commit stays without a
// nightly for that reason, the link freshness tells.
func (d *diagnosis) checkBuild(ctx context.Context) Link {
	all := filter(d.builds, func(r *run) bool { return d.isOurs(r.component()) })
	if len(all) == 0 {
		return expectedGap("no build of a push is left on the cluster: Konflux archives finished ones, so look in its UI")
	}
	builds := filter(all, func(r *run) bool { return !r.cancelled() })
	cancelled := waiting("%s, started %s, was cancelled, so its commit waits for the next build",
		all[0].Name, d.ago(all[0].CreationTimestamp.Time))
	if len(builds) == 0 {
		return cancelled
	}
	d.build = &builds[0]
	newest := d.judgeBuild(ctx, d.build)

	// On a busy branch some build is always running, so the last finished one counts too.
	lastEnded := slices.IndexFunc(builds, func(r run) bool { return r.succeeded() || r.failed() })
	switch {
	case newest.State == Waiting && lastEnded >= 0 && builds[lastEnded].failed():
		failure := d.judgeBuild(ctx, &builds[lastEnded])
		return broken("%s; %s", failure.Message, newest.Message).
			withRemedy("unless the running build passes, %s", failure.Remedy).withURL(failure.URL)
	case newest.State == OK && all[0].cancelled():
		return cancelled
	}
	return newest
}

// isOurBuild reports whether a PipelineRun built a push to a mapped component of the plan's application.
func (d *diagnosis) isOurBuild(build *run) bool {
	built, planned := build.Labels["appstudio.openshift.io/application"], d.plan.Spec.Application
	if built != "" && planned != "" && built != planned {
		return false
	}
	return konflux.IsPushBuild(build) && d.mayBeMapped(build.component())
}

func (d *diagnosis) judgeBuild(ctx context.Context, build *run) Link {
	subject := build.Name + ", started " + d.ago(build.CreationTimestamp.Time) + ","
	page := build.page()
	switch {
	case build.succeeded():
		return ok("%s succeeded", subject)
	case build.failed() && build.outcome().Reason == "PipelineRunTimeout":
		return broken("%s ran out of time: %s", subject, build.outcome().Message).
			withRemedy("start it again in Konflux; if that times out too, see which task is slow").withURL(page)
	case build.failed():
		return broken("%s failed: %s", subject, d.whyBuildFailed(ctx, build)).
			withRemedy("fix the build and push, or start it again in Konflux").withURL(page)
	case d.since(build.CreationTimestamp.Time) > d.StuckAfter:
		return broken("%s has not finished", subject).
			withRemedy("see why it is stuck: %s", d.ocAtKonflux("describe -n "+build.Namespace+" pipelinerun "+build.Name)).
			withURL(page)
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
