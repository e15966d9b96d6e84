package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

func (r *run) readComponents(context.Context) error {
	if len(r.Components) == 0 {
		return errors.New("mapped snapshot contains 0 components: check that the admission's mapping names a component of the Snapshot")
	}
	if digits := r.Settings.CommitCountDigits; digits < 0 || digits > 10 {
		return fmt.Errorf("the setting commitCountDigits is %d, but must be between 0 and 10", digits)
	}
	for _, component := range r.Components {
		e, err := r.newEntry(component)
		if err != nil {
			return fmt.Errorf("component %s: %w", component.Name, err)
		}
		r.entries = append(r.entries, e)
		if secret := component.CredentialsSecret; secret != "" && secret != r.Secret {
			r.Log.Warnf("the mapping of %s names the secret %s, but that field is informational: the Pipeline's param "+
				"ci-cluster-credentials-secret mounted %s", component.Name, secret, r.Secret)
		}
	}
	slices.SortStableFunc(r.entries, func(a, b *entry) int { return strings.Compare(a.component.Name, b.component.Name) })
	return nil
}

func (r *run) newEntry(component snapshot.Component) (*entry, error) {
	destination := component.Destination
	if r.Destination != "" {
		destination = r.Destination
	}
	if destination == "" {
		return nil, errors.New("it is missing destination-imagestream after mapping: set that in the admission's mapping.components")
	}
	stream, err := imagestream.ParseRef(destination)
	if err != nil {
		return nil, err
	}
	ref, _ := registry.ParseReference(component.ContainerImage)
	digest, pinned := ref.(name.Digest)
	if !pinned {
		return nil, fmt.Errorf("its containerImage %q is not registry/repository@sha256:digest", component.ContainerImage)
	}
	// As oc does, leave out a tag that stands before the digest.
	repository, _, _ := strings.Cut(component.ContainerImage, "@")
	if i := strings.LastIndex(repository, ":"); i > strings.LastIndex(repository, "/") {
		repository = repository[:i]
	}
	return &entry{
		component: component, stream: stream, image: repository + "@" + digest.DigestStr(),
		origin: nightly.Origin{
			Release: kube.RefOf(r.Release).String(), ReleaseUID: string(r.Release.UID), Snapshot: r.Snapshot, Component: component.Name,
			Repository: gitsource.Canonical(component.Source.Git.URL), Revision: component.Source.Git.Revision,
		},
	}, nil
}

// readStreams reads each destination, and takes over what earlier runs of this Release left there.
func (r *run) readStreams(ctx context.Context) error {
	type place struct {
		stream    kube.Ref
		component string
	}
	earlier := map[place][]imagestream.Tag{}
	for _, e := range r.entries {
		if r.streams[e.stream] != nil {
			continue
		}
		stream, err := imagestream.Get(ctx, r.CI, e.stream)
		if err != nil {
			return err
		}
		r.streams[e.stream] = stream
		for _, tag := range stream.Tags {
			if origin := nightly.OriginOf(tag.Annotations); origin.Release == e.origin.Release {
				at := place{e.stream, origin.Component}
				earlier[at] = append(earlier[at], tag)
			}
		}
	}
	for _, e := range r.entries {
		for _, tag := range earlier[place{e.stream, e.component.Name}] {
			if name, ok := nightly.Parse(tag.Name); ok && e.owns(&tag) && !e.exists {
				e.name, e.exists, e.redo = name, tag.Failure == "", tag.Failure != ""
			}
		}
		if e.exists {
			r.Log.Infof("An earlier run of this Release made %s", e.tag())
		} else if e.redo {
			r.Log.Infof("An earlier run of this Release made %s, but its import failed, so a new tag is made", e.tag())
		}
	}
	return nil
}

// owns reports whether tag is this Release's tag of this component.
func (e *entry) owns(tag *imagestream.Tag) bool {
	origin := nightly.OriginOf(tag.Annotations)
	return tag.Image == e.image && origin.Component == e.origin.Component &&
		origin.Release == e.origin.Release && origin.ReleaseUID == e.origin.ReleaseUID
}

// chooseNames gives each missing tag its timestamp, and refuses names that cannot work.
func (r *run) chooseNames(context.Context) error {
	first, fresh, resumed := r.start, r.start, false
	for _, e := range r.entries {
		if (e.exists || e.redo) && (!resumed || e.name.Time.Before(first)) {
			first, resumed = e.name.Time, true
		}
		if e.redo && !fresh.After(e.name.Time) {
			fresh = e.name.Time.Add(time.Second)
		}
	}
	for _, e := range r.missing() {
		if e.name.Time = first; e.redo {
			e.name.Time = fresh
		}
	}
	if err := r.checkNames(); err != nil {
		return err
	}
	if holder := r.moveOn(); holder != "" && resumed {
		r.Log.Warnf("%s is taken, so the missing tags get a later timestamp than the earlier run's", holder)
	}
	return nil
}

// moveOn advances the missing tags' timestamp until none of their names is taken, and returns one that was. Nothing
// may follow the timestamp in a name, so a counter is no way out.
func (r *run) moveOn() (taken string) {
	missing := r.missing()
	for {
		i := slices.IndexFunc(missing, func(e *entry) bool { return r.streams[e.stream].Find(e.name.String()) != nil })
		if i < 0 {
			return taken
		}
		taken = missing[i].tag().String()
		blocked := missing[i].name.Time
		for _, e := range missing {
			if e.name.Time.Equal(blocked) {
				e.name.Time = blocked.Add(time.Second)
			}
		}
	}
}
