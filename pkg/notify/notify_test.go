package notify_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	imagev1 "github.com/openshift/api/image/v1"
	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/doctor"
	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/notify"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/stream"
)

const secretPath = "/services/T000/B000/s3cr3t-t0ken"

// A fixture watches the sample's history, in which the newest verdict is a rejection.
type fixture struct {
	*sandbox.Sandbox
	t       *testing.T
	sample  *sandbox.Sample
	watcher notify.Watcher
	now     time.Time
	log     *bytes.Buffer
	// refuse, if set, answers in Slack's place.
	refuse     atomic.Pointer[http.HandlerFunc]
	bodies     []string
	heartbeats int
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	s, sample := tasktest.History(t)
	f := &fixture{Sandbox: s, sample: sample, t: t, now: sandbox.SampleNow}
	slack := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch refuse := f.refuse.Load(); {
		case r.URL.Path != secretPath:
			f.heartbeats++
		case refuse != nil && *refuse != nil:
			(*refuse)(w, r)
		default:
			f.bodies = append(f.bodies, string(tasktest.Must(io.ReadAll(r.Body))))
		}
	}))
	t.Cleanup(slack.Close)
	policy := network.Policy{Timeout: time.Second}
	policy.Log, f.log = tasktest.Log()
	f.watcher = notify.Watcher{
		Doctor: doctor.Doctor{
			Konflux: s.Konflux.Client(sandbox.AdminToken, policy), Namespace: sandbox.SampleNamespace, NoSecrets: true,
			Source: stream.Source{CI: s.CI.Client(sandbox.AdminToken, policy), Imagestream: sandbox.SampleStream},
			Git:    gitsource.Client{Network: policy}, Now: func() time.Time { return f.now },
		},
		State:     kube.Ref{Namespace: sandbox.SampleNamespace, Name: "watch-stream"},
		Webhook:   tasktest.Must(notify.ParseHook(slack.URL + secretPath + "\r\n")),
		Heartbeat: tasktest.Must(notify.ParseHook(slack.URL + "/alive")),
		Registry:  tasktest.Must(registry.New(policy, registry.Options{})), Network: policy, Log: policy.Log,
	}
	// Time passes in these tests, and the sample's stream stands still.
	f.watcher.Doctor.StuckAfter, f.watcher.Doctor.StaleAfter = 1000*time.Hour, 1000*time.Hour
	return f
}

func (f *fixture) refuseWith(refuse http.HandlerFunc) { f.refuse.Store(&refuse) }

// newQuietFixture has been told of the rejection.
func newQuietFixture(t *testing.T) *fixture {
	f := newFixture(t)
	f.after(0, "was rejected")
	return f
}

// after lets time pass, runs the watcher, and expects one message for each title. It returns their texts.
func (f *fixture) after(wait time.Duration, titles ...string) string {
	f.t.Helper()
	f.now, f.bodies = f.now.Add(wait), nil
	outcome, err := f.watcher.Run(f.t.Context())
	tasktest.NoError(f.t, err)
	if len(f.bodies) != len(titles) || outcome.Sent != len(titles) {
		f.t.Fatalf("got %q, want %q", f.bodies, titles)
	}
	var texts []string
	for i, body := range f.bodies {
		texts = append(texts, gjson.Get(body, "text").Str)
		if title, _, _ := strings.Cut(texts[i], "\n"); !strings.HasSuffix(title, titles[i]) {
			f.t.Errorf("got %q, want the title %q", texts[i], titles[i])
		}
	}
	return strings.Join(texts, "\n")
}

func (f *fixture) block(blocked bool) {
	f.Konflux.Patch("ReleasePlanAdmission",
		fmt.Sprintf(`metadata: {labels: {release.appstudio.openshift.io/block-releases: "%t"}}`, blocked))
}

