package konflux

import (
	"cmp"
	"context"
	"fmt"
	"slices"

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

// Admission reads the admissions of the plan's target, and returns the one that admits it.
func (p *ReleasePlan) Admission(ctx context.Context, cluster *kube.Client) (*Admission, error) {
	admissions, err := Admissions.List(ctx, cluster, p.Spec.Target, "")
	if err != nil {
		return nil, fmt.Errorf("listing the ReleasePlanAdmissions in %s: %w", p.Spec.Target, err)
	}
	return p.Match(admissions)
}

// NightlyPlans is sure of the plans whose admission has a destination-imagestream: this one, unless it is "". Those
// whose admission cannot be found are possible.
func NightlyPlans(ctx context.Context, cluster *kube.Client, plans []ReleasePlan, destination string) (sure, possible []ReleasePlan) {
	byTarget := map[string][]Admission{}
	for _, plan := range plans {
		if _, asked := byTarget[plan.Spec.Target]; !asked {
			byTarget[plan.Spec.Target], _ = Admissions.List(ctx, cluster, plan.Spec.Target, "")
		}
		admission, err := plan.Match(byTarget[plan.Spec.Target])
		if err != nil {
			possible = append(possible, plan)
			continue
		}
		for _, mapped := range admission.Destinations() {
			if mapped != "" && cmp.Or(destination, mapped) == mapped {
				sure = append(sure, plan)
				break
			}
		}
	}
	return sure, possible
}

// Releases lists the plan's Releases, newest first.
func (p *ReleasePlan) Releases(ctx context.Context, cluster *kube.Client) ([]Release, error) {
	releases, err := Releases.List(ctx, cluster, p.Namespace, "")
	if err != nil {
		return nil, fmt.Errorf("listing the Releases in %s: %w", p.Namespace, err)
	}
	releases = slices.DeleteFunc(releases, func(r Release) bool { return r.Spec.ReleasePlan != p.Name })
	slices.SortStableFunc(releases, func(a, b Release) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	return releases, nil
}
