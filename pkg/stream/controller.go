package stream

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/network"
)

// streamName is the stream's name in the controller's API.
func (s Source) streamName(stream *Stream) string { return cmp.Or(stream.Config.Name, s.Name) }

// ask calls the controller's API about a stream, and decodes the JSON into answer.
func (s Source) ask(ctx context.Context, stream *Stream, path string, answer any) error {
	// The address is not shown, since it may hold a password.
	if base, err := url.Parse(s.Controller); err != nil || base.Scheme != "https" && base.Scheme != "http" {
		return errors.New("the release controller's address must start with https://, and be a well-formed URL")
	}
	name := s.streamName(stream)
	address := strings.TrimSuffix(s.Controller, "/") + "/api/v1/releasestream/" + url.PathEscape(name) + path
	if err := getJSON(ctx, s.Network, address, answer); err != nil {
		return fmt.Errorf("asking the release controller about stream %s: %w", name, err)
	}
	return nil
}

// A listedTag is one that the controller has adopted.
type listedTag struct{ Name, Phase, PullSpec string }

func (t listedTag) verdict() (state State, detail string) {
	switch State(t.Phase) {
	case Accepted, Rejected, Failed:
		return State(t.Phase), ""
	case "Pending", "Ready":
		return Verifying, ""
	}
	return Unknown, "the release controller has no verdict for it"
}

func (s Source) listTags(ctx context.Context, stream *Stream) ([]listedTag, error) {
	var answer struct{ Tags []listedTag }
	err := s.ask(ctx, stream, "/tags", &answer)
	refused, ok := errors.AsType[*refusal](err)
	if ok && refused.code == http.StatusNotFound && bytes.HasPrefix(refused.body, []byte("Unable to find release")) {
		// The controller says this of a stream that it does not know, and also of one that has no tag yet.
		stream.whyEmpty = fmt.Sprintf("the release controller has no tag of stream %s: "+
			"none has arrived yet, or the name is mistyped", s.streamName(stream))
		stream.Unseen = append(stream.Unseen, stream.whyEmpty)
		return nil, nil
	}
	return answer.Tags, err
}

func (s Source) fromController(ctx context.Context, stream *Stream) error {
	tags, err := s.listTags(ctx, stream)
	if err != nil {
		return err
	}
	for _, tag := range tags {
		n := newNightly(imagestream.Tag{Name: tag.Name, Image: tag.PullSpec})
		n.State, n.Detail = tag.verdict()
		stream.Nightlies = append(stream.Nightlies, n)
	}
	stream.Unseen = append(stream.Unseen,
		"candidates, skipped tags and failed imports are unknown: the release controller lists only what it has adopted")
	stream.verdictErr = s.checkAgainstJobs(ctx, stream)
	return nil
}

// judgeByController gives each adopted nightly its state. A payload that can be read decides, since only that shows
// whose it is, and what a person has done. An account that asks the controller need not have the right to list them.
func (s Source) judgeByController(
	ctx context.Context, stream *Stream, adopted map[string]*Nightly, list *payloadList,
) error {
	own, err := s.ownPayloads(ctx, adopted, list)
	if errors.Is(err, network.ErrUnavailable) {
		return err
	}
	for tag, p := range own {
		adopted[tag].judgeBy(p)
	}
	if len(own) == len(adopted) {
		return nil
	}
	tags, err := s.listTags(ctx, stream)
	if err != nil {
		return err
	}
	for _, tag := range tags {
		if n := adopted[tag.Name]; n != nil && !n.Ignored && n.payload == nil {
			n.State, n.Detail = tag.verdict()
		}
	}
	return s.checkAgainstJobs(ctx, stream)
}

// checkAgainstJobs compares each verdict that only the controller has given with the nightly's jobs. The controller
// says Accepted before any job has run, and does not say who overrode a verdict.
//
// It returns an error only for an outage, which also ends the other requests.
func (s Source) checkAgainstJobs(ctx context.Context, stream *Stream) error {
	unchecked := slices.DeleteFunc(slices.Concat(stream.In(Accepted), stream.In(Rejected)), func(n *Nightly) bool {
		return n.payload != nil
	})
	return parallel.UntilFailure(ctx, unchecked, requestsAtOnce, func(ctx context.Context, n *Nightly) error {
		results, err := s.results(ctx, stream, n.Tag)
		switch {
		case err != nil:
			n.Detail = fmt.Sprintf("the controller says %s, but its jobs could not be read: %v", n.State, err)
			n.State = Unknown
		case n.State == Accepted && !results.passed():
			n.State, n.Detail = Verifying, earlyVerdict
		case n.State == Rejected && !results.Blocking.has(JobFailed):
			n.byHand, n.Detail = true, "by hand, as no blocking job has failed"
		}
		if errors.Is(err, network.ErrUnavailable) {
			return err
		}
		return nil
	})
}
