// Package stream reads what the OpenShift release controller has made of the nightlies in an imagestream.
//
// Verdicts come from the ReleasePayloads or the controller's HTTP API, never from a tag's phase annotation, which can
// lag for ever.
package stream

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

const prefix = "release.openshift.io/"

// State is where a nightly stands.
type State string

// Those in capitals are the controller's verdicts.
const (
	Candidate    State = "candidate"
	Importing    State = "importing"
	ImportFailed State = "import failed"
	Skipped      State = "skipped"
	Verifying    State = "verifying"
	Accepted     State = "Accepted"
	Rejected     State = "Rejected"
	Failed       State = "Failed"
	Unknown      State = "unknown"
)

// Nightly is one tag of a stream.
type Nightly struct {
	Tag   string `json:"tag"`
	State State  `json:"state"`
	// Detail is the reason for the state, if there is one to give.
	Detail    string `json:"detail,omitempty"`
	SkippedBy string `json:"skippedBy,omitempty"`
	// Ignored is set if the tag was adopted under another name or imagestream, so that the controller passes over it.
	Ignored bool   `json:"ignored,omitempty"`
	Image   string `json:"image"`
	// Commit is the full id if the tag is annotated with it, and otherwise what the name has of it.
	Commit string `json:"commit,omitempty"`
	// Time is the name's, or else that of arrival.
	Time    time.Time `json:"time,omitzero"`
	Arrived time.Time `json:"arrived,omitzero"`
	Adopted time.Time `json:"adopted,omitzero"`
	// Jobs is set only by Source.Jobs.
	Jobs []Job `json:"jobs,omitempty"`

	Annotations map[string]string `json:"-"`
	payload     *payload
}

// Stream is a release stream at one moment.
type Stream struct {
	// Nightlies are newest first by time, which is not the controller's own order.
	Nightlies []Nightly
	Config    Config
	// Imagestream is nil if only the controller was asked, which lists no candidate and no skipped tag.
	Imagestream *imagestream.Stream
	// Unseen says what could not be read.
	Unseen []string

	unjudged error
}

// Config is the part of the controller's config that decides what happens when.
type Config struct {
	Name                       string `json:"name"`
	EndOfLife                  bool   `json:"endOfLife"`
	MaxUnreadyReleases         int    `json:"maxUnreadyReleases"`
	MinCreationIntervalSeconds int    `json:"minCreationIntervalSeconds"`
	Publish                    map[string]struct {
		KonfluxRelease struct {
			Namespace   string `json:"namespace"`
			ReleasePlan string `json:"releasePlan"`
		} `json:"konfluxRelease"`
	} `json:"publish"`
}

// Source says where a stream is. It needs CI, Controller or both.
type Source struct {
	CI          *kube.Client
	Imagestream kube.Ref
	// Controller is the URL of the controller's web server. If it is set, verdicts come from there.
	Controller string
	// Name is the stream's name on that server. It is needed only without CI.
	Name    string
	Network network.Policy
}

// Read makes at most two requests, however many tags there are.
func (s Source) Read(ctx context.Context) (*Stream, error) {
	stream := &Stream{Nightlies: []Nightly{}}
	read := s.fromCluster
	if s.CI == nil {
		read = s.fromController
	}
	if err := read(ctx, stream); err != nil {
		return nil, err
	}
	slices.SortFunc(stream.Nightlies, func(a, b Nightly) int {
		return cmp.Or(b.Time.Compare(a.Time), b.Arrived.Compare(a.Arrived), strings.Compare(b.Tag, a.Tag))
	})
	return stream, nil
}

func (s Source) fromCluster(ctx context.Context, stream *Stream) (err error) {
	if stream.Imagestream, err = imagestream.Get(ctx, s.CI, s.Imagestream); err != nil {
		return err
	}
	// Like the controller, this takes a config that it cannot read for none.
	if json.Unmarshal([]byte(stream.Imagestream.Config), &stream.Config) != nil {
		stream.Config = Config{}
	}
	for _, tag := range stream.Imagestream.Tags {
		stream.Nightlies = append(stream.Nightlies, fromTag(tag))
	}
	if len(stream.In(Unknown)) == 0 {
		return nil
	}
	judge := s.judgeByPayloads
	if s.Controller != "" {
		judge = s.judgeByController
	}
	if stream.unjudged = judge(ctx, stream); stream.unjudged != nil {
		stream.Unseen = append(stream.Unseen, fmt.Sprintf("the verdicts are unknown: %v", stream.unjudged))
	}
	s.markIgnored(stream)
	return nil
}

func (s Source) markIgnored(stream *Stream) {
	for i := range stream.Nightlies {
		n := &stream.Nightlies[i]
		for _, own := range [][2]string{{"name", stream.Config.Name}, {"source", s.Imagestream.String()}} {
			if got := n.Annotations[prefix+own[0]]; got != "" && own[1] != "" && got != own[1] {
				n.Ignored, n.Detail = true, fmt.Sprintf("the controller ignores it: its %s is %s, not %s", own[0], got, own[1])
			}
		}
	}
}

