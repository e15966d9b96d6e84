package prune

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/jobspec"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/stream"
)

// OtherDestinations returns the other streams of the admissions that publish a tenant's nightlies to this one.
func OtherDestinations(
	ctx context.Context, cluster *kube.Client, tenant string, named kube.Ref,
) (others []kube.Ref, _ error) {
	plans, err := konflux.ReleasePlans.List(ctx, cluster, tenant, "")
	if err != nil {
		return nil, fmt.Errorf("listing the ReleasePlans in %s: %w", tenant, err)
	}
	mapped := konflux.ChooseNightlyPlan(ctx, cluster, plans, named.String()).Mapped
	if len(mapped) == 0 {
		return nil, fmt.Errorf("no admission of a ReleasePlan in %s was seen to map to %s", tenant, named)
	}
	for _, plan := range mapped {
		admission, err := plan.Admission(ctx, cluster)
		if err != nil {
			return nil, err
		}
		for _, destination := range slices.Sorted(maps.Values(admission.Destinations())) {
			if ref, err := imagestream.ParseRef(destination); err == nil && ref != named && !slices.Contains(others, ref) {
				others = append(others, ref)
			}
		}
	}
	return others, nil
}

// RunWith is Run for the job's stream and then for each of the others, and adds up their outcomes. One that fails does
// not keep the rest from being pruned. Another stream is passed over if it is missing, or the account
// may not prune it.
func (j Job) RunWith(ctx context.Context, others ...kube.Ref) (Outcome, error) {
	total, failure := j.Run(ctx)
	for _, ref := range others {
		j.Source.Imagestream = ref
		outcome, err := j.Run(ctx)
		total.Due = append(total.Due, outcome.Due...)
		total.Deleted = append(total.Deleted, outcome.Deleted...)
		total.Changed = append(total.Changed, outcome.Changed...)
		total.Remaining += outcome.Remaining
		if apierrors.IsForbidden(err) || errors.Is(err, stream.ErrNoImagestream) {
			jobspec.Logger(j.Log).Warnf("%s is not pruned: %v", ref, err)
		} else {
			failure = errors.Join(failure, err)
		}
	}
	return total, failure
}
