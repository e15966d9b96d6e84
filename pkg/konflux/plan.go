package konflux

import (
	"cmp"
	"context"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/kube"
)

// Blocks reports whether the admission fails every Release.
func (a *Admission) Blocks() bool {
	return a.Labels["release.appstudio.openshift.io/block-releases"] == "true"
}

// Destinations returns the destination-imagestream of each component that the admission maps, which may be "".
func (a *Admission) Destinations() map[string]string {
	destinations := map[string]string{}
	for _, entry := range gjson.GetBytes(a.Spec.Data, "mapping.components").Array() {
		name := entry.Get("name").String()
		destinations[name] = cmp.Or(entry.Get("destination-imagestream").String(), destinations[name])
	}
	return destinations
}

// HasTarget reports whether the plan leads to a managed pipeline. One without a target runs only a pipeline of the
// tenant's own, so it never publishes nightlies.
func (p *ReleasePlan) HasTarget() bool { return p.Spec.Target != "" }

// Admission reads the admissions of the plan's target, and returns the one that admits it.
func (p *ReleasePlan) Admission(ctx context.Context, cluster *kube.Client) (*Admission, error) {
	admissions, err := p.Candidates(ctx, cluster)
	if err != nil {
		return nil, err
	}
	return p.Match(admissions)
}

// mapsTo reports whether the admission maps a component to destination, or to any imagestream if that is "".
func (a *Admission) mapsTo(destination string) bool {
	for _, mapped := range a.Destinations() {
		if mapped != "" && (destination == "" || mapped == destination) {
			return true
		}
	}
	return false
}

// SharesApplication reports whether two different plans release the same Snapshots.
func (p *ReleasePlan) SharesApplication(other *ReleasePlan) bool {
	return p.Name != other.Name && p.group() == other.group()
}
