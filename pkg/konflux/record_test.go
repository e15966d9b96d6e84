package konflux_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const fixedSentence = `conditions: [{type: Released, status: "False", reason: Failed},
  {type: ManagedPipelineProcessed, status: "False", reason: Failed,
   message: Release processing failed on managed pipelineRun}]`

// An underWay is a Release whose pipeline has only the rights that release-service grants.
type underWay struct {
	t   *testing.T
	box *sandbox.Sandbox
	ref kube.Ref
}

func startRelease(t *testing.T) underWay {
	r := underWay{t, tasktest.Sandbox(t), kube.Ref{Namespace: "tenant", Name: "nightly"}}
	r.box.Konflux.PutYAML(`{apiVersion: appstudio.redhat.com/v1alpha1, kind: Release,
  metadata: {namespace: tenant, name: nightly}, status: {artifacts: {other: kept}}}`)
	r.box.Konflux.Grant("pipeline", sandbox.Rule("get", "appstudio.redhat.com", "releases"),
		sandbox.Rule("patch", "appstudio.redhat.com", "releases/status"))
	r.attempt("pipelineRun: tenant/first")
	return r
}

func (r underWay) attempt(fields string) {
	r.box.Konflux.Patch("Release", "status: {managedPipelineAttempts: [{"+fields+"}], "+fixedSentence+"}")
}

// record takes the note back if cause is "".
func (r underWay) record(run, task, cause string) error {
	if cause == "" {
		return r.recordError(run, task, nil)
	}
	return r.recordError(run, task, errors.New(cause))
}

func (r underWay) recordError(run, task string, cause error) error {
	cluster := r.box.Konflux.Client("pipeline", tasktest.Quick)
	return konflux.TaskRun{Release: r.ref, PipelineRun: "tenant/" + run, Task: task}.Record(r.t.Context(), cluster, cause)
}

func (r underWay) read() *konflux.Release {
	return tasktest.Must(konflux.Releases.Get(r.t.Context(), r.box.Konflux.Client("pipeline", tasktest.Quick), r.ref))
}

func (r underWay) failure() string {
	failure := r.read().FailedTask()
	return failure.Task + ": " + failure.Cause
}

func TestAReasonIsKeptBesideItsText(t *testing.T) {
	r := startRelease(t)
	harm := reason.Reason{Code: reason.Harm, Subject: "mc-1"}
	tasktest.NoError(t, r.recordError("first", "rollout", reason.With(errors.New("why"), harm)))
	tasktest.Equal(t, r.read().FailedTask(), konflux.TaskFailure{Task: "rollout", Cause: "why", Reason: harm})

	r.attempt("pipelineRun: tenant/first, lastTask: advice")
	tasktest.Equal(t, r.read().FailedTask().Reason, harm)

	r.attempt("pipelineRun: tenant/first")
	tasktest.NoError(t, r.record("first", "rollout", "another cause"))
	tasktest.Equal(t, r.read().FailedTask(), konflux.TaskFailure{Task: "rollout", Cause: "another cause"})
	tasktest.Lacks(t, string(r.read().Status.Artifacts), "reason", "subject")
}

func TestTheReleaseAloneGivesTheCause(t *testing.T) {
	const noCause = "it recorded no cause, so see its log in Konflux"
	for name, c := range map[string]struct{ failed, attempt, want string }{
		"five pods": {"tag-image", "failureReason: Error, lastTask: tag-image, lastStep: tag-image", "tag-image: why"},
		"one pod":   {"tag-image", "failureReason: Error, lastTask: release, lastStep: tag-image", "tag-image: why"},
		"no fields": {"tag-image", "", "tag-image: why"},
		"a foreign Task": {"", "failureReason: Error, lastTask: conforma, lastStep: assert",
			"conforma: " + noCause + " (failureReason Error, step assert)"},
		"out of memory": {"", "failureReason: OOMKill, lastTask: release, lastStep: tag-image",
			"release: it ran out of memory, which the admission's taskRunSpecs can raise " +
				"(failureReason OOMKill, step tag-image)"},
		"out of time between tasks": {"", "failureReason: PipelineRunTimeout",
			": the pipeline ran out of time, which the admission's timeouts can raise (failureReason PipelineRunTimeout)"},
		"a retry that ran out of time": {"tag-image", "failureReason: TaskRunTimeout, lastTask: tag-image",
			"tag-image: the task ran out of time (failureReason TaskRunTimeout); task tag-image failed too: why"},
		"a finally task fails too": {"tag-image notify", "lastTask: tag-image",
			"tag-image: why; task notify failed too: why"},
		"an ignored failure comes first": {"tag-image", "failureReason: Error, lastTask: advice",
			"advice: " + noCause + " (failureReason Error); task tag-image failed too: why"},
	} {
		t.Run(name, func(t *testing.T) {
			r := startRelease(t)
			for task := range strings.FieldsSeq(c.failed) {
				tasktest.NoError(t, r.record("first", task, "why"))
			}
			r.attempt("pipelineRun: tenant/first, " + c.attempt)
			tasktest.Equal(t, r.failure(), c.want)
		})
	}
}

