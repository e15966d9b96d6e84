package stream_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/stream"
)

const componentKey = "nightshift.hypershift.openshift.io/component"

func TestEachRefusalHasItsOwnMessage(t *testing.T) {
	t.Parallel()
	f := newHistory(t)
	found := f.read(f.source(cluster))
	tagIn := func(state stream.State) string { return found.In(state)[0].Tag }
	for tag, complaint := range map[string]string{
		tagIn(stream.Candidate):    "no verdict yet: its state is candidate",
		tagIn(stream.Verifying):    "no verdict yet: its state is verifying",
		tagIn(stream.ImportFailed): "its state is import failed (the import failed: 502 Bad Gateway)",
		tagIn(stream.Skipped):      "skipped for " + tagIn(stream.Verifying),
		tagIn(stream.Rejected):     "was Rejected",
		"0.0.1":                    "has no tag 0.0.1: it is mistyped, or has been pruned",
	} {
		tasktest.ErrorContains(t, errorOf(found.Accepted(tag)), complaint)
	}
	oldest := found.In(stream.Accepted)[1]
	tasktest.Equal(t, tasktest.Must(found.Accepted(oldest.Tag)).Image, oldest.Image)

	tasktest.Equal(t, tasktest.Must(found.Lookup(stream.Latest)).Tag, tagIn(stream.Accepted))
	tasktest.Equal(t, tasktest.Must(found.Lookup(tagIn(stream.Candidate))).State, stream.Candidate)
	listed := f.read(f.source(controllerAlone))
	expect.Reason(t, errorOf(listed.Lookup(tagIn(stream.Candidate))), reason.NotFound,
		"the release controller does not list")
}

func TestATagThatTheControllerIgnoresDoesNotCount(t *testing.T) {
	t.Parallel()
	for why, change := range map[string]struct{ key, value string }{
		"its name is renamed, not hypershift": {"name", "renamed"},
		"its name is missing":                 {"name", ""},
		"its source is hypershift/other, not": {"source", "hypershift/other"},
		"its source is missing":               {"source", ""},
	} {
		t.Run(why, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			ours := f.addAdopted("operator", 2*time.Hour, sandbox.JobsPassed)
			// Nor does its component make the stream a mixed one.
			ignored := f.addAdopted("other", time.Hour, sandbox.JobsPassed)
			f.annotate(ignored, prefix+change.key, change.value)
			f.eachWay(allWays, func(t *testing.T, source stream.Source, found *stream.Stream) {
				wantLatest(t, found, ours)
				tasktest.Equal(t, len(found.In(stream.Accepted)), 1)
				if source.CI != nil {
					expect.Is(t, errorOf(found.Accepted(ignored)), stream.ErrNoVerdict, why)
				}
			})
		})
	}
}

func TestAPayloadOfAnotherStreamDoesNotCount(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	shared := f.addAdopted("operator", time.Hour, sandbox.JobsPassed)
	f.CI.Patch("ReleasePayload", `spec: {payloadCoordinates: {imagestreamName: other}}`)
	ours := f.addAdopted("operator", 2*time.Hour, sandbox.JobsPassed)
	f.eachWay([]way{cluster, clusterAndController}, func(t *testing.T, _ stream.Source, found *stream.Stream) {
		wantLatest(t, found, ours)
		tasktest.Equal(t, states(found), []stream.State{stream.Unknown, stream.Accepted})
		expect.Reason(t, errorOf(found.Accepted(shared)), reason.NotAccepted,
			"has no verdict: the ReleasePayload of its name belongs to imagestream other")
	})
}

func TestAMixedStreamNeedsAComponent(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	first := f.addAdopted("operator", 4*time.Hour, sandbox.JobsPassed)
	f.addAdopted("cli", 3*time.Hour, sandbox.JobsPassed)
	operator := f.addAdopted("operator", 2*time.Hour, sandbox.JobsPassed)
	cli := f.addAdopted("cli", time.Hour, sandbox.JobsPassed)
	f.eachWay(allWays, func(t *testing.T, source stream.Source, found *stream.Stream) {
		expect.Is(t, errorOf(found.Accepted(stream.Latest)), stream.ErrWhichComponent, "several components, cli")
		expect.Is(t, errorOf(found.Accepted(operator)), stream.ErrWhichComponent)
		tasktest.Equal(t, found.AcceptedBefore(tasktest.Must(found.Lookup(operator))).Tag, first)

		source.Component = "operator"
		found = f.read(source)
		wantLatest(t, found, operator)
		expect.Is(t, errorOf(found.Accepted(cli)), stream.ErrOtherComponent, "operator")

		source.Component = "operater"
		expect.Is(t, errorOf(f.read(source).Accepted(stream.Latest)), stream.ErrWhichComponent, "no nightly of operater")
	})
}

