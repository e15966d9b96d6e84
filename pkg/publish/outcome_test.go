package publish_test

import (
	"encoding/json"
	"testing"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/publish"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestOutcomeIsReadBackFromARelease(t *testing.T) {
	t.Parallel()
	readBack := func(artifacts json.RawMessage) publish.Outcome {
		release := new(konflux.Release)
		release.Status.Artifacts = artifacts
		return publish.OutcomeOf(release)
	}
	tags := []publish.Tag{{Component: "a", Name: "0.0.1-0" + laterStamp}, {Component: "b", Name: "0.0.2-0" + stamp}}
	skipped := []publish.Skip{{Component: "c", Imagestream: "team/nightly", Reason: "older"}, {Component: "d"}}
	nothing := publish.Outcome{Tags: []publish.Tag{}}
	for _, outcome := range []publish.Outcome{
		{Timestamp: "2026-10-02-174500", Tags: tags, Skipped: skipped},
		{Tags: []publish.Tag{}, Skipped: skipped},
	} {
		tasktest.Equal(t, readBack(outcome.Artifacts(false)), outcome)
		tasktest.Equal(t, readBack(outcome.Artifacts(true)), nothing)
	}
	tasktest.Equal(t, nothing.Artifacts(false), nil)
	tasktest.Equal(t, readBack(json.RawMessage(`{"nightlies": "of another pipeline"}`)), nothing)
}
