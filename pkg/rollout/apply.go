package rollout

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/utils/ptr"
)

// A request is one image on its way to a cluster.
type request struct {
	image Image
	wave  string
	order *nightlyOrder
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