func TestATagOfNoKnownComponent(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	source := f.source(cluster)
	source.Component = "operator"
	expect.Is(t, errorOf(f.read(source).Accepted(stream.Latest)), stream.ErrNoneAccepted)

	oldest := f.addAdopted("operator", 3*time.Hour, sandbox.JobsPassed)
	known := f.addAdopted("operator", 2*time.Hour, sandbox.JobsPassed)
	newest := f.addAdopted("other-repository", time.Hour, sandbox.JobsPassed)
	f.annotate(oldest, componentKey, "")
	f.annotate(newest, componentKey, "")
	wantLatest(t, f.read(source), known)

	found := f.read(f.source(cluster))
	wantLatest(t, found, newest)
	tasktest.Equal(t, found.AcceptedBefore(&found.Nightlies[0]).Tag, known)
	tasktest.Equal(t, found.AcceptedBefore(&found.Nightlies[1]).Tag, oldest)
	tasktest.Equal(t, found.AcceptedBefore(&found.Nightlies[2]) == nil, true)
}

// For some tags the controller gives the imagestream's own repository, whose name is not a component's.
func TestAnImageWithoutADigestNamesNoComponent(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.answerWith("/tags", reply(http.StatusOK, `{"tags": [
		{"name": "1.0.1", "phase": "Rejected", "pullSpec": "example.com/hypershift/stream:1.0.1"},
		{"name": "1.0.0", "phase": "Rejected", "pullSpec": "example.com/tenant/operator@sha256:0"}]}`))
	expect.Is(t, errorOf(f.read(f.source(controllerAlone)).Accepted(stream.Latest)), stream.ErrNoneAccepted)
}

func TestWhatIsNotSaidDoesNotMakeATagAnotherStreams(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	tag := f.addAdopted("operator", time.Hour, sandbox.JobsPassed)
	f.configure("")
	f.CI.Patch("ReleasePayload", `spec: {payloadCoordinates: null}`)
	wantLatest(t, f.read(f.source(cluster)), tag)
}

func TestANameThatLiesAheadIsNotTheLatest(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	ahead, arrived := nameAt(time.Now().AddDate(0, 0, 30)), ago(2*time.Hour)
	f.addTag(ahead, "operator", arrived)
	f.Controller.Adopt(ahead, arrived, sandbox.JobsPassed)
	later := f.addAdopted("operator", time.Hour, sandbox.JobsPassed)
	f.eachWay(allWays, func(t *testing.T, source stream.Source, found *stream.Stream) {
		wantLatest(t, found, later)
		tasktest.Equal(t, found.AcceptedBefore(&found.Nightlies[0]).Tag, ahead)
		if source.CI != nil {
			tasktest.Equal(t, found.Nightlies[1].Time, arrived)
		}
	})
}

func TestNightliesAreInTheOrderOfTheirArrival(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	oldestFirst := []string{
		nameAt(ago(5 * time.Hour)), "1.0.0-gabcdef0123.nightly-no-time", nameAt(ago(400 * time.Hour)),
		"1.0.0-0.nightly-2020-01-01-000000",
	}
	for i, tag := range oldestFirst {
		f.addTag(tag, "operator", ago(time.Duration(4-i)*time.Hour))
	}
	var tags, commits []string
	for _, n := range slices.Backward(f.read(f.source(cluster)).Nightlies) {
		tags, commits = append(tags, n.Tag), append(commits, n.Commit)
	}
	tasktest.Equal(t, tags, oldestFirst)
	tasktest.Equal(t, commits, []string{"abcdef0123", "", "abcdef0123", ""})
}
