package konflux

import (
	"context"
	"slices"

	"github.com/nightshift/nightshift/pkg/kube"
)

// PlanChoice says which of some plans publish nightlies.
type PlanChoice struct {
	// Mapped are those whose admission maps a component to the imagestream.
	Mapped []ReleasePlan
	// unreadable are those that have a target, but whose admission cannot be read or found.
	unreadable []ReleasePlan
	// Likeliest are those with the best evidence. One that auto-releases is preferred, since a plan that promotes
	// nightlies never does.
	Likeliest []ReleasePlan
}

// ChooseNightlyPlan looks among plans for the one that publishes nightlies to the imagestream destination, or to any
// imagestream if destination is "".
func ChooseNightlyPlan(
	ctx context.Context, cluster *kube.Client, plans []ReleasePlan, destination string,
) (choice PlanChoice) {
	admitsAny := func(a *Admission) bool {
		return slices.ContainsFunc(plans, func(plan ReleasePlan) bool { return a.admits(&plan) })
	}
	byTarget := map[string][]Admission{}
	for _, plan := range plans {
		if !plan.HasTarget() {
			continue
		}
		if _, asked := byTarget[plan.Spec.Target]; !asked {
			// If they cannot be read, no admission matches.
			byTarget[plan.Spec.Target], _ = Admissions.Select(ctx, cluster, plan.Spec.Target, "", admitsAny)
		}
		admission, err := plan.Match(byTarget[plan.Spec.Target])
		if err != nil {
			choice.unreadable = append(choice.unreadable, plan)
		} else if admission.mapsTo(destination) {
			choice.Mapped = append(choice.Mapped, plan)
		}
	}
	for _, candidates := range [][]ReleasePlan{
		autoReleasing(choice.Mapped),
		choice.Mapped,
		autoReleasing(choice.unreadable),
		autoReleasing(plans), // Its admission maps to no such stream, which may be the mistake.
		choice.unreadable,
	} {
		if len(candidates) > 0 {
			choice.Likeliest = candidates
			break
		}
	}
	return choice
}

// isCertain reports whether the likeliest plan has no rival, and so is safe to release by. An unreadable one that does
// not auto-release may be the one that promotes, which would ship a Snapshot untested.
func (c PlanChoice) isCertain() bool {
	if len(c.Mapped) > 0 {
		return len(c.Mapped) == 1
	}
	return len(c.unreadable) == 1 && len(autoReleasing(c.unreadable)) == 1
}

func autoReleasing(plans []ReleasePlan) []ReleasePlan {
	return slices.DeleteFunc(slices.Clone(plans), func(plan ReleasePlan) bool {
		on, _ := plan.AutoRelease()
		return !on || !plan.HasTarget()
	})
}
