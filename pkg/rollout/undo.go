package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"k8s.io/utils/ptr"

	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/network"
)

// ErrRolloutsDiffer matches the refusal to undo several rollouts at once. Override.UndoOnly chooses one.
var ErrRolloutsDiffer = errors.New("the clusters' last rollouts differ")

// Undo gives each cluster what it had before its last rollout. Without Force, Apply then refuses the undone digest.
//
// It undoes one digest, whatever happens meanwhile. It restores every cluster on the hub before it verifies any, and
// goes on after a failure, so that no cluster's trouble keeps another on the image.
func (o Override) Undo(ctx context.Context, names ...string) ([]Result, error) {
	clusters, err := o.Clusters(names...)
	if err != nil {
		return nil, err
	}
	image := o.UndoOnly
	if image == "" {
		if image, err = clusters.LastRollout(ctx); err != nil {
			return nil, err
		}
	}
	var known atomic.Bool
	err = clusters.changeThenVerify(ctx, func(v *visit) (check *verification, err error) {
		err = retryOnConflict(func() error {
			current, r, err := v.readOverride(ctx)
			if err != nil {
				return err
			}
			if r.mentions(image) {
				known.Store(true)
			}
			v.result.Image = ptr.Deref(r.Previous, "")
			check = &verification{visit: v, override: r.Previous, backedOut: r.Image}
			return v.undoOnHub(ctx, current, r, image)
		})
		return check, err
	})
	if err == nil && !known.Load() && len(clusters) > 0 {
		err = fmt.Errorf("no cluster has had a rollout of %s, so nothing was undone: "+
			"take the digest from nightshift rollout status -o json", image)
	}
	return clusters.Results(), err
}

// mentions reports whether the cluster is known to have had an image.
func (r record) mentions(image string) bool {
	had := append([]string{r.Image, ptr.Deref(r.Previous, "")}, r.BackedOut...)
	return slices.ContainsFunc(had, func(other string) bool { return sameImage(other, image) })
}

// changeThenVerify takes an override back on every cluster, and only then waits for any.
func (all Clusters) changeThenVerify(ctx context.Context, change func(*visit) (*verification, error)) error {
	onHub := func(c *Cluster) error {
		check, err := change(c.visit)
		if err == nil {
			c.check, c.visit.result.State = check, Requested
		}
		return err
	}
	// The first goes alone: a rollout that is under way looks at it after each write, and so cannot slip past.
	first := min(len(all), 1)
	failures := slices.Concat(all[:first].each(onHub), all[first:].each(onHub))

	changed := slices.DeleteFunc(slices.Clone(all), func(c *Cluster) bool { return c.check == nil })
	// The jobs that have ended are noted before any wait, or a later cluster's new job would be among them.
	failures = append(failures, changed.each(func(c *Cluster) error {
		if err := c.check.prepare(ctx); err != nil && !c.visit.DryRun {
			c.check = nil
			return fmt.Errorf("the override is restored, but %w", err)
		}
		return nil
	})...)
	changed = slices.DeleteFunc(changed, func(c *Cluster) bool { return c.check == nil })
	return parallel.Summary(append(failures, changed.each(func(c *Cluster) error { return c.check.verifyReturn(ctx) })...))
}

// verifyReturn is run for an undo or a clear. A rollout that has followed it is no failure.
func (c *verification) verifyReturn(ctx context.Context) error {
	err := c.run(ctx)
	if !errors.Is(err, errOverwritten) {
		return err
	}
	current, r, readErr := c.readOverride(ctx)
	if readErr == nil && !r.Undone && current.is(&r.Image) && !sameImage(r.Image, c.backedOut) {
		return skip("it was restored, and has since been given " + r.Image)
	}
	return err
}

// LastRollout returns the image of the clusters' last rollout, or "" if they have had none. It refuses several, to
// protect the clusters that a failed rollout never reached, whose last rollout was a good one.
func (all Clusters) LastRollout(ctx context.Context) (string, error) {
	images := make([]string, len(all))
	outages := all.each(func(c *Cluster) error {
		_, r, err := c.visit.readOverride(ctx)
		images[slices.Index(all, c)] = r.Image
		// An outage may be over when this cluster's turn comes. Any other error will be met again, and reported then.
		if errors.Is(err, network.ErrUnavailable) {
			return err
		}
		return nil
	})
	if len(outages) > 0 {
		return "", outages[0]
	}
	var distinct, described []string
	for i, image := range images {
		if image != "" && !slices.ContainsFunc(distinct, func(other string) bool { return sameImage(other, image) }) {
			distinct = append(distinct, image)
			described = append(described, all[i].visit.cluster+" of "+image)
		}
	}
	if len(distinct) > 1 {
		return "", fmt.Errorf("%w (%s): name the one to undo", ErrRolloutsDiffer, words.List(described))
	}
	return cmp.Or(distinct...), nil
}

func (v *visit) undoOnHub(ctx context.Context, current setting, r record, image string) error {
	switch {
	case r.Format == 0 && v.UndoOnly == "":
		return fmt.Errorf("there is no rollout to undo: ConfigMap %s has no record of one", current.ref)
	case !sameImage(r.Image, image) && sameImage(ptr.Deref(current.value, ""), image):
		return fmt.Errorf("it keeps %s, as what it had before that is not recorded: "+
			"roll out the image that you want, or use nightshift rollout clear", *current.value)
	case !sameImage(r.Image, image):
		return skip("it has no rollout of " + image + " to undo")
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
	v.warnIfNodesGoBack(current)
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
	last, _ := current.progress() // One that cannot be read must not hold up an undo.
	next := newProgress(r.Previous)
	next.Blamed, next.OurFlag = last.Blamed, last.OurFlag && !r.AddedFlag
	if err := v.change(ctx, current, r.Previous, notes{recordAnnotation: r, progressAnnotation: next}); err != nil {
		return err
	}
	if !v.DryRun {
		v.Log.Infof("%s: backed out %s, and left %s", v.cluster, r.Image, describeOverride(r.Previous))
	}
	return nil
}
