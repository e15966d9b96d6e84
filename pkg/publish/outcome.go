package publish

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/nightly"
)

// Tag is a nightly that a Release has, or in a dry run would have.
type Tag struct {
	Component   string `json:"component"`
	Imagestream string `json:"imagestream"`
	Name        string `json:"tag"`
	Image       string `json:"image"`
}

func (t Tag) String() string { return t.Imagestream + ":" + t.Name }

// Skip is a component that got no tag, on purpose.
type Skip struct {
	Component   string `json:"component"`
	Imagestream string `json:"imagestream"`
	Reason      string `json:"reason"`
}

// Outcome lists a Release's tags. After a failure it has those that were published anyway.
type Outcome struct {
	// Timestamp is the earliest among the tags.
	Timestamp string
	Tags      []Tag
	// Skipped are the components that the setting older held back.
	Skipped []Skip
}

// artifacts is our part of a Release's status.artifacts. Later releases must go on reading it.
type artifacts struct {
	Published []Tag  `json:"nightlies,omitempty"`
	Planned   []Tag  `json:"plannedNightlies,omitempty"`
	Skipped   []Skip `json:"skippedNightlies,omitempty"`
}

// Artifacts returns the outcome as the JSON for a Release's status.artifacts, or nil if there is nothing to tell. The
// tags of a dry run go under another key, so that they cannot pass for real ones.
func (o Outcome) Artifacts(dryRun bool) json.RawMessage {
	if len(o.Tags)+len(o.Skipped) == 0 {
		return nil
	}
	recorded := artifacts{Published: o.Tags, Skipped: o.Skipped}
	if dryRun {
		recorded = artifacts{Planned: o.Tags}
	}
	text, _ := json.Marshal(recorded) // It holds only text.
	return text
}

// OutcomeOf reads what was recorded on a Release. It is empty if nothing was.
func OutcomeOf(release *konflux.Release) Outcome {
	var recorded artifacts
	_ = json.Unmarshal(release.Status.Artifacts, &recorded) // Another pipeline's may have any shape.
	return newOutcome(recorded.Published, recorded.Skipped)
}

func newOutcome(tags []Tag, skipped []Skip) Outcome {
	outcome := Outcome{Tags: append([]Tag{}, tags...), Skipped: skipped}
	var timestamps []string
	for _, tag := range tags {
		if name, ok := nightly.Parse(tag.Name); ok {
			timestamps = append(timestamps, name.Timestamp())
		}
	}
	if timestamps != nil {
		outcome.Timestamp = slices.Min(timestamps)
	}
	return outcome
}

func (r *run) success() Outcome {
	var tags []Tag
	for _, e := range r.entries {
		tags = append(tags, e.tag())
		if e.state == missing {
			r.Log.Infof("Dry run: would publish %s as %s", e.image, e.tag())
		} else {
			r.Log.Infof("Published %s as %s", e.image, e.tag())
		}
	}
	return newOutcome(tags, r.skipped)
}

func (r *run) failure(err error) (Outcome, error) {
	if apierrors.IsForbidden(err) {
		err = reason.Forbidden.Errorf(r.CI.Server(),
			"%w: RBAC is missing on the CI cluster %s, where the kubeconfig's user needs get on "+
				"imagestreams and create on imagestreamtags (group image.openshift.io) in that namespace", err, r.CI.Server())
	}
	published := r.in(written, imported)
	var tags []Tag
	for _, e := range published {
		tags = append(tags, e.tag())
		r.Log.Infof("In the stream: %s as %s", e.image, e.tag())
	}
	if len(published) > 0 {
		err = errors.Join(err, fmt.Errorf("published anyway: %s", names(published)))
	}
	return newOutcome(tags, r.skipped), err
}

func names(entries []*entry) string {
	var tags []string
	for _, e := range entries {
		tags = append(tags, e.tag().String())
	}
	return words.List(tags)
}
