package rollout

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"

	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/kube"
)

// A request is one image on its way to the clusters.
type request struct {
	Options
	image Image
	holds *holdCache
}

func newRequest(image Image, options Options) request {
	return request{options, image, &holdCache{Turn: parallel.NewTurn(), known: map[string]*Hold{}}}
}

// Request has the hub ask the cluster to run image, unless its agent would ignore that. It first notes how the tenants
// are. wave is the name of the cluster's wave, or "".
func (c *Cluster) Request(ctx context.Context, image Image, wave string) error {
	c.result.Wave = wave
	return c.conclude(c.request(ctx, newRequest(image, Options{})))
}

func (c *Cluster) request(ctx context.Context, req request) error {
	c.result.Image, c.goal = req.image.String(), nil
	operator, err := c.checkAgent(ctx)
	if err != nil {
		return fmt.Errorf("nothing was changed, as %w", err)
	}
	err = kube.RetryOnConflict(func() error { return c.writeOverride(ctx, req, operator) })
	if err == nil && req.EnableCPOOverrides {
		err = c.addCPOFlag(ctx)
	}
	if err != nil {
		return err
	}
	c.result.State, c.goal = Requested, &goal{
		override: new(req.image.String()), needsCPOOverrides: req.EnableCPOOverrides, needsJobs: !req.AllowUnverified,
	}
	return nil
}

func (c *Cluster) writeOverride(ctx context.Context, req request, operator *appsv1.Deployment) error {
	current, err := c.readHub(ctx)
	if err != nil {
		return err
	}
	if err := req.admit(current); err != nil {
		return err
	}
	if err := c.checkHold(ctx, req, current); err != nil {
		return err
	}
	next, err := c.nextRecord(ctx, req, c.relationTo(ctx, current, req.image, operator), current)
	if err != nil {
		return err
	}
	if current.progressErr != nil {
		return current.progressErr
	}
	last, stored := current.record, current.progress
	again := current.is(&next.Image) && !last.Undone && stored.Format != 0
	c.progress = c.nextProgress(stored, next, again, current.is(&next.Image))
	annotations := notes{recordAnnotation: next}
	if err := c.noteTenants(ctx, req, current, again, operator, annotations); err != nil {
		return fmt.Errorf("nothing was changed, as %w", err)
	}
	c.watched = time.Duration(c.progress.WatchedSeconds * float64(time.Second))
	c.verification = verification{wasVerified: next.Verified && !c.progress.Verified.IsZero(), soakOver: c.progress.Soaked}
	if current.is(&next.Image) && reflect.DeepEqual(next, last) && c.progress == stored && len(annotations) == 1 {
		return nil
	}
	annotations[progressAnnotation] = c.progress
	if err := c.change(ctx, current.setting, &next.Image, annotations); err != nil {
		return err
	}
	if !c.config.DryRun {
		c.config.Log.Infof("%s: requested %s; undo would go back to %s",
			c.name, req.image, ptr.Deref(next.Previous, mceImage))
	}
	return nil
}

const mceImage = "MCE's own image"

// nextProgress goes on with the stored progress if this is the same rollout again.
func (c *Cluster) nextProgress(stored progress, next record, again, hadImage bool) progress {
	p := stored
	if !again {
		p = newProgress(&next.Image)
	}
	if !hadImage {
		p.Wave = c.result.Wave
	} else if p.Wave == "" {
		p.FoundBy = cmp.Or(c.result.Wave, p.FoundBy)
	}
	p.Blamed, p.OurFlag = "", stored.OurFlag || next.AddedFlag
	return p
}

// A relation says what a new rollout is to the last one, which decides what its undo goes back to.
type relation int

const (
	// follows is a step of its own: undo goes back to what the cluster has now.
	follows relation = iota
	// repeats is the last rollout again: undo goes back to what was there before that one.
	repeats
	// replaces takes the place of a rollout that never took effect: undo goes back to what was there before that.
	replaces
)

func (c *Cluster) relationTo(
	ctx context.Context, current hubState, image Image, operator *appsv1.Deployment,
) relation {
	last := current.record
	switch {
	case !current.hasLastRollout():
		return follows
	case last.Image == image.String():
		return repeats
	case last.Verified || operator == nil:
		return follows
	case whyNotRolledOut(operator, last.Image) != "":
		return replaces
	}
	// A job can fail after it has applied the Deployment.
	if job, _ := c.lookAtJobs(ctx, last.Image); job.evidence == jobFailed || job.evidence == jobsKeepFailing {
		return replaces
	}
	return follows
}

// nextRecord returns the record of a rollout of image, given the override and the record that the hub has.
func (c *Cluster) nextRecord(ctx context.Context, req request, toLast relation, current hubState) (record, error) {
	last, image := current.record, req.image
	next := last
	switch toLast {
	case follows:
		next = record{Nightly: image.Nightly, Previous: current.value, PreviousNightly: last.currentNightly()}
		next.PreviousIsHotfix = current.value != nil && next.PreviousNightly != "" && current.nightly() == ""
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
