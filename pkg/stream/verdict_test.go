package stream_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/stream"
)

func TestANightlyIsAcceptedOnlyOnceItsJobsHavePassed(t *testing.T) {
	t.Parallel()
	const early = "no verdict yet: its state is verifying (the controller says Accepted, but its jobs do not show that)"
	for name, test := range map[string]struct {
		stage   sandbox.VerificationStage
		want    stream.State
		refusal string
	}{
		"no jobs yet":  {sandbox.AcceptedWithoutJobs, stream.Verifying, early},
		"pending jobs": {sandbox.AcceptedWithPendingJobs, stream.Verifying, early},
		"taken back":   {sandbox.JobsRunning, stream.Verifying, "no verdict yet: its state is verifying"},
		"failed":       {sandbox.JobsFailed, stream.Rejected, "was Rejected"},
		"passed":       {sandbox.JobsPassed, stream.Accepted, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			older := f.addAdopted("operator", 5*time.Hour, sandbox.JobsPassed)
			// It has waited for hours, so only the time of its adoption shows how new its verdict is.
			tag := nameAt(ago(3 * time.Hour))
			f.addTag(tag, "operator", ago(3*time.Hour))
			f.Controller.Adopt(tag, ago(time.Minute), test.stage)

			f.eachWay(allWays, func(t *testing.T, _ stream.Source, found *stream.Stream) {
				tasktest.Equal(t, states(found), []stream.State{test.want, stream.Accepted})
				if test.want == stream.Accepted {
					wantLatest(t, found, tag)
					return
				}
				wantLatest(t, found, older)
				expect.Reason(t, errorOf(found.Accepted(tag)), reason.NotAccepted, test.refusal)
			})
		})
	}
}

