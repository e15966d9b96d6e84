package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/registry"
)

// homeOf returns the repository that a nightly's commit must be merged to, or "" if nothing shows which that is.
//
// A pull request is built from its author's fork, whose default branch proves nothing. Konflux auto-releases only
// pushes, so an automated nightly names the right repository. The controller does not show which ones are automated.
func (s *Stream) homeOf(ctx context.Context, n *Nightly, built nightly.Source, check MergeCheck) (string, error) {
	ours := nightly.OriginOf(n.Annotations)
	if s.Imagestream != nil && !ours.Manual {
		return built.Repository, nil
	}
	for _, other := range s.Nightlies {
		theirs := nightly.OriginOf(other.Annotations)
		if !theirs.Manual && theirs.Component == ours.Component && theirs.Repository != "" {
			return theirs.Repository, nil
		}
	}
	home, err := check.homeBySnapshot(ctx, n, built)
	if home != "" || err != nil || s.Imagestream != nil {
		return home, err
	}
	return s.homeByImages(ctx, n, built, check.Registry)
}

// homeBySnapshot returns "" if the Snapshot cannot be read, or does not say.
func (c MergeCheck) homeBySnapshot(ctx context.Context, n *Nightly, built nightly.Source) (string, error) {
	ref := c.Snapshot
	ref.Name = cmp.Or(nightly.OriginOf(n.Annotations).Snapshot, ref.Name)
	if c.Konflux == nil || ref.Name == "" {
		return "", nil
	}
	found, err := konflux.Snapshots.Get(ctx, c.Konflux, ref)
	switch {
	case apierrors.IsNotFound(err) || apierrors.IsForbidden(err):
		return "", nil
	case err != nil:
		return "", fmt.Errorf("reading Snapshot %s: %w", ref, err)
	case found.IsPush() && n.IsOf(found.Spec.Components):
		return built.Repository, nil
	}
	return "", nil
}

// homeByImages returns the repository that most of the component's newest commits were built from, by their images. It
// returns "" unless that is more than half of them, and at least two.
func (s *Stream) homeByImages(
	ctx context.Context, n *Nightly, built nightly.Source, images *registry.Client,
) (string, error) {
	const mostImages = 8
	var others []*Nightly
	for i := range s.Nightlies {
		other := &s.Nightlies[i]
		if other.Tag != n.Tag && s.componentOf(other) == s.componentOf(n) && images != nil && len(others) < mostImages {
			others = append(others, other)
		}
	}
	// An image that was tested twice counts once.
	sources := map[nightly.Source]bool{built: true}
	for _, other := range others {
		source, err := other.cheapSource(ctx, images)
		if errors.Is(err, network.ErrUnavailable) || ctx.Err() != nil {
			return "", fmt.Errorf("reading the commit of %s: %w", other.Tag, cmp.Or(err, ctx.Err()))
		}
		if source.Complete() && source.Commit != built.Commit {
			sources[source] = true
		}
	}
	commits := map[string]int{}
	for source := range sources {
		repository := gitsource.Canonical(source.Repository)
		if commits[repository]++; commits[repository] > max(len(sources)/2, 1) {
			return source.Repository, nil
		}
	}
	return "", nil
}

// cheapSource downloads no large layer.
func (n *Nightly) cheapSource(ctx context.Context, images *registry.Client) (nightly.Source, error) {
	ref, err := registry.ParseReference(n.Image)
	if err != nil {
		return nightly.Source{}, err
	}
	image, err := images.Inspect(ctx, ref)
	if err != nil {
		return nightly.Source{}, err
	}
	return nightly.SourceIn(ctx, images, ref.Context(), image, nightly.NeedIfCheap)
}
