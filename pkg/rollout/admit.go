package rollout

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/kube"
)

// admit refuses the image before any cluster is changed: if it was backed out, or if the tenants of any cluster of the
// hub have been hurt. It returns each cluster's status on the hub, also with a refusal.
func (r *run) admit(ctx context.Context) ([]Status, error) {
	statuses, failures := gather(r.clusters, func(c *Cluster) (status Status, _ error) {
		current, err := c.readHub(ctx)
		if err == nil {
			status, err = statusOf(current)
		}
		if err != nil {
			return status, fmt.Errorf("nothing was changed, as the hub could not be asked: %w", err)
		}
		if err = r.request.admit(current); err != nil {
			c.result.State = Failed
		}
		return status, err
	})
	if len(failures) > 0 {
		return statuses, failures[0]
	}
	overrides, err := listOverrides(ctx, r.config.Hub)
	if err != nil && !apierrors.IsForbidden(err) {
		return statuses, fmt.Errorf("nothing was changed, as the hub could not be asked: %w", err)
	}
	for _, stored := range overrides {
		// A record that cannot be read stops only the rollouts to its own cluster.
		other, _ := stateOf(setting{ref: kube.RefOf(&stored), stored: &stored})
		if err := other.refuseIfHarmed(); err != nil {
			return statuses, err
		}
		if err := r.request.admit(other); err != nil && r.policy.checksWholeHub {
			return statuses, fmt.Errorf("cluster %s: %w", other.ref.Namespace, err)
		}
	}
	return statuses, nil
}

// admit refuses an image that was backed out of a cluster, and any image if its tenants have been hurt.
func (req request) admit(current hubState) error {
	if slices.Contains(current.record.BackedOut, req.image.Digest) && !req.Force {
		return fmt.Errorf("%s %w", req.image, ErrBackedOut)
	}
	return current.refuseIfHarmed()
}
