package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

func (e *exam) findPlan(ctx context.Context) (Link, error) {
	isNamed := func(p *konflux.ReleasePlan) bool { return e.Plan == "" || p.Name == e.Plan }
	plans, err := konflux.ReleasePlans.Select(ctx, e.Konflux, e.Namespace, "", isNamed)
	if err != nil {
		return Unknown.as("listing the ReleasePlans in %s: %v", e.Namespace, err), nil
	}
	if len(plans) == 0 {
		return Broken.as("namespace %s has no %s", e.Namespace, strings.TrimSpace("ReleasePlan "+e.Plan)).
			fix("name the tenant's namespace with -n, or create the plan of pipelines/nightly-release-tag/samples"), nil
	}
	plans = slices.DeleteFunc(plans, func(p konflux.ReleasePlan) bool { return !p.HasTarget() })
	if len(plans) == 0 && e.Plan != "" {
		return Broken.as("ReleasePlan %s has no target, so it publishes no nightly", e.Plan).
			fix("name the plan whose admission maps to the stream with --plan"), nil
	}
	destination := ""
	if e.Source.Imagestream.Name != "" {
		destination = e.Source.Imagestream.String()
	}
	sure, possible := konflux.NightlyPlans(ctx, e.Konflux, plans, destination)
	e.planIsSure = sure != nil
	// The plan that promotes never auto-releases.
	choices := [][]konflux.ReleasePlan{automatic(sure), sure, automatic(possible), automatic(plans), possible}
	if i := slices.IndexFunc(choices, func(choice []konflux.ReleasePlan) bool { return len(choice) > 0 }); i >= 0 {
		plans = choices[i]
	} else if e.Plan == "" {
		return Broken.as("no ReleasePlan in %s publishes nightlies", e.Namespace).
			fix("create the plan and the admission of pipelines/nightly-release-tag/samples, or name yours with --plan"), nil
	}
	if len(plans) > 1 {
		var names []string
		for _, plan := range plans {
			names = append(names, plan.Name)
		}
		return Link{}, fmt.Errorf("%w: name one of %s", konflux.ErrWhichPlan, words.List(names))
	}
	e.plan = &plans[0]
	return Link{}, nil
}

func automatic(plans []konflux.ReleasePlan) []konflux.ReleasePlan {
	return slices.DeleteFunc(slices.Clone(plans), func(p konflux.ReleasePlan) bool { on, _ := p.AutoRelease(); return !on })
}

func (e *exam) checkPlan() Link {
	const attribution = "release.appstudio.openshift.io/standing-attribution"
	released := false
	if e.snapshot != nil {
		released, _ = e.snapshot.AutoReleased()
	}
	switch on, expression := e.plan.AutoRelease(); {
	case !on && !e.planIsSure:
		return Broken.as("ReleasePlan %s has auto-release off, and nothing shows that it is the plan for nightlies", e.plan.Name).
			fix("a plan that promotes must stay off. Only if this one publishes nightlies, set its label release.appstudio.openshift.io/auto-release to true")
	case !on:
		return Broken.as("ReleasePlan %s has auto-release off", e.plan.Name).
			fix("set its label release.appstudio.openshift.io/auto-release to true, and remove any annotation of that name. " +
				"That releases no Snapshot that exists already: use nightshift release SNAPSHOT")
	case e.plan.Labels[attribution] != "true":
		return Broken.as("ReleasePlan %s has no standing attribution, so an automated Release has no author and fails", e.plan.Name).
			fix("oc label -n %s releaseplan %s --overwrite %s=true", e.plan.Namespace, e.plan.Name, attribution)
	case expression != "" && !released:
		e.due = false
		return Unknown.as("ReleasePlan %s auto-releases by a CEL expression, which is not evaluated here: %s", e.plan.Name, expression)
	}
	return OK.as("ReleasePlan %s auto-releases", e.plan.Name)
}

func (e *exam) findAdmission(ctx context.Context) Link {
	if e.plan == nil {
		return needs("plan")
	}
	admissions, err := e.plan.Candidates(ctx, e.Konflux)
	if err != nil {
		return Unknown.as("%v", err)
	}
	if e.admission, err = e.plan.Match(admissions); err != nil {
		return Broken.as("%v", err).fix("exactly one admission in the plan's target must have the plan's namespace as its origin, and list its application")
	}
	return Link{}
}

func (e *exam) checkAdmission() Link {
	destinations := e.admission.Destinations()
	names := slices.Sorted(maps.Keys(destinations))
	matched := names
	if e.snapshot != nil {
		matched = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			return !slices.ContainsFunc(e.snapshot.Spec.Components, func(c snapshot.Component) bool { return c.Name == name })
		})
	}
	var fault error
	for _, name := range matched {
		if ref, err := imagestream.ParseRef(destinations[name]); err != nil {
			fault = fmt.Errorf("the destination-imagestream of %s: %w", name, err)
		} else if !slices.Contains(e.destinations, ref) {
			e.destinations = append(e.destinations, ref)
		}
	}
	switch {
	case e.admission.Blocks():
		return Broken.as("ReleasePlanAdmission %s blocks releases", e.admission.Name).
			fix("find out who set its label release.appstudio.openshift.io/block-releases, then set it to false")
	case len(matched) == 0:
		return Broken.as("ReleasePlanAdmission %s maps [%s], and the Snapshot has none of them", e.admission.Name, words.List(names)).
			fix("correct the names in spec.data.mapping.components; nightshift rehearse -f tries the result")
	case fault != nil:
		return Broken.as("ReleasePlanAdmission %s: %v", e.admission.Name, fault).fix("correct it in spec.data.mapping.components")
	}
	return OK.as("ReleasePlanAdmission %s admits the plan, and maps %s", e.admission.Name, words.List(matched))
}
