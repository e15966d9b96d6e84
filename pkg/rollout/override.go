package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/sirupsen/logrus"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/nightshift/nightshift/pkg/internal/logs"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/nightly"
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
)

// Result is what happened to one cluster.
type Result struct {
	Cluster string `json:"cluster"`
	State   State  `json:"state"`
	// Image is the override that was asked for; "" after an undo that leaves none.
	Image string `json:"image"`
	// Diff is empty if the hub had it already.
	Diff     string   `json:"diff,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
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
	Hub *kube.Client
	// Hosting has a client for each cluster that can be verified. The hub serves for local-cluster.
	Hosting map[string]*kube.Client
	DryRun  bool
	// EnableCPOOverrides adds that install flag.
	EnableCPOOverrides bool
	// Force allows a digest that has been backed out.
	Force bool
	// ForwardOnly skips a cluster that has been given a newer nightly.
	ForwardOnly bool
	// UndoOnly, a digest or a pull spec with one, makes Undo skip clusters whose last rollout was of another image.
	UndoOnly string
	// Timeout is for each cluster; 15 minutes if zero.
	Timeout time.Duration
	// Settle is how long the operator must stay rolled out, as the agent edits it again after its job.
	Settle time.Duration
	Log    logrus.FieldLogger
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
	result  *Result

	agentNamespace string
	// operator is as it was last seen, or nil.
	operator *appsv1.Deployment
}

// Apply rolls image out to each cluster in turn, and stops at the first failure.
func (o Override) Apply(ctx context.Context, image Image, clusters ...string) ([]Result, error) {
	return o.each(clusters, func(v *visit) error { return v.apply(ctx, image) })
}

func (o Override) each(clusters []string, do func(*visit) error) ([]Result, error) {
	o.Log, o.Timeout = logs.OrDiscard(o.Log), cmp.Or(o.Timeout, 15*time.Minute)
	if o.DryRun {
		o.Hub = o.Hub.DryRun()
	}
	results := make([]Result, len(clusters))
	for i, cluster := range clusters {
		if len(validation.IsDNS1123Label(cluster)) > 0 {
			return nil, fmt.Errorf("%q is not the name of a managed cluster", cluster)
		}
		results[i] = Result{Cluster: cluster, State: Untouched}
	}
	for i, cluster := range clusters {
		v := &visit{Override: o, cluster: cluster, hosting: o.Hosting[cluster], result: &results[i], agentNamespace: defaultAgentNamespace}
		if v.hosting == nil && cluster == "local-cluster" {
			v.hosting = o.Hub
		}
		err := do(v)
		if reason, skipped := errors.AsType[skip](err); skipped {
			v.result.State, v.result.Image = Skipped, ""
			v.warn("%s", reason)
		} else if err != nil {
			v.result.State = Failed
			return results, fmt.Errorf("cluster %s: %w", cluster, err)
		}
	}
	return results, nil
}

func (v *visit) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(v.result.Warnings, text) {
		v.result.Warnings = append(v.result.Warnings, text)
		v.Log.Warnf("%s: %s", v.cluster, text)
	}
}

func (v *visit) readOverride(ctx context.Context) (setting, record, error) {
	current, err := readSetting(ctx, v.Hub, kube.Ref{Namespace: v.cluster, Name: overridesName}, overrideKey)
	if err != nil {
		return current, record{}, err
	}
	r, err := current.record()
	return current, r, err
}

func (v *visit) change(ctx context.Context, s setting, value *string, r *record) error {
	err := s.write(ctx, v.Hub, value, r)
	if err == nil {
		v.result.Diff += s.diff(value)
	}
	return err
}

func (v *visit) apply(ctx context.Context, image Image) error {
	wanted := new(image.String())
	v.result.Image = *wanted
	if err := v.checkAgent(ctx); err != nil {
		return fmt.Errorf("nothing was changed, as %w", err)
	}
	check := v.newVerification(ctx, wanted)
	err := untilUnopposed(func() error {
		current, last, err := v.readOverride(ctx)
		if err != nil {
			return err
		}
		next, err := v.nextRecord(ctx, current, last, image)
		if err != nil || current.is(wanted) && reflect.DeepEqual(next, last) {
			return err
		}
		if err = v.change(ctx, current, wanted, &next); err == nil && !v.DryRun {
			v.Log.Infof("%s: requested %s; undo would go back to %s", v.cluster, image, ptr.Deref(next.Previous, "MCE's own image"))
		}
		return err
	})
	if err == nil && v.EnableCPOOverrides {
		err = v.addFlag(ctx)
	}
	if err != nil {
		return err
	}
	if err := check.run(ctx); errors.Is(err, errOverwritten) {
		return err
	} else if err != nil {
		return fmt.Errorf("%w; the override stays: run again to go on waiting, or back out on the same hub with nightshift rollout undo --cluster %s --image %s",
			err, v.cluster, image.Digest)
	}
	if v.result.State == Verified {
		v.markVerified(ctx, wanted)
	}
	if !v.EnableCPOOverrides {
		v.noteInactiveOverrides(ctx)
	}
	return nil
}

// markVerified keeps the image as the one to go back to, even if the operator is unwell when the next rollout begins.
func (v *visit) markVerified(ctx context.Context, image *string) {
	err := untilUnopposed(func() error {
		current, r, err := v.readOverride(ctx)
		if err != nil || r.Verified || r.Undone || r.Image != *image || !current.is(image) {
			return err
		}
		r.Verified = true
		return current.write(ctx, v.Hub, image, &r)
	})
	if err != nil {
		v.warn("the record does not say that the rollout was verified: %v", err)
	}
}

func (v *visit) nextRecord(ctx context.Context, current setting, last record, image Image) (record, error) {
	if slices.Contains(last.BackedOut, image.Digest) && !v.Force {
		return last, fmt.Errorf("%s was backed out of this cluster, and returns only by force", image)
	}
	ours, _ := nightly.Parse(image.Nightly)
	if theirs, ok := nightly.Parse(last.floor()); ok && v.ForwardOnly && theirs.Time.After(ours.Time) {
		return last, skip(fmt.Sprintf("%s is older than %s, which was rolled out before it", image.Nightly, last.floor()))
	}
	next := record{Previous: current.value, PreviousNightly: last.floor(), BackedOut: last.BackedOut}
	// A rollout that is being repeated, or never took, is not what there is to go back to.
	tookHold := last.Verified || v.operator == nil || whyNotRolledOut(v.operator, last.Image) == ""
	if !last.Undone && current.is(&last.Image) && (last.Image == image.String() || !tookHold) {
		next = last
	}
	if next.Image != image.String() || image.Nightly != "" {
		next.Nightly = image.Nightly
	}
	next.Format, next.Image = recordFormat, image.String()
	next.BackedOut = slices.DeleteFunc(slices.Clone(next.BackedOut), func(digest string) bool { return digest == image.Digest })
	if v.EnableCPOOverrides {
		flags, enabled, err := v.readFlags(ctx)
		if err != nil {
			return next, err
		} else if !enabled {
			next.AddedFlag, next.MadeFlags = true, flags.stored == nil
		}
	}
	return next, nil
}

// ConnectHosting connects to each cluster through the kubeconfig's context of that name. missing has the others, but
// for local-cluster, which needs none.
func ConnectHosting(kubeconfig kube.Kubeconfig, policy network.Policy, clusters []string) (hosting map[string]*kube.Client, missing []string, err error) {
	hosting = map[string]*kube.Client{}
	for _, kubeconfig.Context = range clusters {
		switch client, err := kubeconfig.Connect(policy); {
		case err == nil:
			hosting[kubeconfig.Context] = client
		case !errors.Is(err, kube.ErrNoContext):
			return nil, nil, fmt.Errorf("the hosting cluster %s: %w", kubeconfig.Context, err)
		case kubeconfig.Context != "local-cluster":
			missing = append(missing, kubeconfig.Context)
		}
	}
	return hosting, missing, nil
}
