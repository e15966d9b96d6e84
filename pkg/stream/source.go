package stream

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/jobspec"
	"github.com/nightshift/nightshift/pkg/internal/order"
	"github.com/nightshift/nightshift/pkg/internal/releasecontroller"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
)

// Source says where a stream is. With CI it needs Imagestream, and Controller is optional. Without CI it needs
// Controller and Name.
type Source struct {
	CI          *kube.Client
	Imagestream kube.Ref
	// Controller is the URL of the controller's web server. It gives the verdicts that no ReleasePayload does.
	Controller string
	// Name is the stream's name on that server. It is needed only without CI.
	Name    string
	Network network.Policy
	// Component is the one whose nightlies are meant. It is needed only if the stream holds several.
	Component string
	// Flags say how a printed command reaches the CI cluster. Each begins with a space.
	Flags string
}

// Read reads the stream. From the CI cluster that takes one request, and one more for each 500 ReleasePayloads. The
// controller is also asked for the jobs of each nightly that it gives a verdict on.
//
// Verdicts that cannot be read are no error: those nightlies are Unknown, and the stream's Unseen says why.
func (s Source) Read(ctx context.Context) (*Stream, error) {
	only := ReadAll(ctx, s)[0]
	return only.Stream, only.Err
}

// A Reading is a stream, or why it could not be read.
type Reading struct {
	Stream *Stream
	Err    error
}

// ReadAll is Read for each source. The ReleasePayloads of a namespace are listed once, however many streams it has.
func ReadAll(ctx context.Context, sources ...Source) []Reading {
	readings, lists := make([]Reading, len(sources)), payloadLists{}
	for i, s := range sources {
		r := &readings[i]
		if s.CI == nil {
			r.Stream, r.Err = s.read(ctx, s.fromController)
		} else if r.Stream, r.Err = s.read(ctx, s.fromImagestream); r.Err == nil {
			lists.of(s).want(r.Stream)
		}
	}
	for i, s := range sources {
		r := &readings[i]
		if r.Err == nil && s.CI != nil {
			s.judge(ctx, r.Stream, lists.of(s))
		}
		if r.Err == nil {
			r.Stream, r.Err = r.Stream.complete(ctx)
		}
	}
	return readings
}

// ReadTags reads the imagestream alone, so every adopted nightly is Unknown. It needs CI.
func (s Source) ReadTags(ctx context.Context) (*Stream, error) {
	if err := (jobspec.Required{"CI": s.CI != nil}).Check("stream.Source"); err != nil {
		return nil, err
	}
	stream, err := s.read(ctx, s.fromImagestream)
	if err != nil {
		return nil, err
	}
	return stream.complete(ctx)
}

func (s Source) read(ctx context.Context, fill func(context.Context, *Stream) error) (*Stream, error) {
	if err := s.requiredFields().Check("stream.Source"); err != nil {
		return nil, err
	}
	stream := &Stream{Nightlies: []Nightly{}, component: s.Component, source: s}
	if err := fill(ctx, stream); err != nil {
		return nil, err
	}
	return stream, nil
}

// complete follows the reading of the verdicts.
func (s *Stream) complete(ctx context.Context) (*Stream, error) {
	if s.verdictErr != nil {
		if ctx.Err() != nil {
			return nil, s.verdictErr
		}
		s.Unseen = append(s.Unseen, fmt.Sprintf("the verdicts are unknown: %v", s.verdictErr))
	}
	sortNewestFirst(s.Nightlies)
	s.indexWithdrawals()
	return s, nil
}

func (s Source) requiredFields() jobspec.Required {
	if s.CI != nil {
		return jobspec.Required{"Imagestream": s.Imagestream.Namespace != "" && s.Imagestream.Name != ""}
	}
	if s.Controller != "" {
		return jobspec.Required{"Name": s.Name != ""}
	}
	return jobspec.Required{"CI or Controller": false}
}

func sortNewestFirst(nightlies []Nightly) {
	builds := map[string]order.Build{}
	for _, n := range nightlies {
		builds[n.Tag] = n.Age()
	}
	slices.SortFunc(nightlies, func(a, b Nightly) int { return order.ByTime(builds[b.Tag], builds[a.Tag]) })
}

func (s Source) fromImagestream(ctx context.Context, stream *Stream) (err error) {
	stream.Imagestream, err = imagestream.Get(ctx, s.CI, s.Imagestream)
	if err != nil {
		return err
	}
	// Like the controller, this ignores a config that it cannot read.
	if json.Unmarshal([]byte(stream.Imagestream.Config), &stream.Config) != nil {
		stream.Config = Config{}
	}
	stream.Nightlies = make([]Nightly, len(stream.Imagestream.Tags))
	for i, tag := range stream.Imagestream.Tags {
		n := &stream.Nightlies[i]
		*n = fromTag(tag)
		if n.State != Unknown {
			continue
		}
		if reason := s.whyIgnored(n, stream.Config); reason != "" {
			n.Ignored, n.Detail = true, "the controller ignores it: "+reason
		}
	}
	return nil
}

// unjudged returns the adopted nightlies that have no state yet, by tag.
func (s *Stream) unjudged() map[string]*Nightly {
	adopted := map[string]*Nightly{}
	for _, n := range s.In(Unknown) {
		if !n.Ignored {
			adopted[n.Tag] = n
		}
	}
	return adopted
}

func (s Source) judge(ctx context.Context, stream *Stream, list *payloadList) {
	switch adopted := stream.unjudged(); {
	case len(adopted) == 0:
	case s.Controller != "":
		stream.verdictErr = s.judgeByController(ctx, stream, adopted, list)
	default:
		stream.verdictErr = s.judgeByPayloads(ctx, adopted, list)
	}
}

// whyIgnored says why the controller ignores a tag. It returns "" for one that was adopted under the stream's present
// name and imagestream.
func (s Source) whyIgnored(n *Nightly, config Config) string {
	name, source := n.Annotations[releasecontroller.NameKey], n.Annotations[releasecontroller.SourceKey]
	if config.Name != "" && name != config.Name {
		return fmt.Sprintf("its name is %s, not %s", cmp.Or(name, "missing"), config.Name)
	}
	if source != s.Imagestream.String() {
		return fmt.Sprintf("its source is %s, not %s", cmp.Or(source, "missing"), s.Imagestream)
	}
	return ""
}