// takeDown makes a server refuse the requests for which when is true.
func (f *fixture) takeDown(name string, code int, when func(*http.Request) bool) {
	f.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if server == name && when(r) {
			http.Error(w, "down", code)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

func always(*http.Request) bool { return true }

func TestABreakIsToldOnceThenDailyThenAsMended(t *testing.T) {
	f := newQuietFixture(t)
	f.after(time.Minute)
	f.block(true)
	tasktest.Contains(t, f.after(time.Minute, "broken: admission"), "blocks releases", "\nRemedy: ", "\nSee: http")
	f.after(23 * time.Hour)
	tasktest.Contains(t, f.after(time.Hour, "still broken: admission"), "since 2026-10-02T18:02:00Z")
	f.after(time.Hour)

	// A second break is told at once, and the two then share one reminder a day.
	f.Konflux.Patch("PipelineRun", `status: {conditions: [{type: Succeeded, status: "False"}]}`)
	f.after(time.Hour, "broken: build")
	f.after(22*time.Hour, "still broken: build, admission")
	f.after(2 * time.Hour)
	f.block(false)
	f.after(time.Minute, "mended: admission")

	// Konflux archives the build, and the newest commit has its nightly.
	f.Konflux.Delete("PipelineRun")
	f.after(time.Minute, "mended: build")
	f.after(48 * time.Hour)
	tasktest.Equal(t, f.heartbeats, 12)
}

func TestARejectionIsToldOnceWithItsJobsAndPullRequests(t *testing.T) {
	f := newFixture(t)
	text := f.after(0, ".nightly-2026-10-02-080000 was rejected")
	tasktest.Contains(t, text, "Failed: release-5.1-e2e-aks http", "4 pull requests since 0.1.86-118-", "\n#9362 ")
	tasktest.Lacks(t, text, "release-5.0-e2e-aks")

	f.takeDown("ci", http.StatusForbidden, func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "payloads") })
	f.after(time.Minute)
	f.takeDown("git", http.StatusNotFound, always)
	f.Controller.Adopt(f.tagOf("-142-"), f.now, sandbox.JobsFailed)
	tasktest.Contains(t, f.after(time.Minute, "160000 was rejected"), "No pull requests are listed")
	f.after(time.Minute)
}

func (f *fixture) tagOf(part string) string {
	tags := f.Streams.Get(sandbox.SampleStream).Spec.Tags
	i := slices.IndexFunc(tags, func(tag imagev1.TagReference) bool { return strings.Contains(tag.Name, part) })
	return tags[i].Name
}

func (f *fixture) dropNewestTag() {
	is, newest := f.Streams.Get(sandbox.SampleStream), f.tagOf("-148-")
	is.Spec.Tags = slices.DeleteFunc(is.Spec.Tags, func(tag imagev1.TagReference) bool { return tag.Name == newest })
	f.Streams.Put(is)
}

func TestTheFirstLookTellsNoOldRejection(t *testing.T) {
	f := newFixture(t)
	f.Controller.Adopt(f.tagOf("-142-"), f.now, sandbox.JobsPassed)
	f.after(0)
	f.after(time.Minute)
}

func TestOnlyAnOutageThatLastsIsTold(t *testing.T) {
	f := newQuietFixture(t)
	f.takeDown("ci", http.StatusServiceUnavailable, always)
	f.after(time.Minute)
	f.after(59 * time.Minute)
	f.Intercept(nil)
	f.after(time.Minute)

	f.takeDown("ci", http.StatusUnauthorized, always)
	f.after(time.Minute)
	tasktest.Contains(t, f.after(time.Hour, "broken: outage"), "the link stream cannot be checked")
	f.Intercept(nil)
	f.after(time.Minute, "mended: outage")
}

func TestWhatCannotBeSeenHasNotMended(t *testing.T) {
	f := newQuietFixture(t)
	f.block(true)
	f.after(time.Minute, "broken: admission")
	f.takeDown("konflux", http.StatusForbidden, endsWith("admissions"))
	f.after(time.Minute)
	f.after(time.Hour, "broken: outage")
	f.Intercept(nil)
	f.after(time.Minute, "mended: outage")
}

func TestAWarningIsToldOnceForEachCredential(t *testing.T) {
	f := newQuietFixture(t)
	expires := func(days time.Duration) {
		expiries := konflux.Expiries{"ci": f.now.Add(days * 24 * time.Hour)}
		f.Konflux.Patch("Release", "status: {artifacts: "+string(expiries.Artifacts())+"}")
	}
	expires(15)
	f.after(time.Minute)
	tasktest.Contains(t, f.after(24*time.Hour, "about to expire"), "rotate-kubeconfig", "--secret ci")
	f.after(48 * time.Hour)
	expires(1)
	f.after(time.Minute, "about to expire")
}

func TestAnUndeliveredMessageIsSentByTheNextRun(t *testing.T) {
	f := newQuietFixture(t)
	f.block(true)
	for _, refuse := range []http.HandlerFunc{
		func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no_service", http.StatusNotFound) },
		func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/alive", http.StatusFound) },
		func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, `{"message": "cannot serve `+r.URL.Path+`"}`, http.StatusInternalServerError)
		},
		func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		f.refuseWith(refuse)
		f.now = f.now.Add(25 * time.Hour)
		_, err := f.watcher.Run(t.Context())
		tasktest.ErrorContains(t, err, "the next run tries again")
		tasktest.Lacks(t, fmt.Sprintf("%v %s %+v", err, f.log, f.watcher), "s3cr3t", "T000")
	}
	tasktest.Equal(t, f.heartbeats, 1)
	f.refuseWith(nil)
	f.block(false)
	f.after(time.Minute, "broken: admission", "still broken: admission", "mended: admission")
}

