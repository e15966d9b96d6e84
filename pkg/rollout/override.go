package rollout

import (
	"context"
	"fmt"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/kube"
)

// State is how far the rollout to one cluster got.
type State string

// Only Verified says that the cluster runs the image.
const (
	Planned   State = "planned"
	Requested State = "requested, not verified"
	Verified  State = "verified"
	Skipped   State = "skipped"
	Failed    State = "failed"
	Untouched State = "not started"
	// Undone is for a rollout in waves that has taken its own change back, and has verified that.
	Undone State = "undone"
)

// Result is what happened to one cluster.
type Result struct {
	Cluster string `json:"cluster"`
	State   State  `json:"state"`
	// Image is the override that was asked for. It is "" if the cluster was skipped, or an undo leaves no override.
	Image string `json:"image"`
	// Diff is the change to the hub's ConfigMaps. It is empty if none was needed.
	Diff     string   `json:"diff,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Wave is set in a rollout in waves.
	Wave string `json:"wave,omitempty"`
	// VerifiedSince is the time that the hub has recorded.
	VerifiedSince time.Time `json:"verifiedSince,omitzero"`
	// TenantsChecked is set if the cluster's HostedClusters and NodePools have been compared with what they were.
	TenantsChecked bool `json:"tenantsChecked,omitempty"`
	// Excused are the tenants that say nothing of the image, each with the reason.
	Excused []string `json:"excused,omitempty"`
	// Hold is set if the cluster was skipped to keep what it has.
	Hold *Hold `json:"hold,omitempty"`
}

// Unverified returns an ErrUnverified that names the clusters which were only asked to change, or nil.
func Unverified(results []Result) error {
	var clusters []string
	for _, result := range results {
		if result.State == Requested {
			clusters = append(clusters, result.Cluster)
		}
	}
	if clusters == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", words.List(clusters), ErrUnverified)
}

// AtOnce is how many clusters are read, or taken back, at the same time.
const AtOnce = 100

// The values of Override.Settle.
const (
	// DefaultSettle lets a new operator win its election, and reach every tenant.
	DefaultSettle = 5 * time.Minute
	// DefaultSettleBack lets the agent finish: it edits the operator again after its job.
	DefaultSettleBack = 30 * time.Second
	NoSettling        = time.Duration(-1)
)

// Override says how the hub and its clusters are reached, and how long they are waited for.
type Override struct {
	// Hub is required.
	Hub *kube.Client
	// Hosting has a client for each cluster that can be verified. The hub serves for itself.
	Hosting map[string]*kube.Client
	// DryRun checks everything and gives each cluster's Diff, but changes nothing.
	DryRun bool
	// Timeout is for each cluster's install, and again for its tenants after the settling time; 15 minutes if zero.
	Timeout time.Duration
	// Settle is how long the operator must stay rolled out before the tenants are judged, and how long one of them may
	// be unhealthy. If it is zero, DefaultSettle applies, or DefaultSettleBack in an undo or a clear.
	Settle time.Duration
	// Poll is the pause between two looks at a cluster. If it is zero, the pause grows from very short to five seconds.
	Poll time.Duration
	Log  logrus.FieldLogger

	// budget is shared by the clusters of one run.
	budget *tenantBudget
}

// Apply rolls an image out to these clusters in turn. For waves or options, use the type Apply.
func (o Override) Apply(ctx context.Context, image Image, names ...string) ([]Result, error) {
	return Apply{Override: o}.Run(ctx, image, List(names...))
}

// Undo takes back these clusters' last rollout. For options, use the type Undo.
func (o Override) Undo(ctx context.Context, names ...string) ([]Result, error) {
	return Undo{Override: o}.Run(ctx, names...)
}

// Clear removes these clusters' overrides. For waves or options, use the type Clear.
func (o Override) Clear(ctx context.Context, names ...string) ([]Result, error) {
	return Clear{Override: o}.Run(ctx, names...)
}
