package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/utils/ptr"

	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/network"
)

// Undo gives each cluster what it had before its last rollout. Unless it is forced, a rollout then refuses that digest.
type Undo struct {
	Override Override
	// Image, a digest or a pull spec with one, skips the clusters whose last rollout was of another image.
	Image string
	// SkipUntouched is for waves, of which a rollout may have reached only some: a cluster with no rollout is skipped.
	SkipUntouched bool
	// Confirm is asked about the clusters on which the image has replaced nodes, once the others are restored on the
	// hub. Unless it is set and agrees, they keep the image.
	Confirm func(clusters []string) bool
}

// Run undoes one digest, whatever happens meanwhile. It restores every cluster on the hub before it verifies any, and
// goes on after a failure, so that no cluster's trouble keeps another on the image.
func (u Undo) Run(ctx context.Context, names ...string) ([]Result, error) {
	clusters, err := u.Override.clustersToRevert(names)
	if err != nil {
		return nil, err
	}
	if u.Image != "" {
		u.SkipUntouched = true
	} else if u.Image, err = clusters.lastRollout(ctx); err != nil {
		return nil, err
	}
	var known atomic.Bool
	agreed := u.Override.DryRun
	restore := func(c *Cluster) error {
		return c.revert(ctx, func(c *Cluster, current hubState) (*goal, error) {
			r := current.record
			if r.mentions(u.Image) {
				known.Store(true)
			}
			c.result.Image = ptr.Deref(r.Previous, "")
			return &goal{override: r.Previous, backedOut: r.Image}, u.onHub(ctx, c, current, agreed)
		})
	}
	passedOver, unconfirmed, failures := clusters.restoreFirst(restore)
	// A rollout that is under way may write to a cluster just after it was passed over. Once the others are restored,
	// it takes back its own writes, so a second pass finds the rest.
	failures = append(failures, passedOver.each(restore)...)
	agreed = len(unconfirmed) > 0 && u.Confirm != nil && u.Confirm(unconfirmed.names())
	err = parallel.Summary(slices.Concat(unconfirmed.each(restore), failures, clusters.verifyReverts(ctx)))
	if err == nil && !known.Load() && len(clusters) > 0 {
		err = reason.NothingToUndo.Errorf("", "no cluster has had a rollout of %s, so nothing was undone: "+
			"take the digest from nightshift rollout status -o json", u.Image)
	}
	return clusters.results(), err
}

// restoreFirst is an undo's first pass. The clusters that were skipped, or need Confirm, have no outcome yet.
func (all Clusters) restoreFirst(restore func(*Cluster) error) (passedOver, unconfirmed Clusters, failures []error) {
	var mutex sync.Mutex
	postponed := map[*Cluster]error{}
	failures = all.each(func(c *Cluster) error {
		err := restore(c)
		if !isSkip(err) && !errors.Is(err, ErrReplacesNodes) {
			return err
		}
		mutex.Lock()
		defer mutex.Unlock()
		postponed[c] = err
		return nil
	})
	passedOver = all.where(func(c *Cluster) bool { return isSkip(postponed[c]) })
	unconfirmed = all.where(func(c *Cluster) bool { return errors.Is(postponed[c], ErrReplacesNodes) })
	return passedOver, unconfirmed, failures
}

// mentions reports whether the cluster is known to have had an image.
func (r record) mentions(image string) bool {
	had := append([]string{r.Image, ptr.Deref(r.Previous, "")}, r.BackedOut...)
	return slices.ContainsFunc(had, func(other string) bool { return sameImage(other, image) })
}

// lastRollout returns the image of the clusters' last rollout, or "" if they have had none. It refuses several, to
// protect the clusters that a failed rollout never reached, whose last rollout was a good one.
func (all Clusters) lastRollout(ctx context.Context) (string, error) {
	images, outages := gather(all, func(c *Cluster) (string, error) {
		current, err := c.readHub(ctx)
		// An outage may be over when this cluster's turn comes. Any other error will be met again, and reported then.
		if errors.Is(err, network.ErrUnavailable) {
			return "", err
		}
		return current.record.Image, nil
	})
	if len(outages) > 0 {
		return "", outages[0]
	}
	var distinct, described []string
	for i, image := range images {
		if image != "" && !slices.ContainsFunc(distinct, func(other string) bool { return sameImage(other, image) }) {
			distinct = append(distinct, image)
			described = append(described, all[i].name+" of "+image)
		}
	}
	if len(distinct) > 1 {
		return "", fmt.Errorf("%w (%s): name the one to undo", ErrRolloutsDiffer, words.List(described))
	}
	return cmp.Or(distinct...), nil
}

