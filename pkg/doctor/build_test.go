package doctor_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const (
	event       = "pipelinesascode.tekton.dev/event-type: "
	component   = "appstudio.openshift.io/component: "
	application = "appstudio.openshift.io/application: "
	buildLabel  = "pipelines.appstudio.openshift.io/type: build"
)

// build adds a build with these labels. It is running if condition is "".
func build(name, startedAt, condition string, labels ...string) change {
	labels = append(labels, buildLabel)
	return put("PipelineRun", name, madeAt(startedAt, `labels: {`+strings.Join(labels, ", ")+`}`), conditions(condition))
}

// retestedPush adds another tenant. A comment started its failed push build again, and also a pull request's.
func retestedPush(t *testing.T) change {
	return func(f *fixture) {
		for _, file := range tasktest.Must(filepath.Glob("testdata/retested-push/*.yaml")) {
			f.Konflux.PutYAML(string(tasktest.ReadFile(t, file)))
		}
		f.doctor.Namespace = "team"
	}
}

func ended(reason string) string { return `{type: Succeeded, status: "False", reason: ` + reason + `}` }

func TestBuild(t *testing.T) {
	t.Parallel()
	const ours = "ok: hypershift-operator-main-on-push"
	failed := patch("PipelineRun", conditions(runFailed))
	running := patch("PipelineRun", `status: null`)
	queued := madeAt("17:32", `labels: {`+buildLabel+`}`,
		`annotations: {pipelinesascode.tekton.dev/source-branch: gh-readonly-queue/main/pr-5}`)
	cases{
		"broken: 30m ago, failed: no space": {failed},
		"broken: failed: task compile: OOMKilled": {
			failed, failedTaskRun("hypershift-operator-main-on-push-5tz9m", "compile", ""),
		},
		"waiting: was cancelled":                   {patch("PipelineRun", conditions(ended("Cancelled")))},
		"waiting: was cancelled # after a success": {build("next", "17:55", ended("StoppedRunFinally"))},
		"waiting: is running # after it superseded another": {
			patch("PipelineRun", conditions(ended("CancelledRunFinally"))), build("next", "17:55", ""),
		},
		"broken: failed: no space # and the next was cancelled": {failed, build("next", "17:55", ended("Cancelled"))},
		"broken: ran out of time": {
			patch("PipelineRun", conditions(ended("PipelineRunTimeout"))),
		},
		"broken: has not finished":                            {running, later(12 * time.Hour)},
		"broken: has not finished # by the caller's patience": {running, stuckAfter(time.Minute)},
		"broken: no space; next, started 5m ago, is running":  {failed, build("next", "17:55", "")},
		"waiting: is running":                                 {running},
		"waiting: next, started 5m ago # after a success": {
			build("older", "17:00", runFailed), build("next", "17:55", ""),
		},
		"unknown: Konflux archives":         {remove("PipelineRun")},
		"unknown: listing the PipelineRuns": {forbid("/pipelineruns")},

		"ok: again # /retest": {failed, build("again", "17:32", runSucceeded, event+"retest-all-comment")},
		"broken: again # /test, which failed": {
			build("again", "17:32", runFailed, event+"test-comment", application+"hypershift-operator"),
		},
		ours + " # a pull request": {
			build("other", "17:32", runFailed, event+"retest-comment", `pipelinesascode.tekton.dev/pull-request: "5"`),
		},
		ours + " # a merge queue":       {put("PipelineRun", "other", queued, conditions(runFailed))},
		ours + " # another component":   {build("other", "17:32", runFailed, component+"other")},
		ours + " # another application": {build("other", "17:32", runFailed, application+"other")},
		ours + " # not a build":         {put("PipelineRun", "other", madeAt("17:32"), conditions(runFailed))},
	}.check(t, "build")
	cases{
		"ok: widget-on-push-again": {retestedPush(t)},
		"ok: widget-on-push-again # for a component group": {
			retestedPush(t), patch("ReleasePlan", `spec: {application: null, componentGroup: widget}`),
		},
		"broken: other # which may be mapped": {
			forbid("/releaseplanadmissions"), build("other", "17:32", runFailed, component+"other"),
		},
	}.checkAlone(t, "build")
}

func stuckAfter(d time.Duration) change { return func(f *fixture) { f.doctor.StuckAfter = d } }