// jobList turns "a=Success b=Pending" into a payload's list of jobs.
func jobList(jobs string) string {
	var items []string
	for job := range strings.FieldsSeq(jobs) {
		key, state, _ := strings.Cut(job, "=")
		items = append(items, fmt.Sprintf("{ciConfigurationName: %s, state: %q}", key, state))
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func TestAPayloadThatSaysAcceptedIsCheckedAgainstItsJobs(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	// Time does not help a payload: it shows everything that can make a nightly Accepted.
	f.addAdopted("operator", 24*time.Hour, sandbox.AcceptedWithoutJobs)
	source := f.source(cluster)
	for _, test := range []struct {
		blocking, informing, blockingResults, informingResults string
		accepted                                               bool
	}{
		{"a b", "", "a=Success b=Success", "", true},
		{"a b", "", "", "", false},
		{"a b", "", "a=Success", "", false},
		{"a b", "", "a=Success b=", "", false},
		{"a b", "", "a=Success b=Pending", "", false},
		{"a b", "", "a=Success b=Unknown", "", false},
		{"a b", "", "a=Failure b=Success", "", false},
		{"a", "", "other=Success", "", false},
		{"a", "", "a=Success a=Pending", "", false},
		{"a", "i", "", "a=Success i=Success", false},
		{"", "", "a=Pending", "", false},
		{"a", "i j", "a=Success", "i=Pending j=Failure", true},
		{"", "i j", "", "i=Success j=Failure", true},
		{"", "i j", "", "", false},
		{"", "i j", "", "i=Success", false},
		{"", "i j", "", "i=Success j=Pending", false},
		{"", "i j", "", "i=Failure j=Unknown", false},
		{"", "", "", "", true},
	} {
		f.CI.Patch("ReleasePayload", fmt.Sprintf(`
spec: {payloadVerificationConfig: {blockingJobs: %s, informingJobs: %s}}
status: {blockingJobResults: %s, informingJobResults: %s}`,
			jobList(test.blocking), jobList(test.informing),
			jobList(test.blockingResults), jobList(test.informingResults)))
		want := stream.Verifying
		if test.accepted {
			want = stream.Accepted
		}
		if got := f.read(source).Nightlies[0].State; got != want {
			t.Errorf("%+v: the state is %s, want %s", test, got, want)
		}
	}
}

func TestConditionsAndOverrides(t *testing.T) {
	t.Parallel()
	const (
		accepted    = `{type: PayloadAccepted, status: "True"}`
		notAccepted = `{type: PayloadAccepted, status: "False"}`
		rejected    = `{type: PayloadRejected, status: "True"}`
		failed      = `{type: PayloadFailed, status: "True"}`
		byHand      = "by hand: a flake"
	)
	f := newFixture(t)
	tag := f.addAdopted("operator", time.Minute, sandbox.JobsRunning)
	source := f.source(cluster)
	for name, test := range map[string]struct {
		jobs                 sandbox.VerificationStage
		conditions, override string
		want                 stream.State
		detail               string
	}{
		"accepted by hand":             {sandbox.JobsFailed, accepted, "Accepted", stream.Accepted, byHand},
		"accepted by hand, at once":    {sandbox.AcceptedWithoutJobs, accepted, "Accepted", stream.Accepted, byHand},
		"accepted, but not yet heeded": {sandbox.JobsFailed, rejected, "Accepted", stream.Rejected, ""},
		"rejected, but not yet heeded": {sandbox.JobsPassed, accepted, "Rejected", stream.Rejected, byHand},
		"rejected in lower case":       {sandbox.JobsPassed, accepted, "rejected", stream.Accepted, ""},
		"two verdicts":                 {sandbox.JobsPassed, accepted + "," + rejected, "", stream.Rejected, ""},
		"passed, but no verdict yet":   {sandbox.JobsPassed, notAccepted, "", stream.Verifying, ""},
		"failed to be made":            {sandbox.JobsRunning, failed, "", stream.Failed, ""},
		"accepted in lower case": {
			sandbox.JobsRunning, accepted, "accepted",
			stream.Verifying, "the controller says Accepted, but its jobs do not show that",
		},
	} {
		f.Controller.Adopt(tag, ago(time.Minute), test.jobs)
		f.CI.Patch("ReleasePayload", fmt.Sprintf(
			`{spec: {payloadOverride: {override: %q, reason: a flake}}, status: {conditions: [%s]}}`,
			test.override, test.conditions))
		got := f.read(source).Nightlies[0]
		if got.State != test.want || got.Detail != test.detail {
			t.Errorf("%s: got %s (%s), want %s (%s)", name, got.State, got.Detail, test.want, test.detail)
		}
	}
}

func TestAnEarlyVerdictIsNeverBelievedHoweverLongItStands(t *testing.T) {
	t.Parallel()
	for _, stage := range []sandbox.VerificationStage{
		sandbox.AcceptedWithoutJobs, sandbox.JobsRunning, sandbox.JobsFailed,
	} {
		f := newFixture(t)
		tag := f.addAdopted("operator", 48*time.Hour, stage)
		f.CI.Patch("ReleasePayload", `status: {conditions: [{type: PayloadAccepted, status: "True"}]}`)
		for _, by := range append(allWays, withoutPayloads) {
			tasktest.Equal(t, states(f.read(f.source(by))), []stream.State{stream.Verifying})
		}

		// Only the payload shows that a person has accepted it.
		f.Controller.Override(tag, "Accepted", "a flake")
		wantLatest(t, f.read(f.source(clusterAndController)), tag)
		tasktest.Equal(t, states(f.read(f.source(withoutPayloads))), []stream.State{stream.Verifying})
	}
}

func TestOnlyPassedJobsConfirmAVerdictOfTheController(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addAdopted("operator", time.Minute, sandbox.AcceptedWithoutJobs)
	source := f.source(withoutPayloads)
	for results, want := range map[string]stream.State{
		`{"blockingJobs": {"a": {"state": "Succeeded"}, "b": {"state": "Succeeded"}}}`:           stream.Accepted,
		`{"blockingJobs": {"a": {"state": "Succeeded"}, "b": {"state": "Pending"}}}`:             stream.Verifying,
		`{"informingJobs": {"i": {"state": "Pending"}}}`:                                         stream.Verifying,
		`{"informingJobs": {"i": {"state": "Failed"}}}`:                                          stream.Accepted,
		`{"blockingJobs": {"a": {"state": "Failed", "transitionTime": "2020-01-01T00:00:00Z"}}}`: stream.Verifying,
		`null`: stream.Verifying,
	} {
		f.answerWith("/release/", reply(http.StatusOK, `{"results": `+results+`}`))
		if got := f.read(source).Nightlies[0].State; got != want {
			t.Errorf("with the results %s the state is %s, want %s", results, got, want)
		}
	}
}

func TestTheControllersPhases(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	tag := f.addAdopted("operator", time.Minute, sandbox.JobsRunning)
	for phase, want := range map[string]stream.State{
		"Pending": stream.Verifying, "Ready": stream.Verifying, "Failed": stream.Failed,
		"Unknown": stream.Unknown, "accepted": stream.Unknown,
	} {
		f.answerWith("/tags", reply(http.StatusOK, fmt.Sprintf(`{"tags": [{"name": %q, "phase": %q}]}`, tag, phase)))
		tasktest.Equal(t, states(f.read(f.source(controllerAlone))), []stream.State{want})
	}
}

func TestATagIsAdoptedBetweenTwoRequests(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	older := f.addAdopted("operator", time.Hour, sandbox.JobsPassed)
	f.addTag("2.0.0", "operator", ago(time.Minute))
	f.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if server == "controller" {
			f.Controller.Adopt("2.0.0", time.Now(), sandbox.AcceptedWithoutJobs)
		}
		next.ServeHTTP(w, r)
	})
	wantLatest(t, f.read(f.source(withoutPayloads)), older)
}

