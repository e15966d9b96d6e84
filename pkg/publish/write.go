package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/nightly"
)

// Each lost race means that another Release has won a name, so maxRaces is also how many Releases can run at once.
const maxRaces = 100

// errLostRace says that another writer changed the stream since it was read.
var errLostRace = errors.New("another writer came first")

func (r *run) spec(e *entry) imagestream.Tag {
	return imagestream.Tag{
		Name: e.name.String(), Image: e.image, Annotations: e.origin.Annotations(), Reference: r.Settings.Reference,
	}
}

// dryRunWrites has the server authorise and validate every tag before the first is stored.
func (r *run) dryRunWrites(ctx context.Context) error {
	return r.forEachMissing(ctx, func(ctx context.Context, e *entry) error {
		err := imagestream.Create(ctx, r.CI.DryRun(), e.stream, r.spec(e))
		if err != nil && !apierrors.IsAlreadyExists(err) { // write deals with a name taken just now
			return fmt.Errorf("in the dry run, %w", withReason(e, err))
		}
		return nil
	})
}

func (r *run) write(ctx context.Context) error {
	if r.DryRun {
		return nil
	}
	if err := retryLostRaces(func() error { return r.writeFirst(ctx) }); err != nil {
		return err
	}
	for _, e := range r.missing() {
		if err := r.avoidSiblingStreams(ctx, e); err != nil {
			return err
		}
		if err := retryLostRaces(func() error { return r.writeLater(ctx, e) }); err != nil {
			return err
		}
	}
	return nil
}

// retryLostRaces calls write until it gives anything but errLostRace.
func retryLostRaces(write func() error) (err error) {
	for range maxRaces {
		err = write()
		if !errors.Is(err, errLostRace) {
			return err
		}
	}
	return network.Unavailable(fmt.Errorf("gave up after %d tries: %w", maxRaces, err))
}

// writeFirst looks at the streams again, since the checks took time in which another run of this Release, or a newer
// Release, may have written. If the plan still holds, the very next request is the first write.
func (r *run) writeFirst(ctx context.Context) error {
	if err := r.readStreams(ctx); err != nil {
		return err
	}
	isOurs := func(e *entry) bool { return e.name == e.attempted }
	if slices.ContainsFunc(r.in(written), isOurs) {
		return nil // The last try was stored, and only its reply was lost.
	}
	if slices.ContainsFunc(r.missing(), func(e *entry) bool { return len(e.newest) > 0 }) {
		if err := r.checkOrder(ctx); err != nil {
			return err
		}
		return errLostRace // Asking git took time too, so look again.
	}
	r.chooseTimestamps()
	missing := r.missing()
	if len(missing) == 0 {
		return nil
	}
	return r.create(ctx, missing[0])
}

// writeLater does not move the timestamp on, as the tags that are out already have it. Writing those took time, so a
// stream in which the last tag is adopted gets another look.
func (r *run) writeLater(ctx context.Context, e *entry) error {
	if r.isWatched(e.stream) {
		if err := r.readStreamsOf(ctx, []*entry{e}); err != nil || e.state != missing {
			return err
		}
		if len(e.newest) > 0 {
			if err := r.checkOrderOf(ctx, e); err != nil || !slices.Contains(r.entries, e) {
				return err
			}
			return errLostRace
		}
	}
	err := r.create(ctx, e)
	if !errors.Is(err, errLostRace) {
		return err
	}
	if err := r.readStream(ctx, e.stream); err != nil {
		return err
	}
	holder := r.streams[e.stream].Find(e.name.String())
	switch {
	case holder == nil: // The race was to create the stream.
		return err
	case e.owns(holder): // The reply was lost, or another run of this Release made it.
		e.state = written
		return nil
	}
	release := cmp.Or(nightly.OriginOf(holder.Annotations).Release, "(unknown)")
	return reason.NameTaken.Errorf(e.tag().String(),
		"tag %s is held by %s of Release %s: run again, and the missing tags get a later timestamp",
		e.tag(), holder.Image, release)
}

// create writes an entry's tag. It returns errLostRace if the name is taken, or the stream was changed meanwhile.
func (r *run) create(ctx context.Context, e *entry) error {
	err := imagestream.Create(ctx, r.CI, e.stream, r.spec(e))
	switch {
	case err == nil:
		e.state = written
	case apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err):
		e.attempted = e.name
		return fmt.Errorf("%w: %w", errLostRace, err)
	case errors.Is(err, network.ErrUnavailable):
		return fmt.Errorf("%w (the tag may have been stored anyway, and a rerun will find it)", err)
	}
	return withReason(e, err)
}

// withReason gives a reason to the server's refusal of a tag.
func withReason(e *entry, err error) error {
	switch {
	case errors.Is(err, imagestream.ErrFull):
		return reason.StreamFull.About(e.stream.String(), err)
	case apierrors.IsInvalid(err):
		return reason.TagRefused.About(e.tag().String(), err)
	}
	return err
}
