package doctor

import (
	"context"
	"slices"

	"github.com/nightshift/nightshift/pkg/internal/tektonrun"
	"github.com/nightshift/nightshift/pkg/konflux"
)

// findBuilds sets d.builds, or else returns the link that says why it cannot.
func (d *diagnosis) findBuilds(ctx context.Context) Link {
	if d.plan == nil {
		return unknownWithout("plan")
	}
	const selector = "pipelines.appstudio.openshift.io/type=build"
	builds, err := tektonrun.PipelineRuns.Select(ctx, d.Konflux, d.Namespace, selector, d.isOurBuild)
	if err != nil {
		return unknown("listing the PipelineRuns in %s: %v", d.Namespace, err)
	}
	slices.SortStableFunc(builds, func(a, b tektonrun.Run) int {
		return b.CreationTimestamp.Compare(a.CreationTimestamp.Time)
	})
	d.builds = builds
	return Link{}
}

// checkBuild sets d.build. It passes over cancelled builds, which say nothing of the code: if a commit stays without a
// nightly for that reason, the link freshness tells.
func (d *diagnosis) checkBuild(ctx context.Context) Link {
	all := filter(d.builds, func(r *tektonrun.Run) bool { return d.isOurs(r.Component()) })
	if len(all) == 0 {
		return expectedGap("no build of a push is left on the cluster: Konflux archives finished ones, so look in its UI")
	}
	builds := filter(all, func(r *tektonrun.Run) bool { return !r.Cancelled() })
	cancelled := waiting("%s, started %s, was cancelled, so its commit waits for the next build",
		all[0].Name, d.ago(all[0].CreationTimestamp.Time))
	if len(builds) == 0 {
		return cancelled
	}
	d.build = &builds[0]
	newest := d.judgeBuild(ctx, d.build)

	// On a busy branch some build is always running, so the last finished one counts too.
	lastEnded := slices.IndexFunc(builds, func(r tektonrun.Run) bool { return r.Succeeded() || r.Failed() })
	switch {
	case newest.State == Waiting && lastEnded >= 0 && builds[lastEnded].Failed():
		failure := d.judgeBuild(ctx, &builds[lastEnded])
		return broken("%s; %s", failure.Message, newest.Message).
			withRemedy("unless the running build passes, %s", failure.Remedy).withURL(failure.URL)
	case newest.State == OK && all[0].Cancelled():
		return cancelled
	}
	return newest
}

// isOurBuild reports whether a PipelineRun built a push to a mapped component of the plan's application.
func (d *diagnosis) isOurBuild(build *tektonrun.Run) bool {
	built, planned := build.Labels["appstudio.openshift.io/application"], d.plan.Spec.Application
	if built != "" && planned != "" && built != planned {
		return false
	}
	return konflux.IsPushBuild(build) && d.mayBeMapped(build.Component())
}

func (d *diagnosis) judgeBuild(ctx context.Context, build *tektonrun.Run) Link {
	subject := build.Name + ", started " + d.ago(build.CreationTimestamp.Time) + ","
	page := build.Page()
	switch {
	case build.Succeeded():
		return ok("%s succeeded", subject)
	case build.Failed() && build.Outcome().Reason == "PipelineRunTimeout":
		return broken("%s ran out of time: %s", subject, build.Outcome().Message).
			withRemedy("start it again in Konflux; if that times out too, see which task is slow").withURL(page)
	case build.Failed():
		cause, _ := build.Cause(ctx, d.Konflux)
		return broken("%s failed: %s", subject, cause).
			withRemedy("fix the build and push, or start it again in Konflux").withURL(page)
	case d.since(build.CreationTimestamp.Time) > d.StuckAfter:
		return broken("%s has not finished", subject).
			withRemedy("see why it is stuck: %s", d.ocAtKonflux("describe -n "+build.Namespace+" pipelinerun "+build.Name)).
			withURL(page)
	}
	return waiting("%s is running", subject)
}
