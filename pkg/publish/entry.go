package publish

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/snapshot"
	"github.com/nightshift/nightshift/pkg/version"
)

// An entry is one component on its way to a tag.
type entry struct {
	component snapshot.Component
	stream    kube.Ref
	image     string
	origin    nightly.Origin
	name      nightly.Name
	state     state

	// replaces is the timestamp of an earlier run's tag whose import failed or that was deleted, or zero.
	replaces time.Time
	// attempted is the name of this run's last write that found the name taken, perhaps by its own lost reply.
	attempted nightly.Name
	// newest are the newest nightlies of this component, less those of its own commit or of one in compared.
	newest []earlierNightly
	// compared are the commits of other nightlies that git has been asked about.
	compared []string
	// changelogFlaw says why the release controller's changelog would be missing or wrong.
	changelogFlaw string
	// failure says why the state is importFailed.
	failure string
}

// A state is how far an entry has come.
type state int

const (
	// missing has no tag in the stream, or only one whose import failed in an earlier run.
	missing state = iota
	// written is in the stream, whichever run put it there, and has not been seen to hold its image.
	written
	// imported has been seen to hold its image.
	imported
	// importFailed was written, and has been seen not to hold its image.
	importFailed
)

func (r *run) newEntry(component snapshot.Component) (*entry, error) {
	destination := cmp.Or(r.Destination, component.Destination)
	if destination == "" {
		return nil, errors.New("it is missing destination-imagestream after mapping: " +
			"set that in the admission's mapping.components")
	}
	stream, err := imagestream.ParseRef(destination)
	if err != nil {
		return nil, err
	}
	ref, _ := registry.ParseReference(component.ContainerImage)
	digest, pinned := ref.(name.Digest)
	if !pinned {
		return nil, reason.BadImage.Errorf(component.Name,
			"its containerImage %q is not registry/repository@sha256:digest", component.ContainerImage)
	}
	// As oc does, leave out a tag that stands before the digest.
	repository := registry.Split(component.ContainerImage).Repository
	return &entry{
		component: component, stream: stream, image: repository + "@" + digest.DigestStr(),
		origin: nightly.Origin{
			Release: kube.RefOf(r.Release).String(), ReleaseUID: string(r.Release.UID),
			Snapshot: r.Snapshot, Component: component.Name, Manual: !r.Release.Automated(),
			Repository: gitsource.Canonical(component.Source.Git.URL), Revision: component.Source.Git.Revision,
			Version: version.String(),
		},
	}, nil
}

func (e *entry) tag() Tag {
	return Tag{Component: e.component.Name, Imagestream: e.stream.String(), Name: e.name.String(), Image: e.image}
}

// owns reports whether tag is this Release's tag of this component.
func (e *entry) owns(tag *imagestream.Tag) bool {
	origin := nightly.OriginOf(tag.Annotations)
	return tag.Image == e.image && origin.Component == e.origin.Component &&
		origin.Release == e.origin.Release && origin.ReleaseUID == e.origin.ReleaseUID
}

// in returns the entries that are in one of the states.
func (r *run) in(states ...state) []*entry {
	return slices.DeleteFunc(slices.Clone(r.entries), func(e *entry) bool { return !slices.Contains(states, e.state) })
}

func (r *run) missing() []*entry { return r.in(missing) }

// streamsOf returns each destination once, in the entries' order.
func streamsOf(entries []*entry) (refs []kube.Ref) {
	seen := map[kube.Ref]bool{}
	for _, e := range entries {
		if !seen[e.stream] {
			seen[e.stream] = true
			refs = append(refs, e.stream)
		}
	}
	return refs
}
