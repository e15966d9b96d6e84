package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/internal/order"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/nightly"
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
	var warnings []string
	for i, plan := range plans {
		releases, err := plan.Releases(ctx, d.Konflux)
		if err != nil {
			return unknown("%v", err)
		}
		warnings = append(warnings, d.promotionExpiries(&plan, releases)...)
		if link := d.judgePromotion(ctx, &plan, releases); i == 0 || (link.State == Broken && worst.State != Broken) {
			worst = link
		}
	}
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
	if last := d.lastPromoted(); last != nil {
		for _, name := range last.Promotions() {
			release, err := konflux.Releases.Get(ctx, d.Konflux, kube.Ref{Namespace: d.Namespace, Name: name})
			if err == nil {
				named[release.Spec.ReleasePlan] = true
			} else if isOutage(err) {
				return nil, fmt.Errorf("reading Release %s: %w", name, err)
			}
		}
	}
	for _, plan := range filter(d.plans, func(p *konflux.ReleasePlan) bool { return ofOneApplication(p, d.plan) }) {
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
	settings := gjson.GetBytes(admission.Spec.Data, "nightshift.rollout-operator")
	named := settings.Get("imagestream").Str
	return settings.Exists() && (named == "" || named == d.Source.Imagestream.String())
}

func (d *diagnosis) lastPromoted() *stream.Nightly {
	promoted := filter(d.nightlies(), func(n *stream.Nightly) bool { return len(n.Promotions()) > 0 })
	if len(promoted) == 0 {
		return nil
	}
	return &promoted[0]
}

func (d *diagnosis) judgePromotion(ctx context.Context, plan *konflux.ReleasePlan, releases []konflux.Release) Link {
	n, err := d.stream.Accepted(stream.Latest)
	switch {
	case errors.Is(err, stream.ErrNoneAccepted):
		return ok("no nightly is Accepted, so there is nothing to promote")
	case errors.Is(err, stream.ErrWhichComponent):
		return outOfSight("%v", err)
	case err != nil:
		return unknown("%v", err)
	}
	snapshot := nightly.OriginOf(n.Annotations).Snapshot
	release := firstRelease(releases, func(r konflux.Release) bool { return r.Spec.Snapshot == snapshot })
	link := d.judgePromoted(ctx, plan, n, release)
	if release == nil && len(n.Promotions()) == 0 {
		link = d.judgeUnpromoted(ctx, plan, n)
	}
	// Some promotion may always be on its way, which must not hide that they fail.
	last := firstRelease(releases, func(r konflux.Release) bool { return r.Finished() })
	if current := currentPromotion(releases); current != nil && current.Finished() {
		last = current
	}
	if link.State == Broken || last == nil || !last.Failed() {
		return link
	}
	task, cause := last.FailedTask()
	return broken("Release %s, which promotes Snapshot %s, failed in task %s: %s",
		last.Name, last.Spec.Snapshot, cmp.Or(task, "(unknown)"), cause).
		withRemedy("%s", rolloutRemedy(last, cause, &releases[0]))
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

func (d *diagnosis) judgePromoted(
	ctx context.Context, plan *konflux.ReleasePlan, n *stream.Nightly, release *konflux.Release,
) Link {
	switch {
	case release == nil:
		return outOfSight("%s was promoted, and its Release has expired", n.Tag)
	case release.Finished():
		return ok("%s was promoted as Release %s", n.Tag, release.Name)
	case d.isStuck(ctx, plan, release):
		return broken("Release %s, made %s, has not finished", release.Name, d.ago(release.CreationTimestamp.Time)).
			withRemedy("see why it is stuck: oc describe -n %s release %s", release.Namespace, release.Name)
	}
	return waiting("%s was promoted, and Release %s is running", n.Tag, release.Name)
}

func (d *diagnosis) judgeUnpromoted(ctx context.Context, plan *konflux.ReleasePlan, n *stream.Nightly) Link {
	if last := d.lastPromoted(); last != nil {
		older, err := order.Older(ctx, d.Git.History,
			order.Of(n.Tag, n.Annotations, n.Arrived), order.Of(last.Tag, last.Annotations, last.Arrived))
		if older {
			return ok("%s is older than %s, which was promoted", n.Tag, last.Tag)
		}
		if errors.Is(err, network.ErrUnavailable) {
			return unknown("%v", err)
		}
	}
	if d.since(cmp.Or(n.Judged, n.Adopted.Add(d.StuckAfter))) <= timeToPromote && !d.promotionHasLapsed(n) {
		return waiting("%s is about to be promoted", n.Tag)
	}
	return broken("%s is Accepted, but has not been promoted by ReleasePlan %s", n.Tag, plan.Name).
		withRemedy("see the log of the CronJob promote-accepted in %s, or the events of the release controller "+
			"if that promotes", plan.Namespace)
}

// promotionHasLapsed reports whether the two Accepted nightlies before n were passed over too. Otherwise each new one
// would hide, for an hour, that none is promoted. One alone may have been of an older commit.
func (d *diagnosis) promotionHasLapsed(n *stream.Nightly) bool {
	before := d.stream.AcceptedBefore(n)
	if before == nil || len(before.Promotions()) > 0 {
		return false
	}
	earlier := d.stream.AcceptedBefore(before)
	return earlier != nil && len(earlier.Promotions()) == 0
}