func TestTheNextReminderComesADayAfterOneThatWasHeldUp(t *testing.T) {
	f := newQuietFixture(t)
	f.block(true)
	f.after(time.Minute, "broken: admission")
	f.refuseWith(http.NotFound)
	f.now = f.now.Add(24 * time.Hour)
	_, err := f.watcher.Run(t.Context())
	tasktest.ErrorContains(t, err, "the next run tries again")
	f.refuseWith(nil)
	f.after(20*time.Hour, "still broken: admission")
	f.after(23 * time.Hour)
	f.after(time.Hour, "still broken: admission")
}

func TestARunKnowsItsOwnWriteIfTheAnswerIsLost(t *testing.T) {
	f := newFixture(t)
	f.block(true)
	var writes atomic.Int32
	f.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		isWrite := r.Method != http.MethodGet && strings.Contains(r.URL.Path, "/configmaps")
		if isWrite && writes.Add(1)%2 == 1 {
			sandbox.ResetAfter.Inflict(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	})
	f.after(0, "broken: admission", "was rejected")
	tasktest.Equal(t, writes.Load(), 6)
	f.after(time.Minute)
}

func TestNothingIsSentThatCannotBeRemembered(t *testing.T) {
	f := newFixture(t)
	f.takeDown("konflux", http.StatusForbidden, func(r *http.Request) bool { return r.Method != http.MethodGet })
	_, err := f.watcher.Run(t.Context())
	expect.Reason(t, err, reason.Forbidden, "ConfigMap")
	tasktest.Equal(t, len(f.bodies)+f.heartbeats, 0)
}

func TestOfTwoRunsOnlyOneTells(t *testing.T) {
	f := newQuietFixture(t)
	f.block(true)
	var raced atomic.Bool
	f.takeDown("konflux", 0, func(r *http.Request) bool {
		if r.Method == http.MethodPatch && !raced.Swap(true) {
			f.after(0, "broken: admission")
		}
		return false
	})
	_, err := f.watcher.Run(t.Context())
	expect.Is(t, err, network.ErrUnavailable, "has changed since it was read")
	tasktest.Equal(t, len(f.bodies), 1)
}

// The other run has stored the very text that this one meant to, and is still to send its message.
func TestARunDoesNotTakeAnothersWriteForItsOwn(t *testing.T) {
	f := newQuietFixture(t)
	f.block(true)
	f.bodies = nil
	var raced atomic.Bool
	f.takeDown("konflux", 0, func(r *http.Request) bool {
		if r.Method == http.MethodPatch && !raced.Swap(true) {
			f.refuseWith(http.NotFound)
			_, err := f.watcher.Run(t.Context())
			tasktest.ErrorContains(t, err, "the next run tries again")
			f.refuseWith(nil)
		}
		return false
	})
	_, err := f.watcher.Run(t.Context())
	expect.Is(t, err, network.ErrUnavailable, "has changed since it was read")
	tasktest.Equal(t, len(f.bodies), 0)
}

func TestOutsideTextStaysTextAndFitsSlack(t *testing.T) {
	f := newQuietFixture(t)
	hostile := "<!channel> <http://example.com|a>\n" + strings.Repeat("é&", 20_000) + " the end"
	f.Konflux.Patch("PipelineRun",
		fmt.Sprintf(`status: {conditions: [{type: Succeeded, status: "False", message: %q}]}`, hostile))
	text := f.after(time.Minute, "broken: build")
	tasktest.Contains(t, text, "&lt;!channel&gt;", "the end\nRemedy: ", "\nSee: http")
	tasktest.Lacks(t, text, "<", ">", "\uFFFD")
	tasktest.Equal(t, len(text) <= 3000, true)
	tasktest.Equal(t, gjson.Get(f.bodies[0], "mrkdwn").Raw, "false")
}

func TestJSONHasTheReport(t *testing.T) {
	f := newQuietFixture(t)
	f.watcher.JSON = true
	f.block(true)
	f.after(time.Minute, "broken: admission")
	tasktest.Equal(t, gjson.Get(f.bodies[0], "[event,firstBroken.name,links.#]").Raw, `["broken","admission",15]`)
}