var commitInName = regexp.MustCompile(`-g([0-9a-f]{7,40})$`)

func named(tag, image string) Nightly {
	n := Nightly{Tag: tag, Image: image}
	if name, ok := nightly.Parse(tag); ok {
		n.Time = name.Time
		if match := commitInName.FindStringSubmatch(name.Version); match != nil {
			n.Commit = match[1]
		}
	}
	return n
}

func fromTag(tag imagestream.Tag) Nightly {
	n := named(tag.Name, tag.Image)
	n.Annotations, n.Arrived, n.SkippedBy = tag.Annotations, tag.Arrived, tag.Annotations[prefix+"skipped"]
	n.Adopted, _ = time.Parse(time.RFC3339, tag.Annotations[prefix+"creationTimestamp"])
	n.Time, n.Commit = cmp.Or(n.Time, n.Arrived, n.Adopted), cmp.Or(nightly.OriginOf(tag.Annotations).Revision, n.Commit)
	switch phase := tag.Annotations[prefix+"phase"]; {
	case phase != "" || tag.Annotations[prefix+"source"] != "":
		n.State, n.Detail = Unknown, "its annotation says "+cmp.Or(phase, "nothing")
	case n.SkippedBy != "":
		n.State = Skipped
	case tag.Failure != "":
		n.State, n.Detail = ImportFailed, tag.Failure
	case tag.Arrived.IsZero():
		n.State = Importing
	default:
		n.State = Candidate
	}
	return n
}

// CheckExists returns an error if the CI cluster was asked, and has no such imagestream.
func (s *Stream) CheckExists() error {
	if s.Imagestream != nil && !s.Imagestream.Exists {
		return fmt.Errorf("imagestream %s does not exist: check its name, and that the kubeconfig is the CI cluster's", s.Imagestream)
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

// Find returns the nightly of that tag, or an error that says there is none.
func (s *Stream) Find(tag string) (*Nightly, error) {
	if i := slices.IndexFunc(s.Nightlies, func(n Nightly) bool { return n.Tag == tag }); i >= 0 {
		return &s.Nightlies[i], nil
	}
	if s.Imagestream == nil {
		return nil, fmt.Errorf("the release controller does not list %s: it is mistyped, pruned, or was never adopted", tag)
	}
	return nil, fmt.Errorf("imagestream %s has no tag %s: it is mistyped, or has been pruned", s.Imagestream, tag)
}

// ErrNoneAccepted says that every nightly's state is known, and none is Accepted.
var ErrNoneAccepted = errors.New("no nightly is Accepted")

// Accepted returns the nightly of a tag if it is Accepted. "latest" is the newest that is.
func (s *Stream) Accepted(tag string) (*Nightly, error) {
	if tag == "latest" {
		i := slices.IndexFunc(s.Nightlies, func(n Nightly) bool { return n.State == Accepted || n.State == Unknown })
		if i < 0 {
			return nil, ErrNoneAccepted
		}
		tag = s.Nightlies[i].Tag
	}
	n, err := s.Find(tag)
	if err != nil {
		return nil, err
	}
	switch n.State {
	case Accepted:
		return n, nil
	case Unknown:
		return nil, fmt.Errorf("the verdict on %s is unknown: %w", tag, cmp.Or(s.unjudged, errors.New(n.Detail)))
	case Rejected, Failed:
		return nil, fmt.Errorf("%s was %s by the release controller: see nightshift status %[1]s", tag, n.State)
	case Skipped:
		return nil, fmt.Errorf("%s was never verified: it was skipped for %s", tag, n.SkippedBy)
	}
	return nil, fmt.Errorf("%s has no verdict yet: its state is %s", tag, n.State)
}

// AcceptedBefore returns the newest Accepted nightly that is older than n, or nil.
func (s *Stream) AcceptedBefore(n *Nightly) *Nightly {
	for _, other := range s.In(Accepted) {
		if other.Time.Before(n.Time) {
			return other
		}
	}
	return nil
}

// Point returns the commit that a nightly was built from, by its tag's annotations or else by its image.
func (n *Nightly) Point(ctx context.Context, images *registry.Client) (changelog.Point, error) {
	if origin := nightly.OriginOf(n.Annotations); origin.Repository != "" && origin.Revision != "" {
		return changelog.Point{Repository: origin.Repository, Commit: origin.Revision}, nil
	}
	ref, err := registry.ParseReference(n.Image)
	if err != nil {
		return changelog.Point{}, err
	}
	return changelog.PointOf(ctx, images, ref)
}

// IsOf reports whether the components of a Snapshot have this nightly's digest, under the name that its tag gives.
func (n *Nightly) IsOf(components []snapshot.Component) bool {
	name, digest := nightly.OriginOf(n.Annotations).Component, digestPattern.FindString(n.Image)
	return digest != "" && slices.ContainsFunc(components, func(c snapshot.Component) bool {
		return cmp.Or(name, c.Name) == c.Name && strings.HasSuffix(c.ContainerImage, "@"+digest)
	})
}
