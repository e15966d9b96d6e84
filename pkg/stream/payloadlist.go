package stream

import (
	"context"
	"fmt"

	"github.com/nightshift/nightshift/pkg/internal/releasecontroller"
	"github.com/nightshift/nightshift/pkg/kube"
)

// A payloadList is one listing of a namespace's payloads, for all its streams. They have no label to select by.
type payloadList struct {
	wanted map[string]bool
	// found is nil until they have been listed.
	found map[string]*releasecontroller.Payload
	err   error
}

type namespaceOn struct {
	cluster *kube.Client
	name    string
}

type payloadLists map[namespaceOn]*payloadList

func (all payloadLists) of(s Source) *payloadList {
	key := namespaceOn{s.CI, s.Imagestream.Namespace}
	if all[key] == nil {
		all[key] = &payloadList{wanted: map[string]bool{}}
	}
	return all[key]
}

func (l *payloadList) want(stream *Stream) {
	for tag := range stream.unjudged() {
		l.wanted[tag] = true
	}
}

func (l *payloadList) read(ctx context.Context, s Source) {
	isWanted := func(p *releasecontroller.Payload) bool { return l.wanted[p.Metadata.Name] }
	listed, err := releasecontroller.Payloads.Select(ctx, s.CI, s.Imagestream.Namespace, "", isWanted)
	l.found, l.err = map[string]*releasecontroller.Payload{}, err
	for i, p := range listed {
		l.found[p.Metadata.Name] = &listed[i]
	}
}

// ownPayloads returns the payloads of the adopted nightlies, by tag. Streams in one namespace share the names of
// payloads, so it marks as Ignored each nightly whose payload belongs to another stream.
func (s Source) ownPayloads(
	ctx context.Context, adopted map[string]*Nightly, list *payloadList,
) (map[string]*payload, error) {
	if list.found == nil {
		list.read(ctx, s)
	}
	if list.err != nil {
		return nil, fmt.Errorf("listing the ReleasePayloads: %w", list.err)
	}
	own := map[string]*payload{}
	for tag, n := range adopted {
		p := list.found[tag]
		if p == nil {
			continue
		}
		if err := p.CheckOwner(s.Imagestream.Name); err != nil {
			n.Ignored, n.Detail = true, err.Error()
		} else {
			own[tag] = (*payload)(p)
		}
	}
	return own, nil
}
