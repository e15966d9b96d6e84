package cpo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/lineage"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/registry"
)

var (
	errOffline  = errors.New("the check is offline, so its labels are not known: check it online")
	errNoCommit = errors.New("it names no commit: build it with the commit's id in the label vcs-ref")
)

// A source is the commit from which an image was built, by its full id, or else why that is not known.
type source struct {
	commit string
	err    error
}

// findSources reads the commit of each image, and fetches them all at once. The graph is nil if no source is known.
// An image that is among inspected is not asked for again.
func (c Checker) findSources(
	ctx context.Context, images []string, inspected inspections,
) (map[string]*source, *lineage.Graph) {
	sources := map[string]*source{}
	for _, image := range images {
		sources[image] = new(source)
	}
	parallel.Each(slices.Sorted(maps.Keys(sources)), registry.Parallelism, func(image string) error {
		s := sources[image]
		s.commit, s.err = c.labelledCommit(ctx, image, inspected[image])
		return nil // Each source holds its own error.
	})

	var labelled []*source
	var commits []string
	for _, s := range sources {
		if s.err == nil {
			labelled = append(labelled, s)
			commits = append(commits, s.commit)
		}
	}
	if len(commits) == 0 {
		return sources, nil
	}
	graph, err := lineage.Fetch(ctx, c.Git, c.Repository, commits...)
	for _, s := range labelled {
		if err != nil {
			s.err = err
		} else if id, err := graph.Resolve(s.commit); err != nil {
			s.err = fmt.Errorf("%w: push the commit that it was built from, or name the repository that has it", err)
		} else {
			s.commit = id
		}
	}
	return sources, graph
}

// labelledCommit returns the commit that all of an image's architectures name. found may be nil.
func (c Checker) labelledCommit(ctx context.Context, image string, found *inspection) (string, error) {
	if c.Registry == nil {
		return "", errOffline
	}
	ref, err := registry.ParseReference(image)
	if err != nil {
		return "", err
	}
	if found == nil {
		found = new(inspection)
		found.image, found.err = c.Registry.Inspect(ctx, ref)
	}
	if found.err != nil {
		return "", found.err
	}
	commit := nightly.Labelled(found.image).Commit
	if !words.IsCommitPrefix(commit) {
		return "", errNoCommit
	}
	for _, platform := range slices.Sorted(maps.Keys(found.image.OtherPlatforms)) {
		child, err := c.Registry.Inspect(ctx, ref.Context().Digest(found.image.OtherPlatforms[platform].String()))
		if err != nil {
			return "", fmt.Errorf("reading it for %s: %w", platform, err)
		}
		if other := nightly.Labelled(child).Commit; other != commit {
			return "", fmt.Errorf("it names commit %s, but for %s %q: build every architecture from one commit",
				commit, platform, other)
		}
	}
	return commit, nil
}
