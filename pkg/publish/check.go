package publish

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/registry"
)

// warnOfSize only warns, as a cluster may have a higher limit. The server's dry run does not check the size.
func (r *run) warnOfSize(stream *imagestream.Stream) {
	if stream.Full() {
		r.Log.Warnf("%s may have no room for another tag: %v", stream, imagestream.FullError(stream.Ref))
	} else if stream.Crowded() {
		r.Log.Warnf("imagestream %s takes %d%% of etcd's limit: before it is full, run nightshift prune --stream %[1]s",
			stream, stream.Percent())
	}
}

func (r *run) checkImages(ctx context.Context) error {
	if err := r.forEachMissing(ctx, r.checkImage); err != nil {
		return err
	}
	components := map[string][]string{}
	for _, e := range r.entries {
		if e.changelogFlaw != "" {
			components[e.changelogFlaw] = append(components[e.changelogFlaw], e.component.Name)
		}
	}
	for _, flaw := range slices.Sorted(maps.Keys(components)) {
		r.Log.Warnf("the image of %s %s", words.List(components[flaw]), flaw)
	}
	return nil
}

// checkImage refuses an image that is sure not to import. The CI cluster has its own credentials, so an image that
// cannot be seen from here is only a warning.
func (r *run) checkImage(ctx context.Context, e *entry) error {
	ref, err := registry.ParseReference(e.image)
	if err != nil {
		return reason.BadImage.About(e.component.Name, err)
	}
	subject := fmt.Sprintf("the image of component %s, %s,", e.component.Name, e.image)
	image, err := r.Registry.Inspect(ctx, ref)
	lacksPlatform := image != nil && len(image.WithoutPlatform) > 0
	switch {
	case ctx.Err() != nil: // The run was stopped, or another image was refused, so err says nothing of this one.
		return network.Unavailable(context.Cause(ctx))
	case errors.Is(err, registry.ErrNotFound):
		return reason.BadImage.Errorf(e.component.Name, "%s is missing: %w; build it again", subject, err)
	case lacksPlatform && !r.Settings.Reference:
		return reason.BadImage.Errorf(e.component.Name,
			"%s has an index entry with no platform, so its import would hang and hold up every "+
				"later tag: build it again with a platform on each entry", subject)
	case err != nil:
		r.Log.Warnf("cannot tell whether %s exists: %v", subject, err)
	default:
		e.changelogFlaw = nightly.ChangelogFlaw(ctx, r.Registry, ref.Context(), image, e.origin.Source())
	}
	return nil
}

// forEachMissing calls do for several entries at once, and returns the first error.
func (r *run) forEachMissing(ctx context.Context, do func(context.Context, *entry) error) error {
	return parallel.UntilFailure(ctx, r.missing(), registry.Parallelism, do)
}