func (f *fixture) store(text string) {
	f.Konflux.PutYAML(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: watch-stream},
	  data: {state.json: %q}}`, sandbox.SampleNamespace, text))
}

func TestTheStoredFormat(t *testing.T) {
	f := newFixture(t)
	// Format 1 must stay readable as it is here.
	f.store(`{"format": 1, "stream": "hypershift/hypershift-operator-main-nightly",
"broken": {"room": "2026-10-01T00:00:00Z"}, "alarmed": "2026-10-01T00:00:00Z", "obscured": "2026-10-01T00:00:00Z",
"warnings": ["a"], "rejected": ["` + f.tagOf("-126-") + `"],
"outbox": [{"event": "broken", "title": "broken: room", "lines": ["a"]}]}`)
	f.after(0, "broken: room", "mended: room")

	for text, phrase := range map[string]string{`{"format": 2}`: "a newer", `{"format": 1, "stream": "a/b"}`: "is for"} {
		f.store(text)
		_, err := f.watcher.Run(t.Context())
		tasktest.ErrorContains(t, err, phrase)
	}
	f.store("{damaged")
	f.after(0, "was rejected")
}

func endsWith(suffix string) func(*http.Request) bool {
	return func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, suffix) }
}

// Without the admission, the build of a component that is not mapped looks like one of ours.
func TestAPassingOutageBreaksNothing(t *testing.T) {
	f := newQuietFixture(t)
	f.Konflux.Patch("PipelineRun", `{metadata: {labels: {appstudio.openshift.io/component: other}},
	  status: {conditions: [{type: Succeeded, status: "False"}]}}`)
	f.after(time.Minute)
	f.takeDown("konflux", http.StatusServiceUnavailable, endsWith("admissions"))
	f.after(time.Minute)
	f.Intercept(nil)
	f.after(time.Minute)
}

// Without the Releases, nothing shows that one of them has left no tag.
func TestAPassingOutageMendsNothing(t *testing.T) {
	f := newQuietFixture(t)
	f.dropNewestTag()
	f.after(time.Minute, "broken: tags")
	f.takeDown("konflux", http.StatusServiceUnavailable, endsWith("/releases"))
	f.after(time.Minute)
	f.Intercept(nil)
	f.after(time.Minute)
}

func TestAnOutageHoldsBackNoBreakForLong(t *testing.T) {
	f := newQuietFixture(t)
	f.takeDown("git", http.StatusServiceUnavailable, always)
	f.block(true)
	f.after(time.Minute, "broken: admission")

	f.takeDown("ci", http.StatusServiceUnavailable, always)
	f.Konflux.Patch("PipelineRun", `status: {conditions: [{type: Succeeded, status: "False"}]}`)
	f.after(time.Hour, "broken: build, outage")
}

func TestAFailedBuildIsRememberedOnceItIsArchived(t *testing.T) {
	f := newQuietFixture(t)
	f.watcher.Doctor.StaleAfter = 10_000 * time.Hour
	f.dropNewestTag()
	f.Konflux.Delete("Release")
	f.Konflux.Patch("PipelineRun", `status: {conditions: [{type: Succeeded, status: "False"}]}`)
	f.after(time.Minute, "broken: build")
	f.Konflux.Delete("PipelineRun")
	f.after(time.Minute)
	tasktest.Contains(t, f.after(24*time.Hour, "still broken: build"), "Konflux archives", "broken since")
}

func TestASecondPlanDoesNotSilenceTheWatcher(t *testing.T) {
	f := newQuietFixture(t)
	second := f.Konflux.List("ReleasePlan")[0].DeepCopy()
	second.SetName("second")
	f.Konflux.Put(second)
	f.bodies = nil
	for _, wait := range []time.Duration{time.Minute, time.Hour, time.Minute} {
		f.now = f.now.Add(wait)
		_, err := f.watcher.Run(t.Context())
		expect.Is(t, err, konflux.ErrWhichPlan)
	}
	tasktest.Equal(t, len(f.bodies), 1)
	tasktest.Contains(t, strings.Join(f.bodies, ""), "broken: outage", "name one of")
	tasktest.Equal(t, f.heartbeats, 1)
}

func TestARejectionDoesNotWaitForASilentGitServer(t *testing.T) {
	f := newFixture(t)
	f.watcher.Network.Timeout, f.watcher.Doctor.Git.Network.Timeout = time.Second, time.Hour
	f.takeDown("git", http.StatusServiceUnavailable, func(r *http.Request) bool {
		body := tasktest.Must(io.ReadAll(r.Body))
		r.Body = io.NopCloser(bytes.NewReader(body))
		if !bytes.Contains(body, []byte("want ")) {
			return false
		}
		select {
		case <-r.Context().Done():
		case <-time.After(20 * time.Second):
			t.Error("the watcher is still waiting")
		}
		return true
	})
	tasktest.Contains(t, f.after(0, "was rejected"), "Failed: release-5.1-e2e-aks", "No pull requests are listed")
}
