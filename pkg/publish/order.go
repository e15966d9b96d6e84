package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/nightly"
)

// noteRivals gives each entry the newest nightly of its component, if that is of another commit.
func (r *run) noteRivals(context.Context) error {
	type line struct {
		stream                kube.Ref
		component, repository string
	}
	newest := map[line]rival{}
	for ref, stream := range r.streams {
		for _, tag := range stream.Tags {
			name, isNightly := nightly.Parse(tag.Name)
			origin := nightly.OriginOf(tag.Annotations)
			if at := (line{ref, origin.Component, origin.Repository}); isNightly && tag.Failure == "" && !name.Time.Before(newest[at].name.Time) {
				newest[at] = rival{name, origin.Revision}
			}
		}
	}
	for _, e := range r.missing() {
		other := newest[line{e.stream, e.origin.Component, e.origin.Repository}]
		if _, err := e.component.Commit(); err == nil && other.revision != e.origin.Revision {
			e.rival = other
		}
	}
	return nil
}

type rival struct {
	name     nightly.Name
	revision string
}

// checkOrder finds a commit that is an ancestor of the newest nightly's. The release controller adopts by arrival,
// so such a tag displaces newer work.
func (r *run) checkOrder(ctx context.Context) error {
	for _, e := range r.missing() {
		if e.rival.revision == "" {
			continue
		}
		history, err := r.history(ctx, e)
		if err != nil {
			r.Log.Warnf("cannot tell whether component %s is older than %s: %v", e.component.Name, e.rival.name, err)
			continue
		}
		if !history.Contains(e.rival.revision, e.origin.Revision) {
			continue
		}
		problem := fmt.Sprintf("component %s is at commit %s, which is older than that of the newest nightly, %s, and the release controller adopts by arrival",
			e.component.Name, e.origin.Revision, e.rival.name)
		if r.Settings.Strict && r.Release.Automated() && !r.Force && !r.DryRun && r.Destination == "" {
			return fmt.Errorf("%s: nothing need be done, but to go back on purpose make a manual Release", problem)
		}
		r.Log.Warn(problem)
	}
	return nil
}

type fetched struct {
	history *gitsource.History
	err     error
}

// history fetches an entry's repository once, with the commits that any entry needs from it.
func (r *run) history(ctx context.Context, e *entry) (*gitsource.History, error) {
	if known, ok := r.histories[e.origin.Repository]; ok {
		return known.history, known.err
	}
	var needed, rivals []string
	for _, other := range r.missing() {
		if other.origin.Repository != e.origin.Repository {
			continue
		}
		if _, err := other.component.Commit(); err == nil && other.component.ReleaseVersion == "" {
			needed = append(needed, other.origin.Revision)
		}
		if other.rival.revision != "" {
			rivals = append(rivals, other.rival.revision)
		}
	}
	history, err := r.Git.History(ctx, e.component.Source.Git.URL, slices.Concat(needed, rivals)...)
	// A rival's commit may have been force-pushed away, which must not fail this Release.
	if err != nil && rivals != nil && needed != nil && !errors.Is(err, network.ErrUnavailable) {
		history, err = r.Git.History(ctx, e.component.Source.Git.URL, needed...)
	}
	r.histories[e.origin.Repository] = fetched{history, err}
	return history, err
}
