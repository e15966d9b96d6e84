package konflux

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/nightshift/nightshift/pkg/kube"
)

// Konflux's controllers and webhooks put these labels on what they make, so that a list can select.
const (
	labelPlan        = "release.appstudio.openshift.io/releasePlan"
	labelApplication = "appstudio.openshift.io/application"
)

// selectByLabel lists the objects that keep accepts, and has the server leave out those whose label has another value.
// An object that was made by hand, or saved, may lack the label, so those are asked for as well.
func selectByLabel[T any](
	ctx context.Context, cluster *kube.Client, resource kube.Resource[T], namespace, label, value string,
	keep func(*T) bool,
) ([]T, error) {
	if value == "" || len(validation.IsValidLabelValue(value)) > 0 {
		return resource.Select(ctx, cluster, namespace, "", keep)
	}
	labelled, err := resource.Select(ctx, cluster, namespace, label+"="+value, keep)
	if err != nil {
		return nil, err
	}
	unlabelled, err := resource.Select(ctx, cluster, namespace, "!"+label, keep)
	if err != nil {
		return nil, err
	}
	return append(labelled, unlabelled...), nil
}

// Releases lists the plan's Releases, newest first.
func (p *ReleasePlan) Releases(ctx context.Context, cluster *kube.Client) ([]Release, error) {
	isOurs := func(r *Release) bool { return r.Spec.ReleasePlan == p.Name }
	releases, err := selectByLabel(ctx, cluster, Releases, p.Namespace, labelPlan, p.Name, isOurs)
	if err != nil {
		return nil, fmt.Errorf("listing the Releases in %s: %w", p.Namespace, err)
	}
	slices.SortStableFunc(releases, func(a, b Release) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), strings.Compare(a.Name, b.Name))
	})
	return releases, nil
}

// PushSnapshots lists the Snapshots of merged code that the plan covers.
func (p *ReleasePlan) PushSnapshots(ctx context.Context, cluster *kube.Client) ([]Snapshot, error) {
	isOurs := func(s *Snapshot) bool { return p.Covers(s) && s.IsPush() }
	snapshots, err := selectByLabel(ctx, cluster, Snapshots, p.Namespace, labelApplication, p.Spec.Application, isOurs)
	if err != nil {
		return nil, fmt.Errorf("listing the Snapshots in %s: %w", p.Namespace, err)
	}
	return snapshots, nil
}

// Candidates lists the admissions that admit the plan, for Match to choose among. A plan without a target has none.
func (p *ReleasePlan) Candidates(ctx context.Context, cluster *kube.Client) ([]Admission, error) {
	if !p.HasTarget() {
		return nil, nil
	}
	admissions, err := Admissions.Select(ctx, cluster, p.Spec.Target, "", func(a *Admission) bool { return a.admits(p) })
	if err != nil {
		return nil, fmt.Errorf("listing the ReleasePlanAdmissions in %s: %w", p.Spec.Target, err)
	}
	return admissions, nil
}
