package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
)

func (e *exam) checkBuild(ctx context.Context) Link {
	builds, err := pipelineRuns.Select(ctx, e.Konflux, e.Namespace, "pipelines.appstudio.openshift.io/type=build", e.isOurBuild)
	if err != nil {
		return Unknown.as("listing the PipelineRuns in %s: %v", e.Namespace, err)
	}
	if e.plan == nil {
		return needs("plan")
	}
	if len(builds) == 0 {
		return Unknown.as("no build of a push is left on the cluster: Konflux archives finished ones, so look in its UI")
	}
	slices.SortFunc(builds, func(a, b run) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	e.build = &builds[0]
	link := e.judgeBuild(ctx, e.build)
	// On a busy branch some build is always running, which must not hide that they fail.
	ended := slices.IndexFunc(builds, func(r run) bool {
		return r.outcome().Status == metav1.ConditionTrue || r.outcome().Status == metav1.ConditionFalse
	})
	if link.State == Waiting && ended >= 0 {
		if last := e.judgeBuild(ctx, &builds[ended]); last.State == Broken {
			return Broken.as("%s; %s", last.Message, link.Message).fix("unless the running build passes, %s", last.Remedy)
		}
	}
	return link
}

// isOurBuild reports whether a PipelineRun built a push to a mapped component of the plan's application.
func (e *exam) isOurBuild(build *run) bool {
	if e.plan == nil || !konflux.IsPushBuild(build) {
		return false
	}
	application := build.Labels["appstudio.openshift.io/application"]
	ofAnother := application != "" && e.plan.Spec.Application != "" && application != e.plan.Spec.Application
	return !ofAnother && e.mappedComponents()(build.Labels["appstudio.openshift.io/component"])
}

func (e *exam) judgeBuild(ctx context.Context, build *run) Link {
	switch outcome, started := build.outcome(), e.ago(build.CreationTimestamp.Time); {
	case outcome.Status == metav1.ConditionTrue:
		return OK.as("%s, started %s, succeeded", build.Name, started)
	case outcome.Status == metav1.ConditionFalse:
		return Broken.as("%s, started %s, failed: %s", build.Name, started, e.causeOf(ctx, kube.RefOf(build), outcome.Message)).
			fix("fix the build and push, or start it again in Konflux")
	case e.now.Sub(build.CreationTimestamp.Time) > e.StuckAfter:
		return Broken.as("%s, started %s, has not finished", build.Name, started).
			fix("see what holds it: oc describe -n %s pipelinerun %s", build.Namespace, build.Name)
	default:
		return Waiting.as("%s, started %s, is running", build.Name, started)
	}
}

// mappedComponents returns a test of whether a component's builds matter. Without the admission they all may.
func (e *exam) mappedComponents() func(string) bool {
	if e.admission == nil {
		return func(string) bool { return true }
	}
	destinations := e.admission.Destinations()
	return func(name string) bool {
		_, mapped := destinations[name]
		return mapped || name == ""
	}
}

func (e *exam) checkSnapshot(ctx context.Context) Link {
	if e.plan == nil {
		return needs("plan")
	}
	all, err := e.plan.PushSnapshots(ctx, e.Konflux)
	if err != nil {
		return Unknown.as("%v", err)
	}
	if len(all) == 0 {
		return Broken.as("the plan's application has no Snapshot of a push").fix("see that the component builds on a push to main, and that the plan names its application")
	}
	// If no component's is mapped, the admission's link will say so.
	mapped := e.mappedComponents()
	if ours := slices.DeleteFunc(slices.Clone(all), func(s konflux.Snapshot) bool { return !mapped(s.Component()) }); len(ours) > 0 {
		all = ours
	}
	newest := madeLast(all, func(*konflux.Snapshot) bool { return true })
	e.snapshot = cmp.Or(newest.SupersededBy(all), newest)
	if b := e.build; b != nil && b.outcome().Status == metav1.ConditionTrue && b.CreationTimestamp.After(newest.CreationTimestamp.Time) {
		if e.now.Sub(cmp.Or(b.Status.CompletionTime, b.CreationTimestamp).Time) < grace {
			return Waiting.as("build %s has no Snapshot yet", b.Name)
		}
		return Broken.as("build %s has no Snapshot", b.Name).fix("see the build's annotations for integration-service's error, then start it again")
	}
	return e.judgeSnapshot(all)
}

func (e *exam) judgeSnapshot(all []konflux.Snapshot) Link {
	s := e.snapshot
	subject := fmt.Sprintf("Snapshot %s, made %s,", s.Name, e.ago(s.CreationTimestamp.Time))
	released, refusal := s.AutoReleased()
	switch reason := s.Ineligible(); {
	case released || reason == "" && !strings.Contains(refusal, "newer Snapshot"):
		e.due = true
		return OK.as("%s is eligible", subject)
	case reason == "":
		return Broken.as("%s was superseded by one that is gone", subject).fix("nightshift release %s", kube.RefOf(s))
	case s.Testing() && e.now.Sub(s.CreationTimestamp.Time) < e.StuckAfter:
		if last := madeLast(all, func(other *konflux.Snapshot) bool { return !other.Testing() }); last != nil && last.Ineligible() != "" {
			return Broken.as("Snapshot %s is not eligible: %s; %s is being tested", last.Name, last.Ineligible(), s.Name).
				fix("unless the newer one passes, fix that and push")
		}
		return Waiting.as("%s is being tested", subject)
	default:
		if passed := passedOver(s, all); passed != nil {
			return Broken.as("%s is not eligible: %s; and it superseded %s, which is", subject, reason, passed.Name).
				fix("fix that and push, or release the superseded one: nightshift release %s", kube.RefOf(passed))
		}
		return Broken.as("%s is not eligible: %s", subject, reason).fix("fix that and push, or release it all the same: nightshift release %s", kube.RefOf(s))
	}
}

// madeLast is nil if no Snapshot counts.
func madeLast(all []konflux.Snapshot, counts func(*konflux.Snapshot) bool) (last *konflux.Snapshot) {
	for i := range all {
		if s := &all[i]; counts(s) && (last == nil || s.CreationTimestamp.After(last.CreationTimestamp.Time)) {
			last = s
		}
	}
	return last
}

// passedOver returns the Snapshot made last of those that s superseded, if it was eligible and never released.
func passedOver(s *konflux.Snapshot, all []konflux.Snapshot) *konflux.Snapshot {
	last := madeLast(all, func(other *konflux.Snapshot) bool { return other.SupersededBy([]konflux.Snapshot{*s}) != nil })
	if last == nil || last.Ineligible() != "" {
		return nil
	}
	if released, _ := last.AutoReleased(); released {
		return nil
	}
	return last
}
