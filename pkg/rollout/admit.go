package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/kube"
)

// ErrBackedOut matches the refusal of an image whose rollout was undone. Override.Force lifts it.
var ErrBackedOut = errors.New("was backed out of this cluster")

// Admit refuses an image before any cluster of a fleet is changed: if it was backed out of any cluster of the hub, or
// if any cluster's tenants have been hurt. It returns each cluster's HubStatus, also with a refusal.
func (all Clusters) Admit(ctx context.Context, image Image) ([]Status, error) {
	if len(all) == 0 {
		return nil, nil
	}
	statuses, others, err := all.admit(ctx, image)
	if err != nil {
		return statuses, err
	}
	for _, other := range others {
		last, _ := other.record() // One that cannot be read stops only the rollouts to its own cluster.
		if err := all[0].visit.admit(other, last, image); err != nil {
			return statuses, fmt.Errorf("cluster %s: %w", other.ref.Namespace, err)
		}
	}
	return statuses, nil
}

// admit is Admit, except that it lets pass an image which was backed out only of other clusters. It also returns the
// overrides of all the hub's clusters, if the account may list them.
func (all Clusters) admit(ctx context.Context, image Image) (statuses []Status, onHub []setting, err error) {
	if len(all) == 0 {
		return nil, nil, nil
	}
	statuses = make([]Status, len(all))
	failures := all.each(func(c *Cluster) error {
		current, r, err := c.visit.readOverride(ctx)
		if err == nil {
			statuses[slices.Index(all, c)], err = statusOf(current, r)
		}
		if err == nil {
			return c.visit.admit(current, r, image)
		}
		return fmt.Errorf("nothing was changed, as the hub could not be asked: %w", err)
	})
	if len(failures) > 0 {
		return statuses, nil, failures[0]
	}
	overrides, err := configMaps.ListNamed(ctx, all[0].visit.Hub, overridesName)
	if err != nil && !apierrors.IsForbidden(err) {
		return statuses, nil, fmt.Errorf("nothing was changed, as the hub could not be asked: %w", err)
	}
	for _, stored := range overrides {
		override := setting{ref: kube.RefOf(&stored), stored: &stored}
		if err := override.refuseIfHarmed(); err != nil {
			return statuses, nil, err
		}
		onHub = append(onHub, override)
	}
	return statuses, onHub, nil
}

// admit refuses an image that was backed out of the cluster, and any image if its tenants have been hurt.
func (v *visit) admit(current setting, last record, image Image) error {
	if slices.Contains(last.BackedOut, image.Digest) && !v.Force {
		return fmt.Errorf("%s %w", image, ErrBackedOut)
	}
	return current.refuseIfHarmed()
}
