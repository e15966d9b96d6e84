package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/stream"
)

const (
	// samplePromotionPlan is the name in tasks/promote-accepted/samples.
	samplePromotionPlan = "hypershift-accepted"
	// timeToPromote is four runs of the sample CronJob.
	timeToPromote = time.Hour
)

func (d *diagnosis) checkPromotion(ctx context.Context) Link {
	if d.plan == nil {
		return unknownWithout("plan")
	}
	if d.stream == nil || d.stream.Imagestream == nil {
		return unknownWithout("imagestream")
	}
	plans, err := d.promotionPlans(ctx)
	if err != nil {
		return unknown("%v", err)
	}
	worst := ok("it is not set up")
	var warnings Warnings
	var held []Held
	for i, plan := range plans {
		releases, err := plan.Releases(ctx, d.Konflux)
		if err != nil {
			return unknown("%v", err)
		}
		warnings = append(warnings, d.promotionExpiries(ctx, &plan, releases)...)
		held = append(held, heldBy(&plan, releases)...)
		if link := d.judgePromotion(ctx, &plan, releases); i == 0 || (link.State == Broken && worst.State != Broken) {
			worst = link
		}
	}
	worst.Held = held
	return worst.withWarnings(warnings)
}

// promotionPlans returns the plans that something shows to be for Accepted nightlies. A tenant has other plans that do
// not auto-release, such as those for its product's own releases.
func (d *diagnosis) promotionPlans(ctx context.Context) (plans []konflux.ReleasePlan, _ error) {
	named := map[string]bool{d.Plan: true, samplePromotionPlan: true}
	for _, entry := range d.stream.Config.Publish {
		if entry.KonfluxRelease.Namespace == d.Namespace {
			named[entry.KonfluxRelease.ReleasePlan] = true
		}
	}
	if last := lastPromotedIn(d.stream); last != nil {
		for _, name := range last.Promotions() {
			release, err := konflux.Releases.Get(ctx, d.Konflux, kube.Ref{Namespace: d.Namespace, Name: name})
			if err == nil {
				named[release.Spec.ReleasePlan] = true
			} else if isOutage(err) {
				return nil, fmt.Errorf("reading Release %s: %w", name, err)
			}
		}
	}
	for _, plan := range filter(d.plans, func(p *konflux.ReleasePlan) bool { return p.SharesApplication(d.plan) }) {
		if !named[plan.Name] && !autoReleases(&plan) {
			admission, err := plan.Admission(ctx, d.Konflux)
			if isOutage(err) {
				return nil, err
			}
			named[plan.Name] = err == nil && d.rollsOut(admission)
		}
		if named[plan.Name] {
			plans = append(plans, plan)
		}
	}
	return plans, nil
}

// isOutage reports whether a failure to read an object says nothing about whether it exists, or is ours to see.
func isOutage(err error) bool {
	return errors.Is(err, network.ErrUnavailable) || apierrors.IsUnauthorized(err)
}

// rollsOut reports whether an admission rolls out this stream's nightlies.
func (d *diagnosis) rollsOut(admission *konflux.Admission) bool {
	rollout := admission.Rollout()
	return rollout != nil && (rollout.Imagestream == "" || rollout.Imagestream == d.Source.Imagestream.String())
}

// lastPromotedIn returns the newest nightly that is marked as promoted, or nil.
func lastPromotedIn(found *stream.Stream) *stream.Nightly {
	for i := range found.Nightlies {
		if n := &found.Nightlies[i]; found.MatchesComponent(n) && isPromoted(n) {
			return n
		}
	}
	return nil
}

func (d *diagnosis) judgePromotion(ctx context.Context, plan *konflux.ReleasePlan, releases []konflux.Release) Link {
	link := d.judgeChoice(ctx, plan, releases)
	if link.State == Unknown && !link.Expected {
		return link
	}
	// Some promotion may always be on its way, so the last finished one counts too.
	last := firstRelease(releases, func(r konflux.Release) bool { return r.Finished() })
	if current := currentPromotion(releases); current != nil && current.Finished() {
		last = current
	}
	if link.State == Broken || last == nil || !last.Failed() {
		return link
	}
	failure := last.FailedTask()
	return broken("Release %s, which promotes Snapshot %s, failed in task %s: %s",
		last.Name, last.Spec.Snapshot, cmp.Or(failure.Task, "(unknown)"), failure.Cause).
		withRemedy("%s", d.rolloutRemedy(last, &releases[0]))
}

// currentPromotion returns the last Release of the Snapshot that was promoted last, or nil. The rerun of an older one
// may have ended since, and says nothing of it.
func currentPromotion(releases []konflux.Release) *konflux.Release {
	seen, last := map[string]bool{}, ""
	for _, release := range slices.Backward(releases) {
		if snapshot := release.Spec.Snapshot; !seen[snapshot] {
			seen[snapshot], last = true, snapshot
		}
	}
	return firstRelease(releases, func(r konflux.Release) bool { return r.Spec.Snapshot == last })
}
