package stream_test

import (
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/stream"
)

func TestNextAdoption(t *testing.T) {
	t.Parallel()
	adopted := time.Date(2026, time.October, 2, 12, 0, 0, 0, time.UTC)
	end := adopted.Add(4 * time.Hour)
	const (
		cooldown = "not before 2026-10-02T16:00:00Z (minCreationIntervalSeconds)"
		unready  = "after a verdict on 1.0.0 (maxUnreadyReleases is 1)"
		never    = "never: the imagestream's release.openshift.io/config is missing, unreadable or has endOfLife"
	)
	asItIs := func(fixture) {}
	reject := func(f fixture) { f.Controller.Adopt("1.0.0", adopted, sandbox.JobsFailed) }
	configure := func(config string) func(fixture) { return func(f fixture) { f.configure(config) } }
	for name, test := range map[string]struct {
		arrange func(fixture)
		now     time.Time
		hold    stream.Hold
		message string
	}{
		"no verdict":          {asItIs, end, stream.Unready, unready},
		"both gates":          {asItIs, adopted, stream.Unready, unready + ", and " + cooldown},
		"cooling down":        {reject, end.Add(-time.Second), stream.CoolingDown, cooldown},
		"cooled down":         {reject, end, stream.NotHeld, "now"},
		"no gates":            {configure(`{"name": "hypershift"}`), adopted, stream.NotHeld, "now"},
		"room for one more":   {configure(`{"name": "hypershift", "maxUnreadyReleases": 2}`), end, stream.NotHeld, "now"},
		"no config":           {configure(""), end, stream.Unwatched, never},
		"a half-valid config": {configure(`{"name": "hypershift", "endOfLife": 1}`), end, stream.Unwatched, never},
		"end of life":         {configure(`{"name": "hypershift", "endOfLife": true}`), end, stream.Unwatched, never},
		"kept": {
			func(f fixture) { f.annotate("1.0.0", prefix+"keep", "yes") }, adopted, stream.NotHeld, "now",
		},
		"ignored": {
			func(f fixture) { f.annotate("1.0.0", prefix+"name", "other") }, adopted, stream.NotHeld, "now",
		},
		"an unknown verdict": {
			func(f fixture) { f.CI.Delete("ReleasePayload") }, end, stream.HoldUnknown, "unknown, as some verdicts are",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.addTag("1.0.0", "operator", adopted)
			f.Controller.Adopt("1.0.0", adopted, sandbox.JobsRunning)
			f.addTag("1.0.1", "operator", adopted)
			test.arrange(f)
			next := f.read(f.source(cluster)).NextAdoption(test.now)
			tasktest.Equal(t, next.Hold, test.hold)
			tasktest.Equal(t, next.Message, test.message)
		})
	}
}

func TestTheCooldownRunsFromTheLastAdoption(t *testing.T) {
	t.Parallel()
	f := newHistory(t)
	next := f.read(f.source(cluster)).NextAdoption(sandbox.SampleNow)
	tasktest.Equal(t, next.NotBefore, sandbox.SampleNow.Add(2*time.Hour))
	tasktest.Equal(t, f.read(f.source(controllerAlone)).NextAdoption(sandbox.SampleNow).Hold, stream.HoldUnknown)
}

func TestTheNextCandidateIsTheLastToArrive(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	next := func() stream.Adoption { return f.read(f.source(cluster)).NextAdoption(time.Now()) }
	tasktest.Equal(t, next(), stream.Adoption{Hold: stream.NotHeld, Message: "as soon as a candidate arrives"})

	last := ago(time.Hour)
	f.addTag("1.0.1", "operator", last)
	f.addTag("1.0.2", "operator", last)
	f.addTag("1.0.3", "operator", last.Add(-time.Second))
	tasktest.Equal(t, next(), stream.Adoption{Hold: stream.NotHeld, Candidate: "1.0.2", Message: "now"})
}
