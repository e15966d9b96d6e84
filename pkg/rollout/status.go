package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/utils/ptr"

	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/internal/resources"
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
	// ReplacedNodes is set if the override has replaced tenants' nodes. It stays when the harm is acknowledged.
	ReplacedNodes bool `json:"replacedNodes,omitempty"`
}

// requests reports whether the hub asks the cluster to run image.
func (s Status) requests(image Image) bool { return sameImage(s.Requested, image.String()) }

// Status reads the hub and the cluster. Only what the hub does not give is an error.
func (c *Cluster) Status(ctx context.Context) (Status, error) {
	current, err := c.readHub(ctx)
	if err == nil {
		err = c.checkName(ctx, current)
	}
	if err == nil {
		err = c.findHosting(ctx)
	}
	if err != nil {
		return Status{Cluster: c.name}, err
	}
	status, err := statusOf(current)
	if err != nil {
		return status, err
	}
	if c.hosting == nil {
		status.Unseen = "there is no kubeconfig context of that name, and no cluster proxy"
		return status, nil
	}
	operator, err := resources.Deployments.Get(ctx, c.hosting, operatorRef)
	if err != nil {
		status.Unseen = fmt.Sprintf("reading Deployment %s: %v", operatorRef, err)
		return status, ctx.Err()
	}
	status.Running = operatorContainer(operator).Image
	status.RolledOut = whyNotRolledOut(operator, status.Running) == ""
	return status, nil
}

func statusOf(current hubState) (Status, error) {
	r, p := current.record, current.progress
	harm, harmErr := current.harm()
	status := Status{
		Cluster: current.ref.Namespace, Requested: ptr.Deref(current.value, ""), BackedOut: r.BackedOut, Harm: harm,
		Since: p.Requested, Verified: p.Verified, Wave: p.Wave, Blamed: p.Blamed, ReplacedNodes: current.replacedNodes(),
	}
	status.Nightly = current.nightly()
	if current.hasLastRollout() && !current.is(r.Previous) {
		status.Undo = ptr.Deref(r.Previous, mceImage)
	}
	return status, errors.Join(current.progressErr, harmErr)
}

// Statuses returns the Status of each cluster. With an error, it still returns those that could be read.
func (o Override) Statuses(ctx context.Context, names ...string) ([]Status, error) {
	clusters, err := o.Clusters(names...)
	if err != nil {
		return nil, err
	}
	statuses, failures := gather(clusters, func(c *Cluster) (Status, error) {
		status, err := c.Status(ctx)
		if err != nil {
			return Status{}, err
		}
		return status, nil
	})
	return slices.DeleteFunc(statuses, func(s Status) bool { return s.Cluster == "" }), parallel.Summary(failures)
}

// RecordedWaves returns, for each cluster of the hub that a rollout in waves has reached, the name of its wave.
func RecordedWaves(ctx context.Context, hub *kube.Client) (map[string]string, error) {
	overrides, err := listOverrides(ctx, hub)
	if err != nil {
		return nil, fmt.Errorf("listing the ConfigMaps %s: %w", overridesName, err)
	}
	waves := map[string]string{}
	for _, stored := range overrides {
		// Whatever else the progress has, and whichever override it is about, an undo must find the cluster.
		p := gjson.Parse(stored.Annotations[progressAnnotation])
		if wave := cmp.Or(p.Get("wave").Str, p.Get("foundBy").Str); wave != "" {
			waves[stored.Namespace] = wave
		}
	}
	return waves, nil
}
