package doctor

import (
	"context"
	"fmt"
	"slices"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

// findAdmission sets d.admission, or else returns the link that says why it cannot.
func (d *diagnosis) findAdmission(ctx context.Context) Link {
	if d.plan == nil {
		return unknownWithout("plan")
	}
	admissions, err := d.plan.Candidates(ctx, d.Konflux)
	if err != nil {
		return unknown("%v", err)
	}
	d.admission, err = d.plan.Match(admissions)
	if err != nil {
		return broken("%v", err).withRemedy("exactly one admission in the plan's target must have " +
			"the plan's namespace as its origin, and list its application")
	}
	return Link{}
}

// mayBeMapped reports whether the admission maps a component. It is also true if that is not known.
func (d *diagnosis) mayBeMapped(component string) bool {
	if d.admission == nil || component == "" {
		return true
	}
	_, mapped := d.admission.Destinations()[component]
	return mapped
}

// mayBeBuilt reports whether the Snapshot has a component. It is also true if that is not known.
func (d *diagnosis) mayBeBuilt(component string) bool {
	if d.snapshot == nil {
		return true
	}
	return slices.ContainsFunc(d.snapshot.Spec.Components, func(c snapshot.Component) bool { return c.Name == component })
}

func (d *diagnosis) checkAdmission() Link {
	destinations := d.admission.Destinations()
	mapped := d.mappedComponents()
	var built []string
	var badDestination error
	var shared kube.Ref
	for _, component := range mapped {
		if !d.mayBeBuilt(component) {
			continue
		}
		built = append(built, component)
		ref, err := imagestream.ParseRef(destinations[component])
		switch {
		case err != nil:
			badDestination = fmt.Errorf("the destination-imagestream of %s: %w", component, err)
		case !slices.Contains(d.destinations, ref):
			d.destinations = append(d.destinations, ref)
		default:
			shared = ref
		}
	}

	subject := "ReleasePlanAdmission " + d.admission.Name
	switch {
	case d.admission.Blocks():
		return broken("%s blocks releases", subject).
			withRemedy("find out who set its label release.appstudio.openshift.io/block-releases, then set it to false")
	case len(built) == 0:
		return broken("%s maps [%s], and the Snapshot has none of them", subject, words.List(mapped)).
			withRemedy("correct the names in spec.data.mapping.components")
	case badDestination != nil:
		return broken("%s: %v", subject, badDestination).withRemedy("correct it in spec.data.mapping.components")
	case shared.Name != "":
		return broken("%s maps %s to %s, of which the release controller would test only one",
			subject, words.List(d.componentsOf(shared)), shared).
			withRemedy("give each component a destination-imagestream of its own")
	}
	return ok("%s admits the plan, and maps %s", subject, words.List(built))
}