// pushSnapshot adds a Snapshot whose build started at this second.
func pushSnapshot(name, clock, buildStart string, status ...string) change {
	metadata := madeAt(clock, `labels: {test.appstudio.openshift.io/type: component}`,
		`annotations: {test.appstudio.openshift.io/pipelinerunstarttime: "`+buildStart+`"}`)
	return put("Snapshot", name, metadata, ofOperator, conditions(status...))
}

func TestSnapshot(t *testing.T) {
	t.Parallel()
	const notEligible = "broken: is not eligible: it did not pass its required integration tests"
	failed := patch("Snapshot", conditions(testsFailed))
	newerFailed := pushSnapshot("newer", "17:52", "2", testsFailed)
	ofAnother := madeAt("17:50", `labels: {`+component+`other}`)
	cases{
		"broken: no Snapshot of a push":     {remove("Snapshot")},
		"unknown: listing the Snapshots":    {forbid("/snapshots")},
		"broken: build new has no Snapshot": {build("new", "17:40", runSucceeded)},
		"waiting: build new has no Snapshot yet": {
			build("new", "17:40", runSucceeded), patch("PipelineRun", `status: {completionTime: "2026-10-02T17:50:00Z"}`),
		},
		notEligible:                         {failed},
		"broken: has not finished testing":  {patch("Snapshot", `status: null`), later(12 * time.Hour)},
		"waiting: is being tested":          {stillTesting},
		"waiting: is being tested # alone":  {remove("Snapshot"), stillTesting},
		"broken: ; next is being tested":    {failed, stillTesting},
		"broken: it superseded good, which": {pushSnapshot("good", "17:50", "1", testsPassed), newerFailed},
		"broken: Snapshot newer # though the older was made last": {
			pushSnapshot("good", "17:54", "1", testsPassed), newerFailed,
		},
		"broken: superseded by one that is gone": {
			patch("Snapshot", conditions(testsPassed, `{type: AutoReleased, message: Released in newer Snapshot}`)),
		},
		notEligible + " # and was superseded": {
			patch("Snapshot", conditions(testsFailed, `{type: AutoReleased, message: Released in newer Snapshot}`)),
		},
		"ok: is eligible # while a newer build runs": {build("new", "17:40", "")},
		"ok: is eligible # as it was released":       {patch("Snapshot", conditions(autoReleased))},
		"ok: hypershift-operator-8qj4w # beside another component's": {
			put("Snapshot", "other", ofAnother, ofOperator, conditions(testsFailed)),
		},
	}.check(t, "snapshot")
	cases{
		"ok: is eligible # though not mapped": {patch("Snapshot", `metadata: {labels: {`+component+`other}}`)},
	}.checkAlone(t, "snapshot")
}

func TestOnlyAnEligibleUnreleasedSnapshotIsOfferedInPlaceOfAFailedOne(t *testing.T) {
	t.Parallel()
	for offered, older := range map[string]change{
		"older":                  pushSnapshot("older", "17:50", "1", testsPassed),
		"newer # older failed":   pushSnapshot("older", "17:50", "1", testsFailed),
		"newer # older released": pushSnapshot("older", "17:50", "1", testsPassed, autoReleased),
	} {
		f := newFixture(t, older, pushSnapshot("newer", "17:52", "2", testsFailed))
		link := linkOf(tasktest.Must(f.doctor.Examine(t.Context())), "snapshot")
		tasktest.Contains(t, link.Remedy, "nightshift release crt-redhat-acm-tenant/"+strings.Fields(offered)[0])
	}
}

func TestAFailedBuildIsNotSaidToBeRunning(t *testing.T) {
	t.Parallel()
	f := newFixture(t, patch("PipelineRun", conditions(runFailed)))
	link := linkOf(tasktest.Must(f.doctor.Examine(t.Context())), "build")
	tasktest.Equal(t, link.Remedy, "fix the build and push, or start it again in Konflux")
}

func TestASlowBuildDoesNotHideAnotherComponentsSnapshot(t *testing.T) {
	t.Parallel()
	ofSecond := put("Snapshot", "of-second", madeAt("17:52", `labels: {`+component+`second}`), ofOperator,
		conditions(testsPassed))
	cases{"waiting: Snapshot of-second has no Release yet": {
		secondStream, pushSnapshot("fast", "17:50", "2", testsPassed), ofSecond,
		pushSnapshot("slow", "17:54", "1", testsPassed),
	}}.checkAlone(t, "release")
}
