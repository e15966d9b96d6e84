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
	// ForwardOnly refuses a nightly that is older than the one that was rolled out last.
	ForwardOnly bool
	// Timeout is for each cluster; 15 minutes if zero.
	Timeout time.Duration
	// Settle is how long the operator must stay rolled out, as the agent edits it again after its job.
	Settle time.Duration
	Log    logrus.FieldLogger
}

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

// Undo gives each cluster what it had before its last rollout, and bars the digest from coming back.
func (o Override) Undo(ctx context.Context, clusters ...string) ([]Result, error) {
	return o.each(clusters, func(v *visit) error { return v.undo(ctx) })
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
		if err := do(v); err != nil {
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
			v.Log.Infof("%s: requested %s; undo would restore %s", v.cluster, image, describe(next.Previous))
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
		return fmt.Errorf("%w; the override stays: run again to go on waiting, or back out with nightshift rollout undo --cluster %s", err, v.cluster)
	}
	if !v.EnableCPOOverrides {
		v.noteInactiveOverrides(ctx)
	}
	return nil
}

func (v *visit) nextRecord(ctx context.Context, current setting, last record, image Image) (record, error) {
	if slices.Contains(last.BackedOut, image.Digest) && !v.Force {
		return last, fmt.Errorf("%s was backed out of this cluster, and returns only by force", image)
	}
	ours, _ := nightly.Parse(image.Nightly)
	if theirs, ok := nightly.Parse(last.Nightly); ok && v.ForwardOnly && !last.Undone && theirs.Time.After(ours.Time) {
		return last, fmt.Errorf("%s is older than %s, which was rolled out before it: nothing need be done", image.Nightly, last.Nightly)
	}
	next := record{Previous: current.value, BackedOut: last.BackedOut}
	// A rollout that is being repeated, or never took, is not what there is to go back to.
	tookHold := v.operator == nil || whyNotRolledOut(v.operator, last.Image) == ""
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

func (v *visit) undo(ctx context.Context) error {
	// Whatever is wrong with the agent, the hub must stop asking for the image.
	obstacle := v.checkAgent(ctx)
	check := v.newVerification(ctx, nil)
	err := untilUnopposed(func() error {
		current, r, err := v.readOverride(ctx)
		check.override, check.backedOut, v.result.Image = r.Previous, r.Image, ptr.Deref(r.Previous, "")
		switch {
		case err != nil:
			return err
		case r.Format == 0:
			return fmt.Errorf("there is no rollout to undo: ConfigMap %s has no record of one", current.ref)
		case r.Undone && current.is(r.Previous):
			v.Log.Infof("%s: the rollout of %s has been undone already", v.cluster, r.Image)
			return nil
		case r.Undone || !current.is(&r.Image):
			return fmt.Errorf("someone else has changed the override to %s since the rollout of %s, and that is not undone: ask them, or roll out the image that you want",
				describe(current.value), r.Image)
		}
		return v.restore(ctx, current, r)
	})
	if err == nil && obstacle != nil && !v.DryRun {
		err = fmt.Errorf("the override is restored, but %w", obstacle)
	}
	if err != nil {
		return err
	}
	return check.run(ctx)
}

// restore keeps a ConfigMap that the rollout made, since that holds the record. To the agent, empty is as good as gone.
func (v *visit) restore(ctx context.Context, current setting, r record) error {
	// The flag goes first: once the record says undone, nothing more is written.
	if r.AddedFlag {
		if err := v.removeFlag(ctx, r); err != nil {
			return err
		}
	}
	if r.Undone = true; !current.is(r.Previous) {
		r.BackedOut = append(r.BackedOut[max(0, len(r.BackedOut)+1-maxBackedOut):], digestOf(r.Image))
	}
	err := v.change(ctx, current, r.Previous, &r)
	if err == nil && !v.DryRun {
		v.Log.Infof("%s: restored %s, and backed out %s", v.cluster, describe(r.Previous), r.Image)
	}
	return err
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
