package rollout

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/ptr"

	"github.com/nightshift/nightshift/pkg/internal/order"
)

// A request is one image on its way to a cluster.
type request struct {
	image Image
	wave  string
	order *nightlyOrder
}

// nightlyOrder remembers, by tag, whether the image is older than that nightly. Most clusters have the same nightly, so
// this saves asking git for each.
type nightlyOrder struct {
	sync.Mutex
	olderThan map[string]bool
}

func (v *visit) request(ctx context.Context, req request) (*verification, error) {
	image := req.image.String()
	v.result.Image = image
	check := &verification{visit: v, override: &image}
	if err := check.prepare(ctx); err != nil {
		return nil, fmt.Errorf("nothing was changed, as %w", err)
	}
	err := retryOnConflict(func() (err error) {
		check.verifiedBefore, err = v.writeOverride(ctx, req)
		return err
	})
	if err == nil && v.EnableCPOOverrides {
		err = v.addCPOFlag(ctx)
	}
	if err != nil {
		return nil, err
	}
	v.result.State = Requested
	return check, nil
}

// writeOverride reports whether the hub has the rollout as verified already.
func (v *visit) writeOverride(ctx context.Context, req request) (verified bool, err error) {
	image := req.image
	current, last, err := v.readOverride(ctx)
	if err != nil {
		return false, err
	}
	if err := v.admit(current, last, image); err != nil {
		return false, err
	}
	if v.ForwardOnly {
		if err := v.checkOrder(ctx, req, last.currentNightly()); err != nil {
			return false, err
		}
	}
	next, err := v.nextRecord(ctx, current, last, image)
	if err != nil {
		return false, err
	}
	stored, err := current.progress()
	if err != nil {
		return false, err
	}
	if v.progress, err = v.nextProgress(ctx, stored, last, next, req.wave, current.is(&next.Image)); err != nil {
		return false, fmt.Errorf("nothing was changed, as %w", err)
	}
	// A cluster of a wave that did not stay verified must settle again.
	verified = next.Verified && (req.wave == "" || !v.progress.Verified.IsZero())
	if current.is(&next.Image) && reflect.DeepEqual(next, last) && v.progress == stored {
		return verified, nil
	}
	beside := notes{recordAnnotation: next, progressAnnotation: v.progress}
	if err := v.change(ctx, current, &next.Image, beside); err != nil {
		return false, err
	}
	if !v.DryRun {
		v.Log.Infof("%s: requested %s; undo would go back to %s", v.cluster, image, ptr.Deref(next.Previous, ownImage))
	}
	return verified, nil
}

const ownImage = "MCE's own image"

// nextProgress goes on with the stored progress if this is the same rollout again.
func (v *visit) nextProgress(
	ctx context.Context, stored progress, last, next record, wave string, unchanged bool,
) (p progress, err error) {
	p = stored
	goesOn := unchanged && !last.Undone && stored.Format != 0
	if !goesOn {
		p = newProgress(&next.Image)
		p.WasDegraded = v.degraded
	}
	if !unchanged {
		p.Wave = wave
	}
	p.Blamed = ""
	p.OurFlag = stored.OurFlag || next.AddedFlag
	watched := p.Soaked || (wave == "" && next.Verified)
	if p.Tenants == nil && !watched {
		p.Tenants, err = v.noteTenants(ctx, stored.Tenants)
		// A first note that is taken after the change would show any harm as how the tenants always were.
		late := goesOn && !p.TenantsChecked && v.operator != nil && sameImage(operatorContainer(v.operator).Image, p.Image)
		if late && p.Tenants != nil {
			v.warn("the tenants were not checked: they could be listed only after the change")
		}
		p.TenantsChecked = p.Tenants != nil && !late
	}
	return p, err
}

// checkOrder returns a skip if the requested image is older than given, the tag of the cluster's nightly.
func (v *visit) checkOrder(ctx context.Context, req request, given string) error {
	if req.image.Nightly == "" && given != "" {
		return skip(fmt.Sprintf("%s is no nightly, so it may be older than %s, which was rolled out before it",
			req.image, given))
	}
	req.order.Lock()
	defer req.order.Unlock()
	older, known := req.order.olderThan[given]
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
		req.order.olderThan[given] = older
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
