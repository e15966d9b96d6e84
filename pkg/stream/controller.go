package stream

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/network"
)

const maxAnswer = 32 << 20

func get(ctx context.Context, policy network.Policy, address string) (body []byte, err error) {
	client := &http.Client{Transport: policy.Transport()}
	err = policy.Retry(ctx, func() error {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		if err != nil {
			return err
		}
		resp, err := client.Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if body, err = io.ReadAll(io.LimitReader(resp.Body, maxAnswer+1)); err == nil && resp.StatusCode != http.StatusOK {
			return fmt.Errorf("%s answered %s: %.120s", req.URL.Host, resp.Status, bytes.TrimSpace(body))
		} else if len(body) > maxAnswer {
			return fmt.Errorf("the answer of %s is larger than the limit of 32 MiB", req.URL.Host)
		}
		return err
	})
	return body, err
}

// ask calls the controller's API about a stream.
func (s Source) ask(ctx context.Context, stream *Stream, path string, answer any) error {
	if !strings.HasPrefix(s.Controller, "https://") && !strings.HasPrefix(s.Controller, "http://") {
		return fmt.Errorf("the release controller's address is %q, and must start with https://", s.Controller)
	}
	address := strings.TrimSuffix(s.Controller, "/") + "/api/v1/releasestream/" + url.PathEscape(cmp.Or(stream.Config.Name, s.Name)) + path
	body, err := get(ctx, s.Network, address)
	if err == nil {
		err = json.Unmarshal(body, answer)
	}
	if err != nil {
		return fmt.Errorf("asking the release controller about stream %s: %w", cmp.Or(stream.Config.Name, s.Name), err)
	}
	return nil
}

func (s Source) adopted(ctx context.Context, stream *Stream) (nightlies []Nightly, err error) {
	var answer struct {
		Tags []struct{ Name, Phase, PullSpec string }
	}
	err = s.ask(ctx, stream, "/tags", &answer)
	for _, tag := range answer.Tags {
		n := named(tag.Name, tag.PullSpec)
		switch n.State = State(tag.Phase); n.State {
		case Accepted, Rejected, Failed:
		case "Pending", "Ready":
			n.State = Verifying
		default:
			n.State, n.Detail = Unknown, "the release controller has no verdict for it"
		}
		nightlies = append(nightlies, n)
	}
	return nightlies, err
}

func (s Source) fromController(ctx context.Context, stream *Stream) error {
	nightlies, err := s.adopted(ctx, stream)
	stream.Nightlies = append(stream.Nightlies, nightlies...)
	stream.Unseen = []string{"candidates, skipped tags and failed imports are unknown: the release controller lists only what it has adopted"}
	return err
}

func (s Source) judgeByController(ctx context.Context, stream *Stream) error {
	nightlies, err := s.adopted(ctx, stream)
	byTag := map[string]Nightly{}
	for _, n := range nightlies {
		byTag[n.Tag] = n
	}
	for _, n := range stream.In(Unknown) {
		if verdict, listed := byTag[n.Tag]; listed {
			n.State, n.Detail = verdict.State, verdict.Detail
		}
	}
	return err
}

func (s Source) jobsByController(ctx context.Context, stream *Stream, tag string) (jobs []Job, err error) {
	type results map[string]struct {
		State, URL          string
		PreviousAttemptURLs []string
	}
	var answer struct {
		Results struct{ BlockingJobs, InformingJobs, AsyncJobs results }
	}
	// Without format=short the controller first makes a changelog, which is slow and can fail.
	err = s.ask(ctx, stream, "/release/"+url.PathEscape(tag)+"?format=short", &answer)
	for i, group := range []results{answer.Results.BlockingJobs, answer.Results.InformingJobs, answer.Results.AsyncJobs} {
		for _, key := range slices.Sorted(maps.Keys(group)) {
			result := group[key]
			jobs = append(jobs, Job{Key: key, Blocking: i == 0, State: result.State, Attempts: append(append([]string{}, result.PreviousAttemptURLs...), strings.Fields(result.URL)...)})
		}
	}
	return jobs, err
}
