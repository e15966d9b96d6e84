package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/nightshift/nightshift/pkg/internal/required"
	"github.com/nightshift/nightshift/pkg/network"
)

// ErrRolloutsDiffer matches the refusal to undo several rollouts at once. Override.UndoOnly chooses one.
var ErrRolloutsDiffer = errors.New("the clusters' last rollouts differ")

// Undo gives each cluster what it had before its last rollout. Without Force, Apply then refuses the undone digest.
func (o Override) Undo(ctx context.Context, clusters ...string) ([]Result, error) {
	if err := (required.Fields{"Hub": o.Hub != nil}).Check("rollout.Override"); err != nil {
		return nil, err
	}
	if o.UndoOnly == "" && len(clusters) > 1 {
		if err := o.checkOneRollout(ctx, clusters); err != nil {
			return nil, err
		}
	}
	return o.visitEach(clusters, func(v *visit) error { return v.undo(ctx) })
}

// checkOneRollout protects the clusters that a failed rollout never reached, whose last rollout was a good one.
func (o Override) checkOneRollout(ctx context.Context, clusters []string) error {
	var images, described []string
	for _, cluster := range clusters {
		v := &visit{Override: o, cluster: cluster}
		_, r, err := v.readOverride(ctx)
		// An outage may be over when this cluster's turn comes. Any other error will be met again, and reported then.
		if errors.Is(err, network.ErrUnavailable) {
			return err
		}
		if err == nil && r.Image != "" {
			images = append(images, r.Image)
			described = append(described, cluster+" of "+r.Image)
		}
	}
	if len(slices.CompactFunc(images, sameImage)) > 1 {
		return fmt.Errorf("%w (%s): name the one to undo", ErrRolloutsDiffer, strings.Join(described, ", "))
	}
	return nil
}

func (v *visit) undo(ctx context.Context) error {
	// The hub comes first: whatever is wrong with the hosting cluster, the hub must stop asking for the image.
	var undone record
	err := retryOnConflict(func() error {
		current, r, err := v.readOverride(ctx)
		if err != nil {
			return err
		}
		undone = r
		v.result.Image = ptr.Deref(r.Previous, "")
		return v.undoOnHub(ctx, current, r)
	})
	if err != nil {
		return err
	}
	check := &verification{visit: v, override: undone.Previous, backedOut: undone.Image}
	if err := check.prepare(ctx); err != nil && !v.DryRun {
		return fmt.Errorf("the override is restored, but %w", err)
	}
	return check.run(ctx)
}

func (v *visit) undoOnHub(ctx context.Context, current setting, r record) error {
	switch {
	case v.UndoOnly != "" && !sameImage(r.Image, v.UndoOnly):
		return skip("it has no rollout of " + v.UndoOnly + " to undo")
	case r.Format == 0:
		return fmt.Errorf("there is no rollout to undo: ConfigMap %s has no record of one", current.ref)
	case r.Undone && current.is(r.Previous):
		v.Log.Infof("%s: the rollout of %s has been undone already", v.cluster, r.Image)
		return nil
	case r.Undone || !current.is(&r.Image):
		return fmt.Errorf("someone else has changed the override to %s since the rollout of %s, and that is not undone: "+
			"ask them, or roll out the image that you want", describeOverride(current.value), r.Image)
	case current.is(r.Previous) && !r.AddedFlag:
		return fmt.Errorf("there is nothing to undo: the override was %s before the rollout too, "+
			"so roll out the image that you want", r.Image)
	}
	return v.restore(ctx, current, r)
}

// restore keeps a ConfigMap that the rollout made, since that holds the record. The agent ignores an empty one.
func (v *visit) restore(ctx context.Context, current setting, r record) error {
	// The flag goes first: once the record says undone, nothing more is written.
	if r.AddedFlag {
		if err := v.removeCPOFlag(ctx, r); err != nil {
			v.warn("the install flag %s stays, so remove it by hand: %v", cpoFlag, err)
		}
	}
	r.Undone = true
	if !current.is(r.Previous) { // Otherwise only the flag was new, and the image stays.
		r.BackedOut = append(r.BackedOut, digestOf(r.Image))
	}
	if extra := len(r.BackedOut) - maxBackedOut; extra > 0 {
		r.BackedOut = r.BackedOut[extra:]
	}
	if err := v.change(ctx, current, r.Previous, &r); err != nil {
		return err
	}
	if !v.DryRun {
		v.Log.Infof("%s: backed out %s, and left %s", v.cluster, r.Image, describeOverride(r.Previous))
	}
	return nil
}
