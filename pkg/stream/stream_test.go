package stream_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/stream"
)

var now = sandbox.SampleNow

func states(s *stream.Stream) (states []stream.State) {
	for _, n := range s.Nightlies {
		states = append(states, n.State)
	}
	return states
}

func Example() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	s := sandbox.Start(dir)
	defer s.Close()
	_, _ = s.AddHistory()

	found, _ := stream.Source{Controller: s.Controller.URL, Name: "hypershift"}.Read(context.Background())
	latest, _ := found.Accepted("latest")
	fmt.Println(states(found), latest.Tag[:10])
	// Output: [verifying Rejected Accepted Accepted] 0.1.86-118
}

func history(t *testing.T) (*sandbox.Sandbox, stream.Source) {
	s, _ := tasktest.RealisticHistory(t)
	return s, stream.Source{CI: s.CI.Client(sandbox.AdminToken, tasktest.Quick), Imagestream: sandbox.SampleStream, Network: tasktest.Quick}
}

// The sample's phase annotations all lag at Ready.
func TestBothSourcesAgree(t *testing.T) {
	s, source := history(t)
	var jobs [][]stream.Job
	for _, source.Controller = range []string{"", s.Controller.URL} {
		found := tasktest.Must(source.Read(t.Context()))
		tasktest.Equal(t, fmt.Sprint(states(found)), "[candidate verifying skipped Rejected Accepted import failed Accepted]")
		rejected := found.In(stream.Rejected)[0]
		tasktest.NoError(t, source.Jobs(t.Context(), found, rejected))
		jobs = append(jobs, rejected.Jobs)
		tasktest.Equal(t, found.AcceptedBefore(rejected).Tag, tasktest.Must(found.Accepted("latest")).Tag)
	}
	tasktest.Equal(t, jobs[0], jobs[1])
	tasktest.Equal(t, len(jobs[0][0].Attempts), 3)
}

func TestEachRefusalHasItsOwnMessage(t *testing.T) {
	_, source := history(t)
	found := tasktest.Must(source.Read(t.Context()))
	for tag, complaint := range map[string]string{
		found.Nightlies[1].Tag: "no verdict yet", found.Nightlies[2].Tag: "skipped for " + found.Nightlies[1].Tag,
		found.Nightlies[3].Tag: "was Rejected", "0.0.1": "pruned",
	} {
		_, err := found.Accepted(tag)
		tasktest.ErrorContains(t, err, complaint)
	}
	tasktest.Equal(t, tasktest.Must(found.Accepted(found.Nightlies[6].Tag)).Image, found.Nightlies[6].Image)
}

func TestUnseenVerdictsAreUnknown(t *testing.T) {
	s, source := history(t)
	s.CI.Grant("tagger", sandbox.Rule("get", "image.openshift.io", "imagestreams"))
	source.CI = s.CI.Client("tagger", tasktest.Quick)
	found := tasktest.Must(source.Read(t.Context()))
	_, err := found.Accepted("latest")
	tasktest.ErrorContains(t, err, "unknown", "Forbidden")
	tasktest.Equal(t, found.NextAdoption(now).Hold, stream.HoldUnknown)
}

func TestNextAdoption(t *testing.T) {
	s, source := history(t)
	next := func(at time.Time) stream.Adoption { return tasktest.Must(source.Read(t.Context())).NextAdoption(at) }
	tasktest.Equal(t, next(now.Add(9*time.Hour)).Hold, stream.Unready)
	s.CI.Patch("ReleasePayload", `status: {conditions: [{type: PayloadRejected, status: "True"}]}`)
	cooling := next(now)
	tasktest.Equal(t, cooling.Hold, stream.CoolingDown)
	tasktest.Equal(t, cooling.NotBefore, now.Add(2*time.Hour))
	tasktest.Equal(t, next(cooling.NotBefore).Message, "now")
	tasktest.Contains(t, cooling.Candidate, "0.1.86-148-")
}

func TestWhetherAJobTestedIt(t *testing.T) {
	s, _ := history(t)
	n := stream.Nightly{Image: "example.com/operator@sha256:" + strings.Repeat("a", 64)}
	for _, link := range []string{
		s.Controller.AddRun("job", "WARNING: Overriding OPERATOR_IMAGE with "+n.Image),
		s.Controller.AddRun("job", "WARNING: Overriding OPERATOR_IMAGE with x@sha256:"+strings.Repeat("b", 64)),
		s.Controller.AddRun("job", "installing"), s.Controller.AddRun("job", ""), "https://prow.example.com/",
	} {
		n.Jobs = append(n.Jobs, stream.Job{State: stream.JobFailed, Attempts: []string{link}})
	}
	n.CheckTested(t.Context(), tasktest.Quick, s.Controller.URL)
	var got []string
	for _, job := range n.Jobs {
		got = append(got, job.Tested)
	}
	tasktest.Equal(t, got, []string{"yes", "no", "no", "unknown", "unknown"})
}