func TestACopiedLogAndItsRecordAreOneFailure(t *testing.T) {
	for _, blamed := range []string{"tag-image", "release"} { // Five pods, and one.
		r := startRelease(t)
		tasktest.NoError(t, r.record("first", "tag-image", "why"))
		r.box.Konflux.Patch("Release", `status: {conditions: [{type: ManagedPipelineProcessed, status: "False",
  reason: Failed, message: "task `+blamed+` failed: ERROR: why\nexit 1"}]}`)
		tasktest.Equal(t, r.failure(), "tag-image: why")
	}
}

func TestAnIgnoredFailureIsNotBlamedForALaterPipeline(t *testing.T) {
	r := startRelease(t)
	tasktest.NoError(t, r.record("first", "advice", "why"))
	r.box.Konflux.Patch("Release", `status: {conditions: [{type: ManagedPipelineProcessed, status: "True"},
  {type: FinalPipelineProcessed, status: "False", reason: Failed, message: it failed on final pipelineRun}]}`)
	tasktest.Equal(t, r.failure(), ": it failed on final pipelineRun")
}

func TestOnlyALaterSuccessOfItsOwnClearsACause(t *testing.T) {
	r := startRelease(t)
	tasktest.NoError(t, r.record("first", "tag-image", "why"))
	tasktest.NoError(t, r.record("first", "notify", ""))
	tasktest.Equal(t, errors.Is(r.record("manual", "tag-image", ""), konflux.ErrNotItsRun), true)
	tasktest.Equal(t, errors.Is(r.record("manual", "tag-image", "a test"), konflux.ErrNotItsRun), true)
	tasktest.Equal(t, r.failure(), "tag-image: why")

	tasktest.NoError(t, r.record("first", "tag-image", ""))
	tasktest.EqualJSON(t, string(r.read().Status.Artifacts), `{"other": "kept"}`)
}

func TestACauseOfAnEarlierAttemptIsNeitherShownNorKept(t *testing.T) {
	r := startRelease(t)
	tasktest.NoError(t, r.record("first", "tag-image", "stale"))
	r.attempt("pipelineRun: tenant/second, lastTask: tag-image")
	tasktest.Lacks(t, r.failure(), "stale")
	tasktest.NoError(t, r.record("second", "verify-access", ""))
	tasktest.EqualJSON(t, string(r.read().Status.Artifacts), `{"other": "kept"}`)
}

func TestClearingKeepsWhatANeighbourHasJustRecorded(t *testing.T) {
	r := startRelease(t)
	tasktest.NoError(t, r.record("first", "retried", "stale"))
	r.box.Intercept(func(_ string, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if req.Method == http.MethodPatch {
			r.box.Intercept(nil)
			tasktest.NoError(t, r.record("first", "neighbour", "why"))
		}
		next.ServeHTTP(w, req)
	})
	tasktest.NoError(t, r.record("first", "retried", ""))
	tasktest.Equal(t, r.failure(), "neighbour: why")
}

func TestALongCauseKeepsBothItsEnds(t *testing.T) {
	r := startRelease(t)
	tasktest.NoError(t, r.record("first", "tag-image", "the object"+strings.Repeat("é", 1<<20)+"the remedy"))
	cause := r.read().FailedTask().Cause
	tasktest.Contains(t, cause, "the object", "the remedy")
	tasktest.Equal(t, len(cause) <= 2000 && !strings.ContainsRune(cause, utf8.RuneError), true)
}
