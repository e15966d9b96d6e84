package doctor

import (
	"context"
	"fmt"
	"strings"

	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/konflux"
)

// findPlan sets d.plan, or else returns the link that says why it cannot. The error is for several plans that fit.
func (d *diagnosis) findPlan(ctx context.Context) (Link, error) {
	const samples = "pipelines/nightly-release-tag/samples"
	isNamed := func(p *konflux.ReleasePlan) bool { return d.Plan == "" || p.Name == d.Plan }
	all, err := konflux.ReleasePlans.List(ctx, d.Konflux, d.Namespace, "")
	if err != nil {
		return unknown("listing the ReleasePlans in %s: %v", d.Namespace, err), nil
	}
	d.plans = all
	plans := filter(all, isNamed)
	if len(plans) == 0 {
		return broken("namespace %s has no %s", d.Namespace, strings.TrimSpace("ReleasePlan "+d.Plan)).
			withRemedy("name the tenant's namespace with -n, or create the plan of %s", samples), nil
	}
	plans = filter(plans, (*konflux.ReleasePlan).HasTarget)
	if len(plans) == 0 && d.Plan != "" {
		return broken("ReleasePlan %s has no target, so it publishes no nightly", d.Plan).
			withRemedy("name the plan whose admission maps to the stream with --plan"), nil
	}

	destination := ""
	if d.Source.Imagestream.Name != "" {
		destination = d.Source.Imagestream.String()
	}
	choice := konflux.ChooseNightlyPlan(ctx, d.Konflux, plans, destination)
	d.planIsSure = len(choice.Mapped) > 0
	if d.Plan == "" {
		plans = choice.Likeliest
	} else if !d.planIsSure && !autoReleases(&plans[0]) {
		// The named plan may be the one that promotes the nightlies of another.
		others := filter(all, func(p *konflux.ReleasePlan) bool { return p.SharesApplication(&plans[0]) })
		if mapped := konflux.ChooseNightlyPlan(ctx, d.Konflux, others, destination).Mapped; len(mapped) == 1 {
			plans, d.planIsSure = mapped, true
		}
	}
	switch len(plans) {
	case 0:
		return broken("no ReleasePlan in %s publishes nightlies", d.Namespace).
			withRemedy("create the plan and the admission of %s, or name yours with --plan", samples), nil
	case 1:
		d.plan = &plans[0]
		return Link{}, nil
	}
	var names []string
	for _, plan := range plans {
		names = append(names, plan.Name)
	}
	return Link{}, fmt.Errorf("%w: name one of %s", konflux.ErrWhichPlan, words.List(names))
}

func autoReleases(plan *konflux.ReleasePlan) bool {
	on, _ := plan.AutoRelease()
	return on
}

func (d *diagnosis) checkPlan() Link {
	const (
		attribution = "release.appstudio.openshift.io/standing-attribution"
		turnOn      = "set its label release.appstudio.openshift.io/auto-release to true"
	)
	name := d.plan.Name
	on, expression := d.plan.AutoRelease()
	released, catchUp := false, ""
	if d.snapshot != nil {
		released, _ = d.snapshot.AutoReleased()
		catchUp = ". That releases no Snapshot that exists already, so then: " + d.releaseCommand(d.snapshot.Name)
	}
	switch {
	case !on && !d.planIsSure:
		return broken("ReleasePlan %s has auto-release off, and nothing shows that it is the plan for nightlies", name).
			withRemedy("a plan that promotes must stay off. Only if this one publishes nightlies, %s", turnOn)
	case !on:
		return broken("ReleasePlan %s has auto-release off", name).
			withRemedy("%s, and remove any annotation of that name%s", turnOn, catchUp)
	case d.plan.Labels[attribution] != "true":
		return broken("ReleasePlan %s has no standing attribution, so an automated Release has no author and fails", name).
			withRemedy("%s", d.ocAtKonflux("label -n "+d.Namespace+" releaseplan "+name+" --overwrite "+attribution+"=true"))
	case expression != "" && !released:
		d.expectRelease = false
		return expectedGap("ReleasePlan %s auto-releases by a CEL expression, which is not evaluated here: %s",
			name, expression)
	}
	return ok("ReleasePlan %s auto-releases", name)
}
