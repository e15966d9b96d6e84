package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/releasecontroller"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
)

// A slot is a name, or a version, in the stream or the namespace within which it must be unique. A verdict is
// kept in a ReleasePayload, which is named after the tag alone, so the watched streams of a namespace share slots.
type slot struct{ where, name string }

func (r *run) slotOf(stream kube.Ref, name string) slot {
	if r.isWatched(stream) {
		return slot{stream.Namespace, name}
	}
	return slot{stream.String(), name}
}

// takenNames returns the names that are known to be in use.
func (r *run) takenNames() map[slot]bool {
	taken := map[slot]bool{}
	for _, at := range r.takenElsewhere {
		taken[at] = true
	}
	for ref, stream := range r.streams {
		for _, tag := range stream.Tags {
			taken[r.slotOf(ref, tag.Name)] = true
		}
	}
	return taken
}

// readOtherStreams notes the names in the watched streams beside the destinations, if the tagger may list them.
func (r *run) readOtherStreams(ctx context.Context) error {
	var listed []string
	for _, ref := range streamsOf(r.missing()) {
		if !r.isWatched(ref) || slices.Contains(listed, ref.Namespace) {
			continue
		}
		listed = append(listed, ref.Namespace)
		names, err := imagestream.WatchedTags(ctx, r.CI, ref.Namespace)
		if errors.Is(err, network.ErrUnavailable) {
			return err
		}
		for _, name := range names {
			r.takenElsewhere = append(r.takenElsewhere, slot{ref.Namespace, name})
		}
	}
	return nil
}

// findPayload notes the first of the chosen names that has a ReleasePayload already, if the tagger may read those.
func (r *run) findPayload(ctx context.Context) (found bool, _ error) {
	for _, e := range r.missing() {
		if !r.isWatched(e.stream) {
			continue
		}
		ref := kube.Ref{Namespace: e.stream.Namespace, Name: e.name.String()}
		_, err := releasecontroller.Payloads.Get(ctx, r.CI, ref)
		if errors.Is(err, network.ErrUnavailable) {
			return false, fmt.Errorf("looking for ReleasePayload %s: %w", ref, err)
		}
		if err == nil {
			r.takenElsewhere = append(r.takenElsewhere, slot{ref.Namespace, ref.Name})
			return true, nil
		}
	}
	return false, nil
}

// avoidSiblingStreams moves an entry's timestamp on if, since the first write, another Release has put its name into
// the stream of a component with the same version. The server sees no conflict between two streams.
func (r *run) avoidSiblingStreams(ctx context.Context, e *entry) error {
	const mostReads = 8
	siblings := slices.DeleteFunc(slices.Clone(r.entries), func(other *entry) bool {
		return other.stream == e.stream || r.slotOf(other.stream, other.name.Version) != r.slotOf(e.stream, e.name.Version)
	})
	var clash bool
	for _, ref := range streamsOf(siblings[:min(len(siblings), mostReads)]) {
		if err := r.readStream(ctx, ref); err != nil {
			return err
		}
		clash = clash || r.streams[ref].Find(e.name.String()) != nil
	}
	if !clash {
		return nil
	}
	taken := r.takenNames()
	for _, sibling := range siblings {
		taken[r.slotOf(sibling.stream, sibling.name.String())] = true
	}
	r.moveOnWhileIn(taken, e)
	return nil
}
