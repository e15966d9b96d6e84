package doctor

import (
	"context"
	"maps"
	"slices"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/stream"
)

// chooseStreams returns the streams to follow: the caller's, and then the admission's other destinations. If neither
// names any, the one stream has no name.
func (d *diagnosis) chooseStreams() (streams []kube.Ref) {
	named := d.Source.Imagestream
	if named.Name != "" && len(d.destinations) == 0 {
		d.destinations = []kube.Ref{named}
	}
	candidates := append([]kube.Ref{named, d.destinationOf(d.Source.Component)}, d.destinations...)
	for _, component := range d.mappedComponents() {
		candidates = append(candidates, d.destinationOf(component))
	}
	for _, ref := range candidates {
		if ref.Name != "" && !slices.Contains(streams, ref) {
			streams = append(streams, ref)
		}
	}
	if len(streams) == 0 {
		return []kube.Ref{{}}
	}
	d.Source.Imagestream = streams[0]
	return streams
}

func (d *diagnosis) mappedComponents() []string {
	if d.admission == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(d.admission.Destinations()))
}

// destinationOf returns the zero Ref for a component that is mapped to no imagestream.
func (d *diagnosis) destinationOf(component string) kube.Ref {
	if d.admission == nil || component == "" {
		return kube.Ref{}
	}
	ref, _ := imagestream.ParseRef(d.admission.Destinations()[component])
	return ref
}

func (d *diagnosis) componentsOf(ref kube.Ref) []string {
	return filter(d.mappedComponents(), func(name *string) bool { return ref.Name != "" && d.destinationOf(*name) == ref })
}

// follow reads the streams, sets d.followed and d.stream, and returns the link "stream" of each.
func (d *diagnosis) follow(ctx context.Context, streams []kube.Ref) (links Links) {
	var sources []stream.Source
	for i, ref := range streams {
		source := d.Source
		if source.Imagestream = ref; ref.Name == "" {
			source.CI = nil // Only the controller can find a stream without its imagestream.
		}
		if i > 0 {
			// What the caller said of its own stream does not hold for another.
			source.Component, source.Name = "", ""
		}
		sources = append(sources, source)
	}
	var followed []*diagnosis
	for i, reading := range stream.ReadAll(ctx, sources...) {
		one := *d
		one.Source, one.components = sources[i], d.componentsOf(streams[i])
		link := one.checkStream(reading)
		if i > 0 && link.State != Unknown && one.isOnlyPlanned() {
			continue
		}
		if i == 0 {
			link = link.withWarnings(append(d.ownExpiry(), d.prunerExpiry(ctx)...))
		}
		followed, links = append(followed, &one), append(links, link)
	}
	d.followed, d.stream = followed, followed[0].stream
	for i, one := range followed {
		one.followed = followed
		one.narrowToComponent()
		links[i] = one.atCI(LinkStream, links[i])
	}
	return links
}

// isOnlyPlanned reports whether a stream's components are only planned: none is in the Snapshot, and it has no nightly.
func (d *diagnosis) isOnlyPlanned() bool {
	return !slices.ContainsFunc(d.components, d.mayBeBuilt) && (d.stream == nil || len(d.stream.Nightlies) == 0)
}

// narrowToComponent passes over the nightlies of components that have since moved to a stream of their own.
func (d *diagnosis) narrowToComponent() {
	if d.stream == nil || d.Source.Component != "" || len(d.components) != 1 {
		return
	}
	if d.stream.CheckComponent() != nil {
		d.Source.Component = d.components[0]
		d.stream = d.stream.Of(d.components[0])
	}
}

// isOurs reports whether a component's builds may go to this stream. With one stream, any mapped component's do.
func (d *diagnosis) isOurs(component string) bool {
	if len(d.followed) < 2 || component == "" {
		return d.mayBeMapped(component)
	}
	return slices.Contains(d.components, component)
}

func (d *diagnosis) ofEachStream(name string, check func(*diagnosis) Link) (links Links) {
	for _, one := range d.followed {
		links = append(links, one.atCI(name, check(one)))
	}
	return links
}

// ofEachComponent checks a link on the Konflux cluster for each stream that a component is mapped to. If finding the
// objects gave a link, that stands for them all.
func (d *diagnosis) ofEachComponent(name string, notFound Link, check func(*diagnosis) Link) (links Links) {
	if notFound.State != "" {
		return Links{d.atKonflux(name, notFound)}
	}
	for _, one := range d.followed {
		if len(d.followed) == 1 || len(one.components) > 0 {
			links = append(links, one.labelled(d.atKonflux(name, check(one))))
		}
	}
	return links
}

// atCI completes a link that was seen in this stream.
func (d *diagnosis) atCI(name string, link Link) Link {
	link = link.named(name).orURL(d.URL, d.Source.Controller)
	if d.Source.CI != nil {
		link = link.orURL(d.Source.CI.Server())
	}
	return d.labelled(link)
}

func (d *diagnosis) labelled(link Link) Link {
	if len(d.followed) > 1 {
		link.Stream = d.Source.Imagestream.String()
	}
	return link
}
