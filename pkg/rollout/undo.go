package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/nightshift/nightshift/pkg/internal/required"
)

// ErrRolloutsDiffer matches the refusal to undo several rollouts at once. Override.UndoOnly chooses one.
var ErrRolloutsDiffer = errors.New("the clusters' last rollouts differ")

// Undo gives each cluster what it had before its last rollout, and bars the digest from coming back.
func (o Override) Undo(ctx context.Context, clusters ...string) ([]Result, error) {
	if err := (required.Fields{"Hub": o.Hub != nil}).Check("rollout.Override"); err != nil {
		return nil, err
	}
	if o.UndoOnly == "" && len(clusters) > 1 {
		if err := o.checkOneRollout(ctx, clusters); err != nil {
			return nil, err
		}
	}
	return o.each(clusters, func(v *visit) error { return v.undo(ctx) })
}

// checkOneRollout protects the clusters that a failed rollout never reached, whose last rollout was a good one.
func (o Override) checkOneRollout(ctx context.Context, clusters []string) error {
	var images, described []string
	for _, cluster := range clusters {
		// What cannot be read is reported in its turn.
		v := &visit{Override: o, cluster: cluster}
		if _, r, err := v.readOverride(ctx); err == nil && r.Image != "" {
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
	if err := v.checkAgent(ctx); err != nil && !v.DryRun {
		return fmt.Errorf("the override is restored, but %w", err)
	}
	check := v.newVerification(ctx, undone.Previous)
	check.backedOut = undone.Image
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
			"ask them, or roll out the image that you want", describe(current.value), r.Image)
	case current.is(r.Previous) && !r.AddedFlag:
		return fmt.Errorf("there is nothing to undo: the override was %s before the rollout too, "+
			"so roll out the image that you want", r.Image)
	}
	return v.restore(ctx, current, r)
}

// restore keeps a ConfigMap that the rollout made, since that holds the record. To the agent, empty is as good as gone.
func (v *visit) restore(ctx context.Context, current setting, r record) error {
	// The flag goes first: once the record says undone, nothing more is written.
	if r.AddedFlag {
		if err := v.removeFlag(ctx, r); err != nil {
			v.warn("the install flag %s stays, so remove it by hand: %v", cpoFlag, err)
		}
	}
	r.Undone = true
	if !current.is(r.Previous) { // Otherwise only the flag was new, and the image stays.
		r.BackedOut = append(r.BackedOut, digestOf(r.Image))
		r.BackedOut = r.BackedOut[max(0, len(r.BackedOut)-maxBackedOut):]
	}
	err := v.change(ctx, current, r.Previous, &r)
	if err == nil && !v.DryRun {
		v.Log.Infof("%s: backed out %s, and left %s", v.cluster, r.Image, describe(r.Previous))
	}
	return err
}
