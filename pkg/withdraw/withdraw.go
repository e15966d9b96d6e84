// Package withdraw rejects a nightly by hand, through the release controller's own override.
//
// The override is in the ReleasePayload, so it works on a full stream. Its reason says who withdrew the nightly, by the
// API server's own answer, and when. That bars the image under every tag. A promotion or a rollout is not taken back.
package withdraw

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/internal/jobspec"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/stream"
)

// ErrNoVerdict matches the refusal of a nightly that the release controller has not adopted.
var ErrNoVerdict = errors.New("has no verdict to override")

// Job is the withdrawal of one nightly.
type Job struct {
	// Source needs CI and Imagestream.
	Source stream.Source
	// Tag is a nightly that the release controller has adopted, whatever its verdict.
	Tag    string
	Reason string
	DryRun bool
}

// Outcome describes a withdrawn nightly, and what its withdrawal leaves as it was.
type Outcome struct {
	Tag   string `json:"tag"`
	Image string `json:"image"`
	// Was is the state before this run.
	Was stream.State `json:"was"`
	// Record is the reason in the override. After an earlier rejection by hand, it is the one given then.
	Record string `json:"record"`
	// Already is set if the nightly had been rejected by hand before, so that nothing was written.
	Already bool `json:"already"`
	// NotKept says why the tag could not be marked to be kept, without which the withdrawal ends when the release
	// controller deletes the tag. promote-accepted marks it too.
	NotKept string `json:"notKept,omitempty"`
	// Promotions are the Konflux Releases that any tag of the image is marked with.
	Promotions []string `json:"promotions,omitempty"`
	// Latest is the component's newest Accepted nightly without this one, or "" if none is known.
	Latest string `json:"latest,omitempty"`
	// SameImage are the image's other tags. Those that have been adopted are withdrawn too.
	SameImage []string `json:"sameImage,omitempty"`
	// Newer are the component's later nightlies that are Accepted, or may yet be.
	Newer []string `json:"newer,omitempty"`
}

// Run rejects the nightly, unless a person has done so before.
func (j Job) Run(ctx context.Context) (Outcome, error) {
	j.Reason = strings.TrimSpace(j.Reason)
	fields := jobspec.Required{"Source.CI": j.Source.CI != nil, "Tag": j.Tag != "", "Reason": j.Reason != ""}
	if err := fields.Check("withdraw.Job"); err != nil {
		return Outcome{}, err
	}
	j.Source.Controller = "" // It does not show overrides.
	found, n, err := j.read(ctx)
	if err != nil {
		return Outcome{}, err
	}
	outcome := Outcome{Tag: n.Tag, Image: n.Image, Was: n.State}
	outcome.Record, outcome.Already, err = j.reject(ctx)
	if err != nil {
		return Outcome{}, err
	}
	outcome.SameImage, err = j.rejectSameImage(ctx, found, n)
	if err != nil {
		return Outcome{}, fmt.Errorf("%s is withdrawn, but not every other tag of its image: %w", n.Tag, err)
	}
	// It may have been promoted since the first read. If this read fails, the first one will do for the advice.
	later, same, err := j.read(ctx)
	if err == nil {
		found, n = later, same
		if !j.DryRun {
			err = Keep(ctx, j.Source.CI, found)
		}
	}
	if err != nil && !j.DryRun {
		outcome.NotKept = err.Error()
	}
	outcome.Promotions = promotionsOfImage(found, n)
	outcome.addOthers(found, n)
	return outcome, nil
}

func promotionsOfImage(found *stream.Stream, n *stream.Nightly) []string {
	releases := n.Promotions()
	for _, other := range found.Nightlies {
		if n.Digest() != "" && other.Digest() == n.Digest() {
			releases = append(releases, other.Promotions()...)
		}
	}
	slices.Sort(releases)
	return slices.Compact(releases)
}

// rejectSameImage withdraws the other tags of n's image. The release controller knows nothing of images, and it deletes
// a Rejected tag sooner than an Accepted one.
func (j Job) rejectSameImage(ctx context.Context, found *stream.Stream, n *stream.Nightly) (tags []string, _ error) {
	for _, other := range found.Nightlies {
		if other.Tag == n.Tag || other.Digest() != n.Digest() || n.Digest() == "" || !mayBeAccepted(&other) {
			continue
		}
		tags = append(tags, other.Tag)
		if other.State == stream.Accepted || other.State == stream.Verifying {
			j.Tag = other.Tag
			if _, _, err := j.reject(ctx); err != nil {
				return nil, err
			}
		}
	}
	return tags, nil
}

// read returns the nightly, if it has a verdict to override.
func (j Job) read(ctx context.Context) (*stream.Stream, *stream.Nightly, error) {
	if j.Tag == stream.Latest {
		return nil, nil, errors.New("latest would mean another nightly each time: name the tag to withdraw")
	}
	found, err := j.Source.Read(ctx)
	if err != nil {
		return nil, nil, err
	}
	if err := found.CheckExists(); err != nil {
		return nil, nil, err
	}
	n, err := found.Find(j.Tag)
	switch {
	case err != nil:
	case !found.MatchesComponent(n):
		err = fmt.Errorf("%s %w %s", n.Tag, stream.ErrOtherComponent, j.Source.Component)
	case n.Ignored:
		err = fmt.Errorf("%s %w: %s", n.Tag, ErrNoVerdict, n.Detail)
	case n.State == stream.Skipped || n.State == stream.ImportFailed:
		err = fmt.Errorf("%s %w, and will get none: its state is %s", n.Tag, ErrNoVerdict, n.State)
	case n.State == stream.Candidate || n.State == stream.Importing:
		err = fmt.Errorf("%s %w, as it is not adopted yet: withdraw it once it is verifying, "+
			"unless a newer build gets it skipped", n.Tag, ErrNoVerdict)
	}
	return found, n, err
}

func (o *Outcome) addOthers(found *stream.Stream, withdrawn *stream.Nightly) {
	component := nightly.OriginOf(withdrawn.Annotations).Component
	newer := true
	for _, n := range found.Nightlies {
		if n.Tag == withdrawn.Tag {
			newer = false
			continue
		}
		theirs := nightly.OriginOf(n.Annotations).Component
		ofAnotherComponent := component != "" && theirs != "" && theirs != component
		barred := n.Digest() == withdrawn.Digest() || found.CheckNotWithdrawn(n.Image) != nil
		if ofAnotherComponent || barred || !mayBeAccepted(&n) {
			continue
		}
		if o.Latest == "" && n.State == stream.Accepted {
			o.Latest = n.Tag
		}
		if newer {
			o.Newer = append(o.Newer, n.Tag)
		}
	}
}

func mayBeAccepted(n *stream.Nightly) bool {
	switch n.State {
	case stream.Rejected, stream.Failed, stream.Skipped, stream.ImportFailed:
		return false
	}
	return !n.Ignored
}
