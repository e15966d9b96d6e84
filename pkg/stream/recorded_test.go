package stream_test

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	imagev1 "github.com/openshift/api/image/v1"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/stream"
)

// recorded returns something that the real release controller or image API wrote.
func recorded(t *testing.T, name string) string {
	return string(tasktest.ReadFile(t, "testdata", name))
}

func TestARecordedNightlyThatPassed(t *testing.T) {
	t.Parallel()
	const (
		tag      = "0.1.86-148-g0bb9d28005.nightly-2026-12-26-101446"
		prowPage = "http://127.0.0.1:8082/view/gs/results/logs/" + tag
	)
	f := newFixture(t)
	var is imagev1.ImageStream
	tasktest.NoError(t, json.Unmarshal([]byte(recorded(t, "imagestream.json")), &is))
	f.Streams.Put(&is)
	f.CI.PutYAML(recorded(t, "payload.json"))
	f.answerWith("/release/"+tag, reply(http.StatusOK, recorded(t, "api-release.json")))

	f.eachWay(allWays, func(t *testing.T, source stream.Source, found *stream.Stream) {
		wantLatest(t, found, tag)
		n := &found.Nightlies[0]
		tasktest.NoError(t, source.Jobs(t.Context(), found, n))
		tasktest.Equal(t, len(n.Jobs), 27)
		tasktest.Equal(t, n.Jobs[0], stream.Job{
			Key: "release-5.1-e2e-aks", Blocking: true, State: stream.JobSucceeded,
			Attempts: []string{prowPage + "-releas-1tdn4r2", prowPage + "-rele-1tdn4r2-1"},
		})
		// Prow has not started this one, so it has no page.
		tasktest.Equal(t, n.Jobs[3], stream.Job{
			Key: "release-4.20-e2e-aks-multi-x-ax", State: stream.JobPending, Attempts: []string{},
		})
	})
}

func TestARecordedNightlyThatWasAcceptedTooSoon(t *testing.T) {
	t.Parallel()
	const tag = "0.1.2-148-g0bb9d28005.nightly-2026-12-26-103005"
	f := newFixture(t)
	f.addTag(tag, "operator", ago(time.Minute))
	f.Controller.Adopt(tag, ago(time.Minute), sandbox.JobsRunning)
	f.CI.PutYAML(recorded(t, "payload-early-accepted.json"))
	f.answerWith("/release/"+tag, reply(http.StatusOK, recorded(t, "api-early-accepted.json")))

	// It was recorded in a stream of another name.
	found := f.read(f.source(cluster))
	tasktest.Equal(t, found.Nightlies[0].Detail, "the ReleasePayload of its name belongs to imagestream early")
	f.CI.Patch("ReleasePayload", "spec: {payloadCoordinates: {imagestreamName: "+sandbox.SampleStream.Name+"}}")

	f.eachWay(allWays, func(t *testing.T, _ stream.Source, found *stream.Stream) {
		tasktest.Equal(t, states(found), []stream.State{stream.Verifying})
		expect.Is(t, errorOf(found.Accepted(stream.Latest)), stream.ErrNoneAccepted)
	})

	source := f.source(cluster)
	found = f.read(source)
	n := &found.Nightlies[0]
	tasktest.NoError(t, source.Jobs(t.Context(), found, n))
	tasktest.Equal(t, len(n.Jobs), 27)
	tasktest.Equal(t, n.Jobs[0], stream.Job{
		Key: "release-5.1-e2e-aks", Blocking: true, State: stream.JobPending, Attempts: []string{},
	})
}
