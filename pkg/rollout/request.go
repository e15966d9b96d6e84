package rollout

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/kube"
)

// A request is one image on its way to the clusters.
type request struct {
	Options
	image Image
	order *nightlyOrder
}

func newRequest(image Image, options Options) request {
	return request{options, image, &nightlyOrder{Turn: parallel.NewTurn(), olderThan: map[string]bool{}}}
}

// Request has the hub ask the cluster to run image, unless its agent would ignore that. It first notes how the tenants
// are. wave is the name of the cluster's wave, or "".
func (c *Cluster) Request(ctx context.Context, image Image, wave string) error {
	c.result.Wave = wave
	return c.conclude(c.request(ctx, newRequest(image, Options{})))
}

func (c *Cluster) request(ctx context.Context, req request) error {
	c.result.Image, c.goal = req.image.String(), nil
	g := &goal{override: new(req.image.String()), needsCPOOverrides: req.EnableCPOOverrides}
	view, err := c.prepare(ctx, g)
	if err != nil {
		return fmt.Errorf("nothing was changed, as %w", err)
	}
	err = kube.RetryOnConflict(func() error { return c.writeOverride(ctx, req, view) })
	if err == nil && req.EnableCPOOverrides {
		err = c.addCPOFlag(ctx)
	}
	if err == nil {
		c.goal, c.result.State = g, Requested
	}
	return err
}

func (c *Cluster) writeOverride(ctx context.Context, req request, view agentView) error {
	current, last, err := c.readOverride(ctx)
	if err != nil {
		return err
	}
	if err := req.admit(current, last); err != nil {
		return err
	}
	if err := c.checkOrder(ctx, req, last.currentNightly()); err != nil {
		return err
	}
	next, err := c.nextRecord(ctx, req, relationTo(last, current, req.image, view), current, last)
	if err != nil {
		return err
	}
	stored, err := current.progress()
	if err != nil {
		return err
	}
	unchanged := current.is(&next.Image)
	if c.progress, err = c.nextProgress(ctx, stored, next, view, unchanged && !last.Undone); err != nil {
		return fmt.Errorf("nothing was changed, as %w", err)
	}
	if !unchanged {
		c.progress.Wave = c.result.Wave
	}
	c.standing = standing{wasVerified: next.Verified && !c.progress.Verified.IsZero()}
	if unchanged && reflect.DeepEqual(next, last) && c.progress == stored {
		return nil
	}
	beside := notes{recordAnnotation: next, progressAnnotation: c.progress}
	if err := c.change(ctx, current, &next.Image, beside); err != nil {
		return err
	}
	if !c.way.DryRun {
		c.way.Log.Infof("%s: requested %s; undo would go back to %s", c.name, req.image, ptr.Deref(next.Previous, ownImage))
	}
	return nil
}

const ownImage = "MCE's own image"

// nextProgress goes on with the stored progress if this is the same rollout again.
func (c *Cluster) nextProgress(
	ctx context.Context, stored progress, next record, view agentView, again bool,
) (p progress, err error) {
	p = stored
	goesOn := again && stored.Format != 0
	if !goesOn {
		p = newProgress(&next.Image)
		p.WasDegraded = view.degraded
	}
	p.Blamed = ""
	p.OurFlag = stored.OurFlag || next.AddedFlag
	watched := p.Soaked || (c.result.Wave == "" && next.Verified)
	if p.Tenants == nil && !watched {
		p.Tenants, err = c.noteTenants(ctx, stored.Tenants)
		// A first note that is taken after the change would show any harm as how the tenants always were.
		late := goesOn && !p.TenantsChecked && view.operator != nil &&
			sameImage(operatorContainer(view.operator).Image, p.Image)
		if late && p.Tenants != nil {
			c.warn("the tenants were not checked: they could be listed only after the change")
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

func relationTo(last record, current setting, image Image, view agentView) relation {
	switch {
	case last.Undone || !current.is(&last.Image):
		return follows
	case last.Image == image.String():
		return repeats
	case last.Verified:
		return follows
	case view.operator != nil && whyNotRolledOut(view.operator, last.Image) != "":
		return replaces
	}
	return follows
}

// nextRecord returns the record of a rollout of image, given the override and the record that the hub has.
func (c *Cluster) nextRecord(
	ctx context.Context, req request, toLast relation, current setting, last record,
) (record, error) {
	next, image := last, req.image
	switch toLast {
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
	if !req.EnableCPOOverrides {
		return next, nil
	}
	flags, err := c.readFlags(ctx)
	if err != nil {
		return record{}, err
	}
	if !hasCPOFlag(flags) {
		next.AddedFlag = true
		next.MadeFlags = flags.stored == nil
	}
	return next, nil
}
