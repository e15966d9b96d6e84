package doctor_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/publish"
	"github.com/nightshift/nightshift/pkg/sandbox"
)

const (
	releaseFailed = `{type: Released, status: "False", reason: Failed, message: Release processing failed}`
	taskFailed    = `{type: ManagedPipelineProcessed, status: "False", reason: Failed,
		message: "task tag-image failed: Planning\nERROR: the image is missing\n"}`
)

var (
	started = patch("Release", `status: {managedProcessing: {pipelineRun: crt-redhat-acm-tenant/managed}}`)
	running = all(started, patch("Release", conditions()))
	// failedInTask has the end of the log on the Release, and failedSilently has not.
	failedInTask   = patch("Release", conditions(releaseFailed, taskFailed))
	failedSilently = all(started, patch("Release", conditions(releaseFailed)))
)

// failedTaskRun adds a task that failed, in these steps, beside one that succeeded.
func failedTaskRun(pipelineRun, task, steps string) change {
	labels := `metadata: {labels: {tekton.dev/pipelineRun: ` + pipelineRun + `, tekton.dev/pipelineTask: %s}}`
	return all(
		put("TaskRun", "earlier", fmt.Sprintf(labels, "earlier"), conditions(runSucceeded)),
		put("TaskRun", "failed", fmt.Sprintf(labels, task), `status: {podName: pod, steps: [`+steps+`],
			conditions: [{type: Succeeded, status: "False", message: OOMKilled}]}`))
}

// recorded puts an outcome on the Release, as tag-image does.
func recorded(outcome publish.Outcome) change {
	return patch("Release", `status: {artifacts: `+string(outcome.Artifacts(false))+`}`)
}

func skippedIn(stream string) []publish.Skip {
	return []publish.Skip{{Imagestream: stream, Reason: "its commit is older"}}
}

var skippedOurs = recorded(publish.Outcome{Skipped: skippedIn(ourStream)})

func TestRelease(t *testing.T) {
	t.Parallel()
	const noAuthor = `{type: Validated, status: "False", reason: Failed, message: no author}`
	cases{
		"broken: has made no Release": {notReleased},
		"broken: never be auto-released: SHOULD_RELEASE": {
			remove("Release"), patch("Snapshot", conditions(testsPassed, `{type: AutoReleased, message: SHOULD_RELEASE}`)),
		},
		"broken: before its pipeline ran: no author":     {patch("Release", conditions(releaseFailed, noAuthor))},
		"waiting: has no Release yet":                    {notReleased, later(-15 * time.Minute)},
		"waiting: has no Release yet # of a cached list": {remove("Release"), later(-15 * time.Minute)},
		"waiting: has no Release yet # while testing":    {stillTesting, later(time.Hour)},
		"unknown: it has expired":                        {remove("Release")},
		"unknown: it has expired # or is another plan's": {patch("Release", `spec: {releasePlan: other}`)},
		"unknown: listing the Releases":                  {forbid("/releases")},
		"unknown: without the Snapshot":                  {forbid("/snapshots")},
	}.check(t, "release")
}

