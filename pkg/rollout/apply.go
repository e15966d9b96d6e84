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
	// olderThan says, by tag, whether the image is older than that nightly. Most clusters have the same nightly, so
	// this saves asking git for each.
	olderThan map[string]bool
}

func (v *visit) apply(ctx context.Context, req *request) error {
	image := req.image.String()
	v.result.Image = image
	check := &verification{visit: v, override: &image}
	if err := check.prepare(ctx); err != nil {
		return fmt.Errorf("nothing was changed, as %w", err)
	}
	if err := retryOnConflict(func() error { return v.writeOverride(ctx, req) }); err != nil {
		return err
	}
	if v.EnableCPOOverrides {
		if err := v.addCPOFlag(ctx); err != nil {
			return err
		}
	}
	err := check.run(ctx)
	if errors.Is(err, errOverwritten) {
		return err
	}
	if err != nil {
		return fmt.Errorf("%w; the override stays: run again to go on waiting, or back out on the same hub with "+
			"nightshift rollout undo --cluster %s --image %s", err, v.cluster, req.image.Digest)
	}
	if v.result.State == Verified {
		v.markVerified(ctx, image)
	}
	if !v.EnableCPOOverrides {
		v.warnOfInactiveCPOOverrides(ctx)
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
	if v.ForwardOnly {
		if err := v.checkOrder(ctx, req, last.currentNightly()); err != nil {
			return err
		}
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

// checkOrder returns a skip if the requested image is older than given, the tag of the cluster's nightly.
func (v *visit) checkOrder(ctx context.Context, req *request, given string) error {
	if req.image.Nightly == "" && given != "" {
		return skip(fmt.Sprintf("%s is no nightly, so it may be older than %s, which was rolled out before it",
			req.image, given))
	}
	older, known := req.olderThan[given]
	if !known {
		var err error
		older, err = order.Older(ctx, v.Git.History, v.buildOf(req.image.Nightly), v.buildOf(given))
		if err != nil && ctx.Err() != nil {
			return err
		}
		// A git server that is down must not stop a rollout.
		if err != nil {
			v.warn("only their times show which of %s and %s is the older: %v", req.image.Nightly, given, err)
		}
		req.olderThan[given] = older
	}
	if older {
		return skip(fmt.Sprintf("%s is older than %s, which was rolled out before it", req.image.Nightly, given))
	}
	return nil
}

// buildOf returns what is known of a nightly's age. Of a tag that has been pruned, only the name is left.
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
	// repeats is the last rollout again: undo goes back to what was there before that one.
	repeats
	// replaces takes the place of a rollout that the cluster never ran: undo goes back to what was there before that.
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

// nextRecord returns the record of a rollout of image, given the override and the record that the hub has.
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
	next.Format = recordFormat
	next.Image = image.String()
	next.BackedOut = slices.DeleteFunc(slices.Clone(last.BackedOut), func(digest string) bool {
		return digest == image.Digest
	})
	if !v.EnableCPOOverrides {
		return next, nil
	}
	flags, err := v.readFlags(ctx)
	if err != nil {
		return record{}, err
	}
	if !hasCPOFlag(flags) {
		next.AddedFlag = true
		next.MadeFlags = flags.stored == nil
	}
	return next, nil
}

// markVerified records that the cluster ran image. A later undo then goes back to it, even if the operator is unhealthy
// when the next rollout begins.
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
