package task_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/task"
)

func TestAFailureIsRecordedOnTheRelease(t *testing.T) {
	s, sample := tasktest.Sample(t)
	t.Setenv("KUBECONFIG", s.WriteFile("kubeconfig", s.Konflux.Kubeconfig(sandbox.AdminToken)))
	s.Konflux.Patch("Release", `status: {managedProcessing: {pipelineRun: tenant/own}}`)
	run := func(ctx context.Context, err error, args ...string) tasktest.Outcome {
		args = append([]string{"--path=a", "--release=" + sample.References.Release, "--pipelineRun=tenant/own"}, args...)
		return new(probe).execute(ctx, t, func(*task.Env) error { return err }, args...)
	}
	recorded := func() string {
		text := tasktest.Must(s.Konflux.List("Release")[0].MarshalJSON())
		return gjson.GetBytes(text, "status.artifacts.failedTasks").Raw
	}
	failure := errors.New("no answer\nfrom https://user:made-up@host")

	manual := run(t.Context(), failure, "--pipelineRun=tenant/manual")
	tasktest.Lacks(t, manual.Log, "WARNING")
	stopped, stop := context.WithCancel(t.Context())
	stop()
	run(stopped, failure).Failed(t, 3, "stopped")
	tasktest.Equal(t, recorded(), "")

	run(t.Context(), failure).Failed(t, 1, "no answer; from https://host")
	tasktest.Equal(t, gjson.Get(recorded(), "probe.error").Str, "no answer; from https://host")
	harm := reason.With(failure, reason.Reason{Code: reason.Harm, Subject: "mc-1"})
	run(t.Context(), fmt.Errorf("wave 1: %w", harm)).Refused(t, "harm")
	tasktest.Equal(t, gjson.Get(recorded(), "probe.[reason,subject]").Raw, `["harm","mc-1"]`)
	run(t.Context(), task.BadParam("path", failure)).Refused(t, "bad-param")
	tasktest.Equal(t, gjson.Get(recorded(), "probe.[reason,subject]").Raw, `["bad-param","path"]`)
	run(t.Context(), network.Unavailable(failure)).Failed(t, 3)
	tasktest.Equal(t, gjson.Get(recorded(), "probe.[reason,subject]").Raw, `["outage"]`)
	run(t.Context(), nil, "--help").Succeeded(t)
	tasktest.Contains(t, recorded(), "no answer")
	run(t.Context(), nil).Succeeded(t)
	tasktest.Equal(t, recorded(), "")

	run(t.Context(), nil, "--dryRun=maybe", "--pipelineTask=renamed").Failed(t, 2)
	tasktest.Contains(t, gjson.Get(recorded(), "renamed.error").Str, "--dryRun")
	tasktest.Equal(t, gjson.Get(recorded(), "renamed.reason").Str, "usage")

	t.Setenv("KUBECONFIG", s.WriteFile("powerless", s.Konflux.Kubeconfig("unknown")))
	unrecorded := run(t.Context(), failure)
	unrecorded.Failed(t, 1, "no answer")
	tasktest.Contains(t, unrecorded.Log, "WARNING: the cause of this failure is not recorded")
	tasktest.Equal(t, run(t.Context(), nil), tasktest.Outcome{
		Log: firstLine, Results: map[string]string{"text": "", "count": "0"},
	})
}

func TestTheCommonParamsNamesAreReserved(t *testing.T) {
	var params struct {
		Patience string `name:"patience" help:"A virtue."`
	}
	var log strings.Builder
	code := task.Spec{Name: "own", Params: &params}.Execute(t.Context(), []string{"--patience=much"}, io.Discard, &log)
	tasktest.Outcome{Code: code, Log: log.String()}.Failed(t, 1, "declares its interface wrongly", "--patience")
}

func TestReferencesRequireTheCommonRelease(t *testing.T) {
	var params struct{ konflux.References }
	spec := task.Spec{Name: "own", Params: &params, Run: func(context.Context, *task.Env) error { return nil }}
	args := []string{"--releasePlan=a/b", "--releasePlanAdmission=a/b", "--releaseServiceConfig=a/b", "--snapshot=a/b"}
	tasktest.Equal(t, spec.Execute(t.Context(), args, io.Discard, io.Discard), 2)
	tasktest.Equal(t, spec.Execute(t.Context(), append(args, "--release=a/c"), io.Discard, io.Discard), 0)
	tasktest.Equal(t, params.Release, "a/c")
}

func TestAPodOfManyStepsLeavesLessForResults(t *testing.T) {
	p := new(probe)
	write := func(*task.Env) error {
		p.results.Text = strings.Repeat("a", 1700)
		return nil
	}
	p.execute(t.Context(), t, write, "--path=a").Succeeded(t)
	t.Setenv("NIGHTSHIFT_RESULTS_BUDGET", "1607")
	p.execute(t.Context(), t, write, "--path=a").Refused(t, "not-saved", "1607")
}
