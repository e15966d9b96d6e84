package sandbox_test

import (
	"io"
	"net/http"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const streamAPI = "/api/v1/releasestream/hypershift"

func askController(t *testing.T, s *sandbox.Sandbox, path string) string {
	t.Helper()
	answer := tasktest.Must(http.Get(s.Controller.URL + path))
	defer answer.Body.Close()
	return string(tasktest.Must(io.ReadAll(answer.Body)))
}

func TestTheControllerIsAwkward(t *testing.T) {
	t.Parallel()
	const logs = "/storage/v1/b/results/o?matchGlob=logs/*/*/*/*/*/*"
	s := tasktest.Sandbox(t)
	s.Controller.AddRun("job", "installing")
	tasktest.Equal(t, askController(t, s, streamAPI+"/tags"), "Unable to find release hypershift\n")
	firstPage := askController(t, s, logs)
	tasktest.Lacks(t, firstPage, "build-log.txt")
	token := gjson.Get(firstPage, "nextPageToken").Str
	tasktest.Contains(t, askController(t, s, logs+"&pageToken="+token), "build-log.txt")
}

func TestTheControllerTakesAnEarlyVerdictBack(t *testing.T) {
	t.Parallel()
	s, _ := tasktest.History(t)
	tag := s.Streams.Get(sandbox.SampleStream).Spec.Tags[0].Name
	for stage, want := range map[sandbox.VerificationStage]string{
		sandbox.AcceptedWithoutJobs:     `["Accepted"]`,
		sandbox.AcceptedWithPendingJobs: `["Accepted","Pending"]`,
		sandbox.JobsRunning:             `["Ready","Pending"]`,
		sandbox.JobsPassed:              `["Accepted","Succeeded"]`,
		sandbox.JobsFailed:              `["Rejected","Failed"]`,
	} {
		s.Controller.Adopt(tag, sandbox.SampleNow, stage)
		release := askController(t, s, streamAPI+"/release/"+tag)
		tasktest.Equal(t, gjson.Get(release, "[phase,results.blockingJobs.*.state]").Raw, want)
	}
}

func TestAPayloadListsTheFirstAttemptLast(t *testing.T) {
	t.Parallel()
	s, _ := tasktest.History(t)
	rejected := tasktest.Must(s.CI.List("ReleasePayload")[1].MarshalJSON())
	tasktest.Equal(t, gjson.GetBytes(rejected, "status.blockingJobResults.0.results.#.startTime").Raw,
		`["2026-10-02T08:00:01Z","2026-10-02T08:00:02Z","2026-10-02T08:00:00Z"]`)
}
