package stream

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/order"
	"github.com/nightshift/nightshift/pkg/internal/required"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
)

// Source says where a stream is. It needs CI and Imagestream, or Controller and Name, or all but Name.
type Source struct {
	CI          *kube.Client
	Imagestream kube.Ref
	// Controller is the URL of the controller's web server. If it is set, verdicts come from there.
	Controller string
	// Name is the stream's name on that server. It is needed only without CI.
	Name    string
	Network network.Policy
	// Component is the one whose nightlies are meant. It is needed only if the stream holds several.
	Component string
}

// Read reads the stream. From the CI cluster that takes one request, and one more for each 500 ReleasePayloads. The
// controller is also asked for the jobs of each Accepted nightly that may have been adopted only just now.
func (s Source) Read(ctx context.Context) (*Stream, error) {
	read := s.fromCluster
	fields := required.Fields{"Imagestream": s.Imagestream.Name != ""}
	if s.CI == nil {
		read = s.fromController
		fields = required.Fields{"CI or Controller": s.Controller != "", "Name": s.Controller == "" || s.Name != ""}
	}
	if err := fields.Check("stream.Source"); err != nil {
		return nil, err
	}
	stream := &Stream{Nightlies: []Nightly{}, component: s.Component}
	if err := read(ctx, stream); err != nil {
		return nil, err
	}
	if stream.unjudged != nil {
		if ctx.Err() != nil {
			return nil, stream.unjudged
		}
		stream.Unseen = append(stream.Unseen, fmt.Sprintf("the verdicts are unknown: %v", stream.unjudged))
	}
	builds := map[string]order.Build{}
	for _, n := range stream.Nightlies {
		builds[n.Tag] = n.build()
	}
	slices.SortFunc(stream.Nightlies, func(a, b Nightly) int { return order.ByTime(builds[b.Tag], builds[a.Tag]) })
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
	adopted := map[string]*Nightly{}
	stream.Nightlies = make([]Nightly, len(stream.Imagestream.Tags))
	for i, tag := range stream.Imagestream.Tags {
		n := &stream.Nightlies[i]
		*n = fromTag(tag)
		if n.State != Unknown {
			continue
		}
		if reason := s.whyIgnored(n, stream.Config); reason != "" {
			n.Ignored, n.Detail = true, "the controller ignores it: "+reason
		} else {
			adopted[n.Tag] = n
		}
	}
	switch {
	case len(adopted) == 0:
	case s.Controller != "":
		stream.unjudged = s.judgeByController(ctx, stream, adopted)
	default:
		stream.unjudged = s.judgeByPayloads(ctx, adopted)
	}
	return nil
}

// whyIgnored returns "" if a tag was adopted under the stream's present name and imagestream.
func (s Source) whyIgnored(n *Nightly, config Config) string {
	if name := n.Annotations[prefix+"name"]; config.Name != "" && name != config.Name {
		return fmt.Sprintf("its name is %s, not %s", cmp.Or(name, "missing"), config.Name)
	}
	if source := n.Annotations[prefix+"source"]; source != s.Imagestream.String() {
		return fmt.Sprintf("its source is %s, not %s", cmp.Or(source, "missing"), s.Imagestream)
	}
	return ""
}
