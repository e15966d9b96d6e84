package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/poll"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/registry"
)

// awaitImports returns when every tag has been seen to hold its image, or to have failed.
func (r *run) awaitImports(ctx context.Context) error {
	if r.DryRun {
		return nil
	}
	err := poll.Until(ctx, cmp.Or(r.ImportTimeout, 5*time.Minute), func(ctx context.Context) (bool, error) {
		err := r.lookAtImports(ctx)
		return len(r.in(written)) == 0, err
	})
	if err != nil {
		err = r.explainUnfinished(err)
	}
	var failures []string
	failed := r.in(importFailed)
	for _, e := range failed {
		failures = append(failures, fmt.Sprintf("tag %s does not hold its image: %s", e.tag(), e.failure))
	}
	if failures == nil {
		return err
	}
	return errors.Join(reason.ImportFailed.Errorf(failed[0].tag().String(),
		"%s; check that the CI cluster can pull the image, then run again for a new tag",
		words.List(failures)), err)
}

// lookAtImports reads the streams once, and moves each written entry whose import has ended to its last state.
func (r *run) lookAtImports(ctx context.Context) error {
	pending := r.in(written)
	for _, ref := range streamsOf(pending) {
		if err := r.readStream(ctx, ref); err != nil {
			return err
		}
	}
	for _, e := range pending {
		tag := r.streams[e.stream].Find(e.name.String())
		switch {
		case tag == nil:
			e.state, e.failure = importFailed, "someone deleted it"
		case tag.Image != e.image:
			e.state, e.failure = importFailed, "someone repointed it to "+tag.Image
		case tag.Failure != "":
			e.state, e.failure = importFailed, tag.Failure
		case !tag.Arrived.IsZero():
			e.state = imported
		}
	}
	return nil
}

// explainUnfinished adds, to the error that ended the wait, which tags are left and what may become of them.
func (r *run) explainUnfinished(err error) error {
	pending := r.in(written)
	if errors.Is(err, poll.ErrTimeout) {
		// A stream may have room for a tag and none for its status. The server then says nothing at all.
		inFullStream := func(e *entry) bool { return r.streams[e.stream].Full() }
		if i := slices.IndexFunc(pending, inFullStream); i >= 0 {
			return reason.StreamFull.Errorf(pending[i].stream.String(),
				"the import of %s has no room to be recorded: %w",
				names(pending), imagestream.FullError(pending[i].stream))
		}
		err = network.Unavailable(err)
	}
	return fmt.Errorf("waiting for the import of %s: %w; the import may still land, and a rerun will wait for it",
		names(pending), err)
}

// importMetOutage reports whether an import has failed for an outage of its registry. Either the importer says so, as
// the outage may be over by now, or that registry does not answer us either.
func (r *run) importMetOutage(ctx context.Context) bool {
	const timeToAnswer = 2 * time.Second
	failed := r.in(importFailed)
	if len(failed) == 0 || ctx.Err() != nil {
		return false
	}
	if words.DescribesOutage(failed[0].failure) {
		return true
	}
	ref, err := registry.ParseReference(failed[0].image)
	if err == nil {
		asking, cancel := context.WithTimeout(ctx, timeToAnswer)
		defer cancel()
		_, err = r.Registry.Inspect(asking, ref)
	}
	return errors.Is(err, network.ErrUnavailable) && ctx.Err() == nil
}