func TestAVerdictWhoseJobsCannotBeReadIsUnknown(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	older := f.addAdopted("operator", time.Hour, sandbox.JobsPassed)
	newer := f.addAdopted("operator", time.Minute, sandbox.JobsPassed)
	source := f.source(controllerAlone)

	f.answerWith(newer, reply(http.StatusNotFound, "unable to find release tag"))
	expect.Reason(t, errorOf(f.read(source).Accepted(stream.Latest)), reason.NotAccepted, newer, "404")

	// A tag can be pruned between two requests, and that must not hide the verdicts of the others.
	f.answerWith(older, reply(http.StatusNotFound, "unable to find release tag"))
	found := f.read(source)
	wantLatest(t, found, newer)
	tasktest.Lacks(t, fmt.Sprint(found.Unseen), "the verdicts are unknown")
}

func TestAnOutageIsNoVerdict(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		by   way
		part string
	}{
		{cluster, "/releasepayloads"},
		{clusterAndController, "/releasepayloads"},
		{withoutPayloads, "/tags"},
		{withoutPayloads, "/release/"},
		{controllerAlone, "/release/"},
	} {
		t.Run(fmt.Sprint(test.by, " ", test.part), func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.addAdopted("operator", time.Minute, sandbox.JobsPassed)
			source := f.source(test.by)
			source.Network = impatient
			if test.part == "/releasepayloads" {
				source.CI = f.CI.Client(sandbox.AdminToken, impatient)
			}
			f.answerWith(test.part, reply(http.StatusBadGateway, "down"))
			found := f.read(source)
			expect.Is(t, errorOf(found.Accepted(stream.Latest)), network.ErrUnavailable, "is unknown")
			tasktest.Contains(t, fmt.Sprint(found.Unseen), "the verdicts are unknown")
		})
	}
}

func TestAnOutageEndsTheRequestsForJobs(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	oldest := f.addAdopted("operator", 24*time.Hour, sandbox.JobsPassed)
	for hours := range 10 {
		f.addAdopted("operator", time.Duration(hours)*time.Hour, sandbox.JobsPassed)
	}
	f.answerWith("/release/", func(w http.ResponseWriter, r *http.Request) {
		tasktest.Lacks(t, r.URL.Path, oldest)
		w.WriteHeader(http.StatusBadGateway)
	})
	source := f.source(controllerAlone)
	source.Network = impatient
	tasktest.Equal(t, len(f.read(source).In(stream.Unknown)), 11)
}

func TestWithoutTheRightToListPayloads(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	tag := f.addAdopted("operator", time.Minute, sandbox.JobsPassed)
	f.CI.Grant("tagger", sandbox.Rule("get", "image.openshift.io", "imagestreams"))
	source := f.source(cluster)
	source.CI = f.CI.Client("tagger", patient)
	found := f.read(source)
	expect.Reason(t, errorOf(found.Accepted(stream.Latest)), reason.Forbidden, "ReleasePayloads")
	tasktest.ErrorContains(t, source.Jobs(t.Context(), found, &found.Nightlies[0]), "the jobs of "+tag+" are unknown")

	source.Controller = f.Controller.URL
	found = f.read(source)
	wantLatest(t, found, tag)
	tasktest.Equal(t, found.Unseen, nil)
}

func TestANewerNightlyWithoutAPayloadIsNotPassedOver(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	newer := f.addAdopted("operator", time.Hour, sandbox.JobsPassed)
	f.annotate(newer, prefix+"phase", "Accepted")
	f.CI.Delete("ReleasePayload")
	f.addAdopted("operator", 2*time.Hour, sandbox.JobsPassed)
	f.eachWay(allWays, func(t *testing.T, source stream.Source, found *stream.Stream) {
		why := "the release controller has no verdict for it"
		if source.Controller == "" {
			why = "it has no ReleasePayload, and its verdict could not be read"
		}
		expect.Reason(t, errorOf(found.Accepted(stream.Latest)), reason.NotAccepted, newer, why)
	})
}
