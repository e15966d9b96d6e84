package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/utils/ptr"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/registry"
)

// ErrNotOurs matches the refusal to clear an override that no rollout set. Override.Force lifts it.
var ErrNotOurs = errors.New("was not set by a rollout")

// Clear removes the override from each cluster, however many rollouts it has had, so that MCE's own image returns. As
// Undo does, it changes all on the hub and then verifies each. It bars no digest.
func (o Override) Clear(ctx context.Context, names ...string) ([]Result, error) {
	clusters, err := o.Clusters(names...)
	if err != nil {
		return nil, err
	}
	var ages sync.Map // Most clusters go from the same image to the same image.
	err = clusters.changeThenVerify(ctx, func(v *visit) (check *verification, err error) {
		var removed *string
		err = retryOnConflict(func() error {
			current, r, err := v.readOverride(ctx)
			if err != nil {
				return err
			}
			removed = cmp.Or(current.value, removed)
			check = &verification{visit: v, backedOut: ptr.Deref(removed, cmp.Or(r.Image, "an override"))}
			return v.clearOnHub(ctx, current, r)
		})
		if err == nil && removed != nil {
			v.warnIfBackInTime(ctx, *removed, &ages)
		}
		return check, err
	})
	return clusters.Results(), err
}

// clearOnHub leaves the record of a rollout that was undone and had no override before it, which any release can read.
func (v *visit) clearOnHub(ctx context.Context, current setting, r record) error {
	last, _ := current.progress() // One that cannot be read must not hold this up.
	ours := (!r.Undone && current.is(&r.Image)) || (r.Undone && current.is(r.Previous))
	if current.value != nil && !ours && !v.Force {
		return fmt.Errorf("the override %s %w", *current.value, ErrNotOurs)
	}
	if err := v.checkName(ctx, current); err != nil {
		return err
	}
	v.warnIfNodesGoBack(current)
	if last.OurFlag || (r.AddedFlag && !r.Undone) {
		if err := v.removeCPOFlag(ctx, r); err != nil {
			v.warn("the install flag %s stays, so remove it by hand: %v", cpoFlag, err)
		}
	}
	if current.value == nil {
		return nil
	}
	cleared := record{
		Format: recordFormat, Image: *current.value, Undone: true,
		PreviousNightly: r.currentNightly(), BackedOut: r.BackedOut,
	}
	return v.change(ctx, current, nil, notes{recordAnnotation: cleared, progressAnnotation: newProgress(nil)})
}

func (v *visit) warnIfBackInTime(ctx context.Context, removed string, ages *sync.Map) {
	_ = v.findHosting(ctx) // If the cluster cannot be asked, the warning says that the age is not known.
	own, _ := v.defaultImage(ctx)
	if sameImage(own, removed) {
		return
	}
	compare, _ := ages.LoadOrStore([2]string{removed, own}, sync.OnceValue(func() string {
		return v.compareAges(ctx, removed, own)
	}))
	if warning := compare.(func() string)(); warning != "" {
		v.warn("%s; an older operator applies its older CRDs, which the cluster can refuse", warning)
	}
}

// compareAges returns "" if MCE's image is known to have all that the removed one has. Commits decide where they can,
// since MCE builds an old branch again for each of its patch releases.
func (v *visit) compareAges(ctx context.Context, removed, own string) (warning string) {
	from, to := v.inspect(ctx, removed), v.inspect(ctx, own)
	if from == nil || to == nil {
		return "this may go back in time: the age of " + ownImage + " is not known"
	}
	older, newer := changelog.Labelled(from), changelog.Labelled(to)
	history, err := v.Git.History(ctx, cmp.Or(older.Repository, newer.Repository), newer.Commit)
	switch {
	case err == nil && older.Commit != "" && history.Contains(newer.Commit, older.Commit):
		return ""
	case err == nil && older.Commit != "":
		return fmt.Sprintf("this goes back in time: %s is of commit %.10s, which lacks %.10s",
			ownImage, newer.Commit, older.Commit)
	case to.Created.Before(from.Created):
		return fmt.Sprintf("this goes back in time: %s was built at %s, and the override at %s",
			ownImage, to.Created.UTC().Format(time.RFC3339), from.Created.UTC().Format(time.RFC3339))
	}
	return "this may go back in time: " + ownImage + " was not built earlier, but may be of an older branch"
}

// inspect returns nil if the image cannot be read.
func (v *visit) inspect(ctx context.Context, image string) *registry.Image {
	ref, err := registry.ParseReference(image)
	if err != nil || v.Registry == nil {
		return nil
	}
	found, err := v.Registry.Inspect(ctx, ref)
	if err != nil {
		return nil
	}
	return found
}