func (u Undo) onHub(ctx context.Context, c *Cluster, current hubState, agreed bool) error {
	r := current.record
	switch image := u.Image; {
	case r.Format == 0 && (!u.SkipUntouched || image == ""):
		return reason.NothingToUndo.Errorf(c.name,
			"there is no rollout to undo: ConfigMap %s has no record of one", current.ref)
	case !sameImage(r.Image, image) && sameImage(ptr.Deref(current.value, ""), image):
		return reason.NothingToUndo.Errorf(c.name, "it keeps %s, as what it had before that is not recorded: "+
			"roll out the image that you want, or use nightshift rollout clear", *current.value)
	case !sameImage(r.Image, image):
		return skip("it has no rollout of " + image + " to undo")
	case current.hasLastUndo():
		c.config.Log.Infof("%s: the rollout of %s has been undone already", c.name, r.Image)
		return nil
	case !current.hasLastRollout():
		return reason.Overwritten.Errorf("", "someone else has changed the override to %s since the rollout of %s, "+
			"and that is not undone: ask them, or roll out the image that you want",
			describeOverride(current.value), r.Image)
	case current.is(r.Previous) && !r.AddedFlag:
		return reason.NothingToUndo.Errorf(c.name, "there is nothing to undo: the override was %s before the rollout too, "+
			"so roll out the image that you want", r.Image)
	}
	if !current.is(r.Previous) && c.hasReplacedNodes(ctx, current) {
		if !agreed {
			return ErrReplacesNodes
		}
		c.warnThatNodesGoBack(current)
	}
	return c.restore(ctx, current, true)
}

// hasReplacedNodes also looks for a replacement that no run has seen, but only briefly, so as not to delay an undo.
func (c *Cluster) hasReplacedNodes(ctx context.Context, current hubState) bool {
	if current.replacedNodes() {
		return true
	}
	briefly, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	if c.tenants.note, _ = current.tenantNote(); c.tenants.note != nil {
		_ = c.findHosting(briefly)
	}
	changed, err := c.compareTenants(briefly)
	if errors.Is(err, network.ErrUnavailable) {
		c.warn("no replacement of nodes is recorded, but the tenants could not be looked at in time")
	}
	c.tenants, c.result.Excused = tenantWatch{}, nil
	return changed.replaced != nil
}

// restore keeps a ConfigMap that the rollout made, since that holds the record. The agent ignores an empty one.
func (c *Cluster) restore(ctx context.Context, current hubState, backOut bool) error {
	r, last := current.record, current.progress
	// The flag goes first: once the record says undone, nothing more is written.
	if r.AddedFlag {
		if err := c.removeCPOFlag(ctx, r); err != nil {
			c.warn("the install flag %s stays, so remove it by hand: %v", cpoFlag, err)
		}
	}
	r.Undone = true
	if backOut && !current.is(r.Previous) { // Otherwise only the flag was new, and the image stays.
		r.BackedOut = append(r.BackedOut, digestOf(r.Image))
	}
	if extra := len(r.BackedOut) - maxBackedOut; extra > 0 {
		r.BackedOut = r.BackedOut[extra:]
	}
	next := newProgress(r.Previous)
	next.Wave, next.FoundBy = last.Wave, last.FoundBy
	next.Blamed, next.OurFlag = last.Blamed, last.OurFlag && !r.AddedFlag
	annotations := notes{recordAnnotation: r, progressAnnotation: next, tenantsAnnotation: nil}
	if err := c.change(ctx, current.setting, r.Previous, annotations); err != nil {
		return err
	}
	if !c.config.DryRun {
		c.config.Log.Infof("%s: backed out %s, and left %s", c.name, r.Image, describeOverride(r.Previous))
	}
	return nil
}
