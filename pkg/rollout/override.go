package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sirupsen/logrus"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/required"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/stream"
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
	// VerifiedSince is the time that the hub has recorded, from which a soak counts.
	VerifiedSince time.Time `json:"verifiedSince,omitzero"`
	// TenantsChecked is set if the cluster's HostedClusters and NodePools have been compared with what they were.
	TenantsChecked bool `json:"tenantsChecked,omitempty"`
}

// Unverified returns an error that names the clusters which were only asked to change, or nil if there are none.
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
	return fmt.Errorf("%s: %s", words.List(clusters), Requested)
}

// Override changes the operator of single clusters, through their ConfigMaps on the hub.
type Override struct {
	// Hub is required.
	Hub *kube.Client
	// Hosting has a client for each cluster that can be verified. The hub serves for itself.
	Hosting map[string]*kube.Client
	// DryRun checks everything and gives each cluster's Diff, but changes nothing.
	DryRun bool
	// EnableCPOOverrides has the agent install the operator with CPO overrides turned on.
	EnableCPOOverrides bool
	// Force allows a digest that has been backed out, and lets Clear remove an override that someone else has set.
	Force bool
	// ForwardOnly skips a cluster that has been given a newer nightly.
	ForwardOnly bool
	// Nightlies and Git tell ForwardOnly which of two nightlies is the older: their commits decide, or else the times
	// at which they reached the stream. For a nightly that Nightlies lacks, the time in its name is used.
	Nightlies *stream.Stream
	Git       gitsource.Client
	// UndoOnly, a digest or a pull spec with one, makes Undo skip clusters whose last rollout was of another image.
	UndoOnly string
	// Timeout is for each cluster; 15 minutes if zero.
	Timeout time.Duration
	// Settle is how long the operator must stay rolled out, as the agent edits it again after its job.
	// It is also how long a HostedCluster may be unhealthy.
	Settle time.Duration
	// Poll is the pause between two looks at a cluster. If it is zero, the pause grows from very short to five seconds.
	Poll time.Duration
	// Parallel is how many clusters Undo, Clear, Acknowledge and Statuses take at once; one if zero.
	Parallel int
	// Registry, if set, lets Clear find out whether MCE's own image is older than the override.
	Registry *registry.Client
	Log      logrus.FieldLogger
}

// A skip is the reason to leave one cluster as it is, and go on to the next.
type skip string

func (s skip) Error() string { return string(s) }

// A visit is the work on one cluster.
type visit struct {
	Override
	cluster string
	// hosting is nil if there is only the hub.
	hosting *kube.Client
	result  Result
	// progress is as it was last read or written.
	progress progress

	agentNamespace string
	// degraded is whether the addon reported that when the agent was last checked.
	degraded bool
	// operator is as it was last seen, or nil.
	operator *appsv1.Deployment
}

// Apply rolls image out to each cluster in turn, and stops at the first failure. Once it has begun, it returns a result
// for every cluster, also with an error.
func (o Override) Apply(ctx context.Context, image Image, names ...string) ([]Result, error) {
	fields := required.Fields{
		"Hub": o.Hub != nil, "the image's Repository": image.Repository != "", "the image's Digest": image.Digest != "",
	}
	if err := fields.Check("rollout.Override"); err != nil {
		return nil, err
	}
	clusters, err := o.Clusters(names...)
	if err != nil {
		return nil, err
	}
	if _, _, err := clusters.admit(ctx, image); err != nil {
		return clusters.Results(), err
	}
	for _, cluster := range clusters {
		err := cluster.Request(ctx, image, "")
		if err == nil {
			err = cluster.Verify(ctx)
		}
		if err != nil {
			return clusters.Results(), err
		}
	}
	return clusters.Results(), nil
}

// warn gives each warning once, however often a wait meets its cause.
func (v *visit) warn(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if !slices.Contains(v.result.Warnings, text) {
		v.result.Warnings = append(v.result.Warnings, text)
		v.Log.Warnf("%s: %s", v.cluster, text)
	}
}

// warnUnlessOutage makes a warning of a refused read, since not every account may read everything. An outage stays an
// error, so that a check is not passed only because the server was down.
func (v *visit) warnUnlessOutage(what string, err error) error {
	if errors.Is(err, network.ErrUnavailable) {
		return fmt.Errorf("%s: %w", what, err)
	}
	v.warn("%s: %v", what, err)
	return nil
}

func (v *visit) readOverride(ctx context.Context) (setting, record, error) {
	current, err := readSetting(ctx, v.Hub, kube.Ref{Namespace: v.cluster, Name: overridesName}, overrideKey)
	if err != nil {
		return current, record{}, err
	}
	r, err := current.record()
	return current, r, err
}

// change writes a setting as setting.write does, and adds the difference to the result.
func (v *visit) change(ctx context.Context, s setting, value *string, beside notes) error {
	if err := s.write(ctx, v.Hub, value, beside); err != nil {
		return err
	}
	v.result.Diff += s.diff(value)
	return nil
}
