package publish

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/registry"
)

func (r *run) checkDestinations(context.Context) error {
	byName := func(a, b *imagestream.Stream) int { return strings.Compare(a.String(), b.String()) }
	for _, stream := range slices.SortedFunc(maps.Values(r.streams), byName) {
		if stream.Config == "" {
			problem := fmt.Sprintf("no release controller watches imagestream %s: it has no annotation release.openshift.io/config", stream)
			if !stream.Exists {
				problem = fmt.Sprintf("no release controller watches imagestream %s: it does not exist yet", stream)
			}
			// Whoever redirects a test run means to use a scratch stream.
			if r.Settings.Strict && r.Destination == "" {
				return fmt.Errorf("%s; correct destination-imagestream in the admission, or turn off strict", problem)
			}
			r.Log.Warn(problem + ", so nothing will verify this nightly")
		} else if r.Release.Finished() && !r.Force {
			problem := fmt.Sprintf("Release %s has already finished, and a release controller watches imagestream %s", r.Release.Name, stream)
			if !r.DryRun {
				return fmt.Errorf("%s: for a test run set dryRun or a scratch destinationImagestream, and to publish all the same set force", problem)
			}
			r.Log.Warn(problem + ", so without dryRun this would be refused unless force is set")
		}
	}
	return nil
}

// checkNames compares versions, not whole names, as the timestamps of two tags can come to agree.
func (r *run) checkNames() error {
	type slot struct{ where, version string }
	inStream, inNamespace := map[slot]*entry{}, map[slot]*entry{}
	for _, e := range r.entries {
		if other := inStream[slot{e.stream.String(), e.name.Version}]; other != nil {
			return fmt.Errorf("components %s and %s would share the tag %s: give them different destinations or versions in the admission",
				other.component.Name, e.component.Name, e.tag())
		}
		inStream[slot{e.stream.String(), e.name.Version}] = e

		config := r.streams[e.stream].Config
		var keys []string
		for key := range gjson.Get(config, "verify").Map() {
			keys = append(keys, key)
		}
		slices.Sort(keys)
		if risk := e.name.VerdictRisk(keys); risk != "" {
			r.Log.Warnf("%s may never get a verdict: %s", e.tag(), risk)
		}
		if config == "" {
			continue
		}
		if other := inNamespace[slot{e.stream.Namespace, e.name.Version}]; other != nil {
			r.Log.Warnf("%s and %s would share one verdict, since a ReleasePayload is named after the tag alone: give them different versions",
				other.tag(), e.tag())
		}
		inNamespace[slot{e.stream.Namespace, e.name.Version}] = e
	}
	return nil
}

// checkImages looks for each image. The CI cluster has its own credentials, so only a plain "no" is an error.
func (r *run) checkImages(ctx context.Context) error {
	err := r.forEachMissing(ctx, func(ctx context.Context, e *entry) error {
		ref, err := registry.ParseReference(e.image)
		if err != nil {
			return err
		}
		image, err := r.Registry.Inspect(ctx, ref)
		switch {
		case errors.Is(err, registry.ErrNotFound):
			return fmt.Errorf("the image of component %s, %s, is missing: %w; build it again", e.component.Name, e.image, err)
		case err == nil:
			e.changelogFlaw = changelog.Flaw(ctx, r.Registry, ref.Context(), image, changelog.Point{Repository: e.origin.Repository, Commit: e.origin.Revision})
		case ctx.Err() == nil:
			r.Log.Warnf("cannot tell whether the image of component %s, %s, exists: %v", e.component.Name, e.image, err)
		}
		return nil
	})
	components := map[string][]string{}
	for _, e := range r.entries {
		if err == nil && e.changelogFlaw != "" {
			components[e.changelogFlaw] = append(components[e.changelogFlaw], e.component.Name)
		}
	}
	for _, flaw := range slices.Sorted(maps.Keys(components)) {
		r.Log.Warnf("the image of %s %s", words.List(components[flaw]), flaw)
	}
	return err
}

// rehearseWrites has the server authorise and validate every tag before the first is stored.
func (r *run) rehearseWrites(ctx context.Context) error {
	return r.forEachMissing(ctx, func(ctx context.Context, e *entry) error {
		err := imagestream.Create(ctx, r.CI.DryRun(), e.stream, r.spec(e))
		if err != nil && !apierrors.IsAlreadyExists(err) { // write deals with a name taken just now
			return fmt.Errorf("in the dry run, %w", err)
		}
		return nil
	})
}

func (r *run) forEachMissing(ctx context.Context, do func(context.Context, *entry) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(registry.Parallelism)
	for _, e := range r.missing() {
		group.Go(func() error { return do(ctx, e) })
	}
	return group.Wait()
}
