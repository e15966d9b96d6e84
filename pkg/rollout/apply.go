package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/nightshift/nightshift/pkg/internal/order"
)

// ErrBackedOut matches the refusal of an image whose rollout was undone. Override.Force lifts it.
var ErrBackedOut = errors.New("was backed out of this cluster")

// A request is one image on its way to the clusters.
type request struct {
	image Image
	// olderThan keeps what is known of the image's age against other nightlies, as most clusters have the same one.
	olderThan map[string]bool
}

func (v *visit) apply(ctx context.Context, req *request) error {
	image := req.image
	v.result.Image = image.String()
	if err := v.checkAgent(ctx); err != nil {
		return fmt.Errorf("nothing was changed, as %w", err)
	}
	check := v.newVerification(ctx, new(image.String()))
	if err := retryOnConflict(func() error { return v.writeOverride(ctx, req) }); err != nil {
		return err
	}
	if v.EnableCPOOverrides {
		if err := v.addFlag(ctx); err != nil {
			return err
		}
	}
	if err := check.run(ctx); errors.Is(err, errOverwritten) {
		return err
	} else if err != nil {
		return fmt.Errorf("%w; the override stays: run again to go on waiting, or back out on the same hub with "+
			"nightshift rollout undo --cluster %s --image %s", err, v.cluster, image.Digest)
	}
	if v.result.State == Verified {
		v.markVerified(ctx, image.String())
	}
	if !v.EnableCPOOverrides {
		v.noteInactiveOverrides(ctx)
	}
	return nil
}

func (v *visit) writeOverride(ctx context.Context, req *request) error {
	image := req.image
	current, last, err := v.readOverride(ctx)
	if err != nil {
		return err
	}
	if slices.Contains(last.BackedOut, image.Digest) && !v.Force {
		return fmt.Errorf("%s %w", image, ErrBackedOut)
	}
	if given := last.currentNightly(); v.ForwardOnly && v.isOlder(ctx, req, given) {
		return skip(fmt.Sprintf("%s is older than %s, which was rolled out before it", image.Nightly, given))
	}
	next, err := v.nextRecord(ctx, current, last, image)
	if err != nil {
		return err
	}
	if current.is(&next.Image) && reflect.DeepEqual(next, last) {
		return nil
	}
	if err := v.change(ctx, current, &next.Image, &next); err != nil {
		return err
	}
	if !v.DryRun {
		v.Log.Infof("%s: requested %s; undo would go back to %s",
			v.cluster, image, ptr.Deref(next.Previous, "MCE's own image"))
	}
	return nil
}

// isOlder compares the requested image with the nightly of a tag. A rollout does not depend on git, so if git cannot be
// asked it goes by their times.
func (v *visit) isOlder(ctx context.Context, req *request, tag string) bool {
	older, known := req.olderThan[tag]
	if known {
		return older
	}
	older, err := order.Older(ctx, v.Git.History, v.buildOf(req.image.Nightly), v.buildOf(tag))
	if err != nil {
		v.warn("only their times show which of %s and %s is the older: %v", req.image.Nightly, tag, err)
	}
	req.olderThan[tag] = older
	return older
}

func (o Override) buildOf(tag string) order.Build {
	if o.Nightlies != nil {
		if n, err := o.Nightlies.Find(tag); err == nil {
			return order.Of(n.Tag, n.Annotations, n.Arrived)
		}
	}
	return order.ByName(tag, time.Now())
}

// A relation says what a new rollout is to the last one, which decides what its undo goes back to.
type relation int

const (
	// follows is a step of its own: undo goes back to what the cluster has now.
	follows relation = iota
	// repeats is the last rollout again, and replaces takes the place of one that the cluster never ran. Neither is a
	// step, so undo goes back to what the last one would have.
	repeats
	replaces
)

func (v *visit) relationTo(last record, current setting, image Image) relation {
	switch {
	case last.Undone || !current.is(&last.Image):
		return follows
	case last.Image == image.String():
		return repeats
	case last.Verified:
		return follows
	case v.operator != nil && whyNotRolledOut(v.operator, last.Image) != "":
		return replaces
	}
	return follows
}

func (v *visit) nextRecord(ctx context.Context, current setting, last record, image Image) (record, error) {
	next := last
	switch v.relationTo(last, current, image) {
	case follows:
		next = record{Nightly: image.Nightly, Previous: current.value, PreviousNightly: last.currentNightly()}
	case repeats:
		next.Nightly = cmp.Or(image.Nightly, last.Nightly)
	case replaces:
		next.Nightly = image.Nightly
	}
	next.Format, next.Image = recordFormat, image.String()
	next.BackedOut = slices.DeleteFunc(slices.Clone(last.BackedOut), func(digest string) bool {
		return digest == image.Digest
	})
	if !v.EnableCPOOverrides {
		return next, nil
	}
	flags, enabled, err := v.readFlags(ctx)
	if !enabled {
		next.AddedFlag, next.MadeFlags = true, flags.stored == nil
	}
	return next, err
}

// markVerified keeps the image as the one to go back to, even if the operator is unwell when the next rollout begins.
func (v *visit) markVerified(ctx context.Context, image string) {
	err := retryOnConflict(func() error {
		current, r, err := v.readOverride(ctx)
		if err != nil {
			return err
		}
		stillOurs := r.Image == image && !r.Undone && current.is(&image)
		if r.Verified || !stillOurs {
			return nil
		}
		r.Verified = true
		return current.write(ctx, v.Hub, &image, &r)
	})
	if err != nil {
		v.warn("the record does not say that the rollout was verified: %v", err)
	}
}