func TestPipeline(t *testing.T) {
	t.Parallel()
	const missing = "broken: task tag-image: the image is missing"
	const passed, crashed = `{name: fetch}`, `{name: tag, container: step-tag, terminated: {exitCode: 1}}`
	noTag := dropTags(1)
	log := func(text string) change { return answer("/pods/pod/log", http.StatusOK, text) }
	release := func(snapshot string, status ...string) change {
		spec := `spec: {releasePlan: hypershift-nightly, snapshot: ` + snapshot + `}`
		return put("Release", "next", madeAt("17:58"), spec, conditions(status...))
	}
	nextSnapshot := put("Snapshot", "next", madeAt("17:55"), ofOperator, conditions(testsPassed, autoReleased))
	cases{
		missing:                                  {noTag, failedInTask},
		missing + " # while the next is tested":  {noTag, failedInTask, stillTesting},
		missing + " # while the next one runs":   {noTag, failedInTask, nextSnapshot, release("next")},
		missing + " # rather than the TaskRun's": {noTag, started, failedInTask, failedTaskRun("managed", "tag-image", "")},
		missing + " # with its tag importing":    {failedInTask, importing},
		missing + " # with its import failed":    {failedInTask, importFailed},
		missing + " # with one of two tags":      {failedInTask, secondStream},
		missing + " # with the stream unseen":    {failedInTask, forbid("/imagestreams/hypershift-operator-main-nightly")},

		"broken: task (unknown): Release processing failed": {noTag, failedSilently},
		"broken: task a: OOMKilled":                         {noTag, failedSilently, failedTaskRun("managed", "a", "")},
		"broken: task a: OOMKilled # while the Release runs": {
			noTag, running, failedTaskRun("managed", "a", crashed), log("Planning"),
		},
		"broken: task a: expired": {noTag, failedSilently, failedTaskRun("managed", "a", crashed), log("ERROR: expired")},
		"broken: task a, step tag: expired": {
			noTag, started, failedInTask, failedTaskRun("managed", "a", passed+", "+crashed), log("ERROR: expired"),
		},
		"broken: has not finished": {running, later(12 * time.Hour)},

		"waiting: nightly-x7k2p is running":  {running, failedTaskRun("another", "a", "")},
		"waiting: next is running":           {nextSnapshot, release("next")},
		"waiting: next is running # a retry": {failedInTask, release("hypershift-operator-8qj4w")},

		"ok: nightly-x7k2p succeeded # though an older Snapshot's failed since": {release("older", releaseFailed)},
		"ok: but its tag": {failedInTask},
		"ok: succeeded, and skipped a build: its commit is older": {noTag, skippedOurs},
		"unknown: no Release was found":                           {remove("Release")},
	}.check(t, "pipeline")
	cases{
		missing + " # though it skipped a build":          {noTag, failedInTask, skippedOurs},
		missing + " # long ago":                           {noTag, failedInTask, later(24 * time.Hour)},
		"unknown: no Release was found # that got as far": {patch("Release", conditions(releaseFailed))},
	}.checkAlone(t, "pipeline")
}

// expiring returns a token that says when it expires.
func expiring(at time.Time) string {
	return "a." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"exp": %d}`, at.Unix())) + ".c"
}

func withoutCI(f *fixture) { f.doctor.Source.CI = nil }

func TestKubeconfig(t *testing.T) {
	t.Parallel()
	withoutRights := func(f *fixture) { f.CI.Grant("idle", sandbox.Rule("get", "", "pods")) }
	forKonflux := func(f *fixture) { f.setKubeconfig(f.Konflux.Kubeconfig(sandbox.AdminToken)) }
	cases{
		"broken: there is no secret":                {remove("Secret")},
		"broken: secret crt-redhat-acm-tenant/mine": {func(f *fixture) { f.doctor.Secret = "mine" }},
		"broken: not a kubeconfig":                  {func(f *fixture) { f.setKubeconfig([]byte("sha256~token")) }},
		"broken: was revoked":                       {token("old")},
		"broken: expired 5m ago":                    {taggerToken(expiring(sandbox.SampleNow.Add(-5 * time.Minute)))},
		"broken: needs get":                         {token("idle"), withoutRights},
		"broken: for another cluster":               {forKonflux},

		"ok: can tag until 2026-10-03": {taggerToken(expiring(sandbox.SampleNow.Add(24 * time.Hour)))},
		"ok: can tag # a named stream": {forbid("/releaseplanadmissions"), nameStream(ourStream)},

		"unknown: reading the secret":      {forbid("/secrets/hypershift-ci-cluster-credentials")},
		"unknown: not tried":               {token("old"), func(f *fixture) { f.doctor.Offline = true }},
		"unknown: admission's destination": {forbid("/releaseplanadmissions")},
		"unknown: trying the secret":       {answer("/imagestreamtags", http.StatusTeapot, "")},
	}.check(t, "kubeconfig")
}
