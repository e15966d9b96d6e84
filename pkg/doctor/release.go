package doctor

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/internal/tektonrun"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/publish"
	"github.com/nightshift/nightshift/pkg/stream"
)

func (d *diagnosis) checkRelease(ctx context.Context) Link {
	if d.plan == nil {
		return unknownWithout("plan")
	}
	releases, err := d.plan.Releases(ctx, d.Konflux)
	if err != nil {
		return unknown("%v", err)
	}
	// Until the newest Snapshot has a Release, the last one to finish shows whether the pipeline works.
	lastFinished := firstRelease(releases, func(r konflux.Release) bool { return r.Finished() })
	d.release, d.releases, d.sawReleases = lastFinished, releases, true
	if d.snapshot == nil {
		return unknownWithout("Snapshot")
	}
	release := firstRelease(releases, func(r konflux.Release) bool { return r.Spec.Snapshot == d.snapshot.Name })
	if release == nil {
		return d.explainNoRelease()
	}

	failure := release.FailedTask()
	if release.Failed() && failure.Task == "" && release.PipelineRun() == "" {
		d.release = nil
		return broken("Release %s failed before its pipeline ran: %s", release.Name, failure.Cause).
			withRemedy("correct that, then: %s", d.releaseCommand(d.snapshot.Name))
	}
	// On a busy branch some Release is always running, so the last finished one counts too.
	anotherFailed := lastFinished != nil && lastFinished.Failed() && lastFinished.Spec.Snapshot != d.snapshot.Name
	if release.Finished() || !anotherFailed {
		d.release = release
	}
	return ok("Release %s was made %s", release.Name, d.ago(release.CreationTimestamp.Time))
}

// firstRelease returns the first that matches, or nil.
func firstRelease(releases []konflux.Release, matches func(konflux.Release) bool) *konflux.Release {
	if i := slices.IndexFunc(releases, matches); i >= 0 {
		return &releases[i]
	}
	return nil
}

func (d *diagnosis) explainNoRelease() Link {
	s := d.snapshot
	released, refusal := s.AutoReleased()
	overdue := d.since(s.CreationTimestamp.Time) > gracePeriod
	switch {
	case refusal != "":
		return broken("Snapshot %s was passed over, and will never be auto-released: %s", s.Name, refusal).
			withRemedy("%s", d.releaseCommand(s.Name))
	case overdue && released:
		return expectedGap("Snapshot %s was auto-released, but this plan has no Release of it: "+
			"it has expired, or was another plan's", s.Name)
	case overdue && d.expectRelease:
		return broken("Snapshot %s is eligible, but integration-service has made no Release", s.Name).
			withRemedy("%s", d.releaseCommand(s.Name))
	}
	return waiting("Snapshot %s has no Release yet", s.Name)
}

func (d *diagnosis) checkPipeline(ctx context.Context) Link {
	r := d.release
	if r == nil {
		return expectedGap("no Release was found that ran the pipeline")
	}
	skipped := publish.OutcomeOf(r).Skipped
	switch {
	case r.Succeeded() && len(skipped) > 0:
		return ok("Release %s succeeded, and skipped a build: %s", r.Name, skipped[0].Reason)
	case r.Succeeded():
		return ok("Release %s succeeded", r.Name)
	case !r.Finished() && d.since(r.CreationTimestamp.Time) > d.StuckAfter:
		return broken("Release %s, made %s, has not finished", r.Name, d.ago(r.CreationTimestamp.Time)).
			withRemedy("see why it is stuck: %s", d.ocAtKonflux("describe -n "+r.Namespace+" release "+r.Name)).
			withURL(d.pageOf(r))
	}

	var failure tektonrun.Failure
	if pipelineRun, err := kube.ParseRef(r.PipelineRun()); err == nil {
		failure = tektonrun.FindFailure(ctx, d.Konflux, pipelineRun)
	}
	if failure.Task == "" && !r.Finished() {
		return waiting("Release %s is running", r.Name)
	}
	if tags := d.tagsOf(r); len(tags) > 0 {
		return ok("Release %s failed, but its tag %s is in the stream", r.Name, strings.Join(tags, " and "))
	}
	task, cause := describeFailure(r, failure)
	return broken("Release %s failed in task %s: %s", r.Name, task, cause).
		withRemedy("look the error up in docs/runbooks.md and correct it, then: %s", d.releaseCommand(r.Spec.Snapshot)).
		withURL(d.pageOf(r))
}

// tagsOf returns the tag that a Release made in each stream, or nil unless every destination holds one.
func (d *diagnosis) tagsOf(release *konflux.Release) (tags []string) {
	for _, one := range d.followed {
		if !slices.Contains(d.destinations, one.Source.Imagestream) {
			continue
		}
		tag := one.tagOf(release)
		if tag == nil || tag.State == stream.ImportFailed || tag.State == stream.Importing {
			return nil
		}
		tags = append(tags, tag.Tag)
	}
	return tags
}

// pageOf returns where Konflux's UI shows a Release's run. Only the link to a build's page tells where the UI is, so
// without one it returns the caller's page, or the Release's own address.
func (d *diagnosis) pageOf(release *konflux.Release) string {
	const copied = "pac.test.appstudio.openshift.io/log-url"
	pages := []string{release.Annotations[copied]}
	if d.snapshot != nil {
		pages = append(pages, d.snapshot.Annotations[copied])
	}
	for _, build := range d.builds {
		pages = append(pages, build.Page())
	}
	if run, err := kube.ParseRef(release.PipelineRun()); err == nil {
		for _, page := range pages {
			if ui, _, found := strings.Cut(page, "/ns/"+d.Namespace+"/pipelinerun/"); found {
				return ui + "/ns/" + run.Namespace + "/pipelinerun/" + run.Name
			}
		}
	}
	return cmp.Or(d.URL, strings.TrimSuffix(d.Konflux.Server(), "/")+
		"/apis/appstudio.redhat.com/v1alpha1/namespaces/"+release.Namespace+"/releases/"+release.Name)
}

// describeFailure takes the most exact account of why a Release failed: the task's log, then what the Release recorded
// of the task, then the TaskRun's message, and last the Release's own.
func describeFailure(release *konflux.Release, failure tektonrun.Failure) (task, cause string) {
	recorded := release.FailedTask()
	task = cmp.Or(failure.Task, recorded.Task, "(unknown)")
	if recorded.Task != "" {
		return task, cmp.Or(failure.ErrorLine, recorded.Cause)
	}
	return task, cmp.Or(failure.ErrorLine, failure.Message, recorded.Cause)
}

// tagOf returns the newest tag that a Release made, or nil.
func (d *diagnosis) tagOf(release *konflux.Release) *stream.Nightly {
	if d.stream == nil {
		return nil
	}
	for i, n := range d.stream.Nightlies {
		if nightly.OriginOf(n.Annotations).Release == kube.RefOf(release).String() {
			return &d.stream.Nightlies[i]
		}
	}
	return nil
}
