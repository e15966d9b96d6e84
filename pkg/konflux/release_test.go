package konflux_test

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestStateOfARelease(t *testing.T) {
	type state struct{ Finished, Succeeded, Failed bool }
	for status, want := range map[string]state{
		`status: {}`: {},
		running:      {},
		succeeded:    {Finished: true, Succeeded: true},
		failed:       {Finished: true, Failed: true},
		`status: {completionTime: "2026-01-01T00:00:00Z"}`:                           {Finished: true, Failed: true},
		`status: {conditions: [{type: Released, status: Unknown}]}`:                  {},
		`status: {conditions: [{type: Validated, status: "False", reason: Failed}]}`: {},
	} {
		t.Run(status, func(t *testing.T) {
			r := object[konflux.Release](status)
			tasktest.Equal(t, state{r.Finished(), r.Succeeded(), r.Failed()}, want)
		})
	}
}

func TestAutomated(t *testing.T) {
	for fields, want := range map[string]bool{
		`status: {}`:                false,
		`status: {automated: true}`: true,
		`metadata: {labels: {release.appstudio.openshift.io/automated: "true"}}`:  true,
		`metadata: {labels: {release.appstudio.openshift.io/automated: "false"}}`: false,
	} {
		t.Run(fields, func(t *testing.T) { tasktest.Equal(t, object[konflux.Release](fields).Automated(), want) })
	}
}

func TestPipelineRunIsThatOfTheLastAttempt(t *testing.T) {
	const processing = `managedProcessing: {pipelineRun: a/first}`
	for status, want := range map[string]string{
		``:         "",
		processing: "a/first",
		processing + `, managedPipelineAttempts: [{}]`:                                         "a/first",
		processing + `, managedPipelineAttempts: [{pipelineRun: a/first}, {pipelineRun: a/b}]`: "a/b",
	} {
		tasktest.Equal(t, object[konflux.Release](`status: {`+status+`}`).PipelineRun(), want)
	}
}

func TestFailedTask(t *testing.T) {
	const summary = `{type: Released, status: "False", reason: Failed, message: it failed}, `
	const phase = `{type: ManagedPipelineProcessed, status: "False", `
	for _, c := range []struct{ conditions, task, cause string }{
		{``, "", "it gives no reason"},
		{summary, "", "it failed"},
		{summary + phase + `reason: Failed}`, "", "it failed"},
		{summary + phase + `reason: Progressing, message: running}`, "", "it failed"},
		{summary + `{type: Validated, status: "True", message: valid}`, "", "it failed"},
		{summary + phase + `reason: Failed, message: no author}`, "", "no author"},
		{summary + phase + `reason: Failed, message: "task tag failed: ERROR: expired\nexit 1"}`, "tag", "expired"},
		{summary + phase + `reason: Failed, message: "task tag failed: "}`, "tag", "it gives no reason"},
	} {
		failure := object[konflux.Release](`status: {conditions: [` + c.conditions + `]}`).FailedTask()
		tasktest.Equal(t, failure, konflux.TaskFailure{Task: c.task, Cause: c.cause})
	}
}

// files is a data directory.
type files map[string]string

func (f files) Read(path string) ([]byte, error) {
	text, found := f[path]
	if !found {
		return nil, errors.New("no such file")
	}
	return []byte(text), nil
}

func TestReadRelease(t *testing.T) {
	dir := files{"good": `{"metadata": {"name": "first"}}`, "bad": `{"spec": []}`}
	tasktest.Equal(t, tasktest.Must(konflux.ReadRelease(dir, "good")).Name, "first")
	_, err := konflux.ReadRelease(dir, "bad")
	expect.Reason(t, err, reason.BadData, "spec")
	_, err = konflux.ReadRelease(dir, "missing")
	expect.Reason(t, err, reason.BadData, "no such file")
}

func TestRecordArtifacts(t *testing.T) {
	type recording struct {
		// status is what the Release comes to have after the caller has read it.
		status, callersRun string
		madeAnew, refused  bool
	}
	const started = `managedProcessing: {pipelineRun: releng/run}`
	const retried = started + `, managedPipelineAttempts: [{pipelineRun: releng/run}, {pipelineRun: releng/retry}]`
	each(t, map[string]recording{
		"its own run":                  {status: started, callersRun: "releng/run"},
		"its last attempt":             {status: retried, callersRun: "releng/retry"},
		"an earlier attempt":           {status: retried, callersRun: "releng/run", refused: true},
		"a test run":                   {status: started, callersRun: "releng/test", refused: true},
		"no run on either side":        {status: `automated: true`, refused: true},
		"another Release of that name": {status: started, callersRun: "releng/run", madeAnew: true, refused: true},
	}, func(t *testing.T, c recording) {
		k := newTenant(t)
		release := tasktest.Must(konflux.Releases.Get(t.Context(), k.client, firstRelease))
		if c.madeAnew {
			k.put("Release", references.Release, ofWidget)
		}
		k.Konflux.Patch("Release", `status: {artifacts: {theirs: 1}, `+c.status+`}`)

		err := release.RecordArtifacts(t.Context(), k.client, c.callersRun, json.RawMessage(`{"ours": 2}`))
		stored := string(tasktest.Must(konflux.Releases.Get(t.Context(), k.client, firstRelease)).Status.Artifacts)
		if c.refused {
			tasktest.Equal(t, errors.Is(err, konflux.ErrNotItsRun), true)
			tasktest.EqualJSON(t, stored, `{"theirs": 1}`)
		} else {
			tasktest.NoError(t, err)
			tasktest.EqualJSON(t, stored, `{"theirs": 1, "ours": 2}`)
		}
	})
}

func TestRecordArtifactsReportsADenial(t *testing.T) {
	t.Parallel()
	k := newTenant(t)
	k.Konflux.Patch("Release", `status: {managedProcessing: {pipelineRun: releng/run}}`)
	release := tasktest.Must(konflux.Releases.Get(t.Context(), k.client, firstRelease))
	for allowed, denied := range map[string]string{"get": "cannot patch", "patch": "cannot get"} {
		k.allowOnly(allowed, "releases,releases/status")
		err := release.RecordArtifacts(t.Context(), k.client, "releng/run", json.RawMessage(`{}`))
		expect.Reason(t, err, reason.Forbidden, denied)
	}
}
