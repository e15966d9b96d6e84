package stream

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nightshift/nightshift/pkg/imagestream"
)

// A verdict that still stands this long after adoption is not one that the controller will take back.
const timeToSettle = 10 * time.Minute

// ask calls the controller's API about a stream.
func (s Source) ask(ctx context.Context, stream *Stream, path string, answer any) error {
	if !strings.HasPrefix(s.Controller, "https://") && !strings.HasPrefix(s.Controller, "http://") {
		return fmt.Errorf("the release controller's address is %q, and must start with https://", s.Controller)
	}
	name := cmp.Or(stream.Config.Name, s.Name)
	address := strings.TrimSuffix(s.Controller, "/") + "/api/v1/releasestream/" + url.PathEscape(name) + path
	if err := getJSON(ctx, s.Network, address, answer); err != nil {
		return fmt.Errorf("asking the release controller about stream %s: %w", name, err)
	}
	return nil
}

// A listedTag is one that the controller has adopted.
type listedTag struct{ Name, Phase, PullSpec string }

func (t listedTag) verdict() (state State, detail string) {
	switch state := State(t.Phase); state {
	case Accepted, Rejected, Failed:
		return state, ""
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
		stream.Unseen = append(stream.Unseen, fmt.Sprintf("the release controller has no tag of stream %s: "+
			"none has arrived yet, or the name is mistyped", cmp.Or(stream.Config.Name, s.Name)))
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
	stream.unjudged = s.confirmAccepted(ctx, stream)
	return nil
}

// judgeByController gives each adopted nightly its state.
func (s Source) judgeByController(ctx context.Context, stream *Stream, adopted map[string]*Nightly) error {
	tags, err := s.listTags(ctx, stream)
	if err != nil {
		return err
	}
	for _, tag := range tags {
		if n := adopted[tag.Name]; n != nil {
			n.State, n.Detail = tag.verdict()
		}
	}
	return s.confirmAccepted(ctx, stream)
}

// confirmAccepted takes back each verdict of Accepted that may have come too soon. The API does not show who overrode a
// verdict, so one is believed if its blocking jobs have passed, or if it has had time to settle.
func (s Source) confirmAccepted(ctx context.Context, stream *Stream) error {
	var group errgroup.Group
	group.SetLimit(8)
	for _, n := range stream.In(Accepted) {
		if hasSettled(n.Adopted) {
			continue
		}
		group.Go(func() error {
			results, err := s.results(ctx, stream, n.Tag)
			switch {
			case err != nil:
				n.State, n.Detail = Unknown, "the controller says Accepted, but its jobs could not be read"
			case results.Blocking.allPassed():
			case n.Adopted.IsZero() && results.anySettled(): // It was adopted before any of its jobs ended.
			default:
				n.State, n.Detail = Verifying, earlyVerdict
			}
			return err
		})
	}
	return group.Wait()
}

func hasSettled(since time.Time) bool { return !since.IsZero() && time.Since(since) >= timeToSettle }

// jobResults are a nightly's jobs, as the API groups them.
type jobResults struct {
	Blocking  jobGroup `json:"blockingJobs"`
	Informing jobGroup `json:"informingJobs"`
	Async     jobGroup `json:"asyncJobs"`
}

// A jobGroup is by each job's key.
type jobGroup map[string]struct {
	State, URL          string
	PreviousAttemptURLs []string
	TransitionTime      time.Time
}

func (s Source) results(ctx context.Context, stream *Stream, tag string) (jobResults, error) {
	var answer struct{ Results jobResults }
	// Without format=short the controller first makes a changelog, which is slow and can fail.
	err := s.ask(ctx, stream, "/release/"+url.PathEscape(tag)+"?format=short", &answer)
	return answer.Results, err
}

// allPassed is false if there is no job.
func (g jobGroup) allPassed() bool {
	for _, result := range g {
		if result.State != JobSucceeded {
			return false
		}
	}
	return len(g) > 0
}

func (r jobResults) anySettled() bool {
	for _, group := range []jobGroup{r.Blocking, r.Informing, r.Async} {
		for _, result := range group {
			if hasSettled(result.TransitionTime) {
				return true
			}
		}
	}
	return false
}

func (r jobResults) jobs() []Job {
	return slices.Concat(r.Blocking.jobs(true), r.Informing.jobs(false), r.Async.jobs(false))
}

func (g jobGroup) jobs(blocking bool) (jobs []Job) {
	for _, key := range slices.Sorted(maps.Keys(g)) {
		result := g[key]
		attempts := append([]string{}, result.PreviousAttemptURLs...)
		if result.URL != "" {
			attempts = append(attempts, result.URL)
		}
		jobs = append(jobs, Job{Key: key, Blocking: blocking, State: result.State, Attempts: attempts})
	}
	return jobs
}
