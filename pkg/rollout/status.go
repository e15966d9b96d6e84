package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/kube"
)

// Status is how one cluster stands.
type Status struct {
	Cluster string `json:"cluster"`
	// Requested is the override, or "" if there is none. Nightly is its tag, if it is known to be one.
	Requested string `json:"requested"`
	Nightly   string `json:"nightly,omitempty"`
	// Since is when the override last changed, and Verified since when the cluster has been seen to run it well.
	Since    time.Time `json:"since,omitzero"`
	Verified time.Time `json:"verified,omitzero"`
	// Wave is set if a rollout in waves made that change.
	Wave string `json:"wave,omitempty"`
	// Running is the image of the operator's Deployment. If that could not be read, Unseen says why.
	Running   string `json:"running,omitempty"`
	RolledOut bool   `json:"rolledOut"`
	Unseen    string `json:"unseen,omitempty"`
	// Undo is what an undo would give: a pull spec, or the words "MCE's own image". It is "" if there is nothing to undo.
	Undo      string   `json:"undo,omitempty"`
	BackedOut []string `json:"backedOut,omitempty"`
	// Blamed is a digest that was found to be at fault here.
	Blamed string `json:"blamed,omitempty"`
	Harm   *Harm  `json:"harm,omitempty"`
}

// Requests reports whether the hub asks the cluster to run image.
func (s Status) Requests(image Image) bool { return sameImage(s.Requested, image.String()) }

// Status reads the hub and the cluster. Only what the hub does not give is an error.
func (c *Cluster) Status(ctx context.Context) (Status, error) {
	v := c.visit
	status, err := c.HubStatus(ctx)
	if err == nil {
		err = v.findHosting(ctx)
	}
	if err != nil {
		return status, err
	}
	if v.hosting == nil {
		status.Unseen = "there is no way to reach the cluster"
		return status, nil
	}
	operator, err := deployments.Get(ctx, v.hosting, operatorRef)
	if err != nil {
		status.Unseen = fmt.Sprintf("reading Deployment %s: %v", operatorRef, err)
		return status, ctx.Err()
	}
	status.Running = operatorContainer(operator).Image
	status.RolledOut = whyNotRolledOut(operator, status.Running) == ""
	return status, nil
}

// HubStatus is Status without what the cluster itself says. Unlike the others, it may be called at any time.
func (c *Cluster) HubStatus(ctx context.Context) (Status, error) {
	current, r, err := c.visit.readOverride(ctx)
	if err != nil {
		return Status{Cluster: c.visit.cluster}, err
	}
	return statusOf(current, r)
}

func statusOf(current setting, r record) (Status, error) {
	p, progressErr := current.progress()
	harm, harmErr := current.harm()
	status := Status{
		Cluster: current.ref.Namespace, Requested: ptr.Deref(current.value, ""), BackedOut: r.BackedOut, Harm: harm,
		Since: p.Requested, Verified: p.Verified, Wave: p.Wave, Blamed: p.Blamed,
	}
	switch {
	case current.value == nil:
	case r.Undone && current.is(r.Previous):
		status.Nightly = r.PreviousNightly
	case !r.Undone && current.is(&r.Image):
		status.Nightly = r.Nightly
		if !current.is(r.Previous) {
			status.Undo = ptr.Deref(r.Previous, ownImage)
		}
	}
	return status, errors.Join(progressErr, harmErr)
}

// Statuses returns the Status of each cluster.
func (o Override) Statuses(ctx context.Context, names ...string) ([]Status, error) {
	clusters, err := o.Clusters(names...)
	if err != nil {
		return nil, err
	}
	statuses := make([]Status, len(clusters))
	failures := clusters.each(func(c *Cluster) (err error) {
		statuses[slices.Index(clusters, c)], err = c.Status(ctx)
		return err
	})
	return statuses, parallel.Summary(failures)
}

// Admit refuses an image before any cluster is changed: if it was backed out of one of them, or if the hub has a record
// of harm to any cluster's tenants. It returns each cluster's HubStatus, also with a refusal.
func (all Clusters) Admit(ctx context.Context, image Image) ([]Status, error) {
	if len(all) == 0 {
		return nil, nil
	}
	statuses := make([]Status, len(all))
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
		return statuses, failures[0]
	}
	return statuses, refuseIfAnyHarmed(ctx, all[0].visit.Hub)
}

// refuseIfAnyHarmed looks at the clusters that are not part of the rollout too, if the account may list them.
func refuseIfAnyHarmed(ctx context.Context, hub *kube.Client) error {
	overrides, err := configMaps.ListNamed(ctx, hub, overridesName)
	if err != nil && !apierrors.IsForbidden(err) {
		return fmt.Errorf("nothing was changed, as the hub could not be asked: %w", err)
	}
	for _, stored := range overrides {
		if err := (setting{ref: kube.RefOf(&stored), stored: &stored}).refuseIfHarmed(); err != nil {
			return err
		}
	}
	return nil
}
