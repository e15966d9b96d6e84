// Package stream reads what the OpenShift release controller has made of the nightlies in an imagestream.
//
// Verdicts come from the ReleasePayloads or the controller's HTTP API, never from a tag's phase annotation, which can
// lag for ever. The controller calls a new nightly Accepted before its jobs have run, so that verdict is checked
// against the jobs.
package stream

import (
	"fmt"
	"slices"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/reason"
)

// Stream is a release stream at one moment.
type Stream struct {
	// Nightlies are newest first by the time of their arrival, which is not the controller's own order.
	Nightlies []Nightly
	Config    Config
	// Imagestream is nil if only the controller was asked, which lists no candidate and no skipped tag.
	Imagestream *imagestream.Stream
	// Unseen says what could not be read.
	Unseen []string

	// verdictErr says why verdicts could not be read.
	verdictErr error
	// whyEmpty is set if the controller does not know the stream.
	whyEmpty  string
	component string
	source    Source
	// withdrawn has a withdrawn nightly for each digest that has one.
	withdrawn map[string]*Nightly
}

// Config is the part of the controller's config that decides what happens when.
type Config struct {
	Name                       string `json:"name"`
	EndOfLife                  bool   `json:"endOfLife"`
	MaxUnreadyReleases         int    `json:"maxUnreadyReleases"`
	MinCreationIntervalSeconds int    `json:"minCreationIntervalSeconds"`
	Publish                    map[string]struct {
		Disabled       bool `json:"disabled"`
		KonfluxRelease struct {
			Namespace   string `json:"namespace"`
			ReleasePlan string `json:"releasePlan"`
		} `json:"konfluxRelease"`
	} `json:"publish"`
}

// ErrNoImagestream matches the error of CheckExists.
var ErrNoImagestream = reason.NotFound.Sentinel("does not exist")

// CheckExists returns an error if the CI cluster was asked, and has no such imagestream.
func (s *Stream) CheckExists() error {
	if s.Imagestream != nil && !s.Imagestream.Exists {
		return fmt.Errorf("imagestream %s %w: check its name, and that the kubeconfig is the CI cluster's",
			s.Imagestream, ErrNoImagestream)
	}
	return nil
}

// In returns the nightlies in one state, newest first.
func (s *Stream) In(state State) (nightlies []*Nightly) {
	for i := range s.Nightlies {
		if s.Nightlies[i].State == state {
			nightlies = append(nightlies, &s.Nightlies[i])
		}
	}
	return nightlies
}

// Find returns the nightly of exactly that tag, or an error that matches ErrNoNightly. Resolve takes other names too.
func (s *Stream) Find(tag string) (*Nightly, error) {
	i := slices.IndexFunc(s.Nightlies, func(n Nightly) bool { return n.Tag == tag })
	if i >= 0 {
		return &s.Nightlies[i], nil
	}
	if s.Imagestream == nil {
		return nil, fmt.Errorf("%w: the release controller does not list %s: it is mistyped, pruned, or was never adopted",
			ErrNoNightly, tag)
	}
	return nil, fmt.Errorf("%w: imagestream %s has no tag %s: it is mistyped, or has been pruned; "+
		"one of another stream is named NAMESPACE/STREAM:TAG", ErrNoNightly, s.Imagestream, tag)
}

// Of returns the same stream, in which only one component's nightlies are meant.
func (s *Stream) Of(component string) *Stream {
	narrowed := *s
	narrowed.component = component
	return &narrowed
}
