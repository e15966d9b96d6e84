package withdraw_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	imagev1 "github.com/openshift/api/image/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/stream"
	"github.com/nightshift/nightshift/pkg/withdraw"
)

const token = "made-up-person"

// A fixture is a stream with one Accepted nightly, and a job that withdraws it with only the rights that this needs.
type fixture struct {
	*sandbox.Sandbox
	t   *testing.T
	job withdraw.Job
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{Sandbox: tasktest.Sandbox(t), t: t}
	f.Streams.Watch(sandbox.SampleStream, sandbox.SampleConfig)
	f.allowOnPayloads("get,list,patch")
	f.job = withdraw.Job{
		Source: stream.Source{CI: f.CI.Client(token, tasktest.Quick), Imagestream: sandbox.SampleStream},
		Tag:    f.adopt(5, "bad", sandbox.JobsPassed), Reason: "it is bad",
	}
	return f
}

func (f *fixture) allowOnPayloads(verbs string) {
	f.CI.Grant(token, sandbox.Rule("get", "image.openshift.io", "imagestreams"),
		sandbox.Rule(verbs, "release.openshift.io", "releasepayloads"))
}

// add makes a candidate. Those with higher numbers arrived later.
func (f *fixture) add(number int, digest string, annotations map[string]string) string {
	digest = fmt.Sprintf("%x", sha256.Sum256([]byte(digest)))
	tag, is := fmt.Sprint("1.0.", number), f.Streams.Get(sandbox.SampleStream)
	image := &corev1.ObjectReference{Name: f.Registry.Host + "/operator@sha256:" + digest}
	arrived := metav1.NewTime(sandbox.SampleNow.AddDate(0, 0, number))
	arrival := imagev1.TagEvent{Created: arrived, Image: "sha256:" + digest}
	is.Spec.Tags = append(is.Spec.Tags, imagev1.TagReference{Name: tag, From: image, Annotations: annotations})
	is.Status.Tags = append(is.Status.Tags, imagev1.NamedTagEventList{Tag: tag, Items: []imagev1.TagEvent{arrival}})
	f.Streams.Put(is)
	return tag
}

func (f *fixture) adopt(number int, digest string, stage sandbox.VerificationStage) string {
	tag := f.add(number, digest, nil)
	f.Controller.Adopt(tag, time.Now(), stage)
	return tag
}

func (f *fixture) run() withdraw.Outcome {
	f.t.Helper()
	outcome, err := f.job.Run(f.t.Context())
	tasktest.NoError(f.t, err)
	return outcome
}

func (f *fixture) nightly() *stream.Nightly {
	return tasktest.Must(tasktest.Must(f.job.Source.Read(f.t.Context())).Find(f.job.Tag))
}

func (f *fixture) wantRefused(phrases ...string) error {
	f.t.Helper()
	before := f.CI.List("ReleasePayload")
	_, err := f.job.Run(f.t.Context())
	tasktest.ErrorContains(f.t, err, phrases...)
	tasktest.Equal(f.t, f.CI.List("ReleasePayload"), before)
	return err
}

// answerAs makes the server say that the client is this user.
func (f *fixture) answerAs(user string) {
	f.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Path == "/apis/authentication.k8s.io/v1/selfsubjectreviews" {
			fmt.Fprintf(w, `{"status": {"userInfo": {"username": %q}}}`, user)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// onFirstPatch hands the first patch to answer.
func (f *fixture) onFirstPatch(answer func(http.ResponseWriter, *http.Request, http.Handler)) {
	var patches atomic.Int32
	f.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPatch && patches.Add(1) == 1 {
			answer(w, r, next)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func TestAnyAdoptedNightlyStaysRejected(t *testing.T) {
	f := newFixture(t)
	for stage, was := range map[sandbox.VerificationStage]stream.State{
		sandbox.AcceptedWithoutJobs: stream.Verifying, sandbox.JobsRunning: stream.Verifying,
		sandbox.JobsPassed: stream.Accepted, sandbox.JobsFailed: stream.Rejected,
	} {
		f.job.Tag = f.adopt(10+int(stage), "other", stage)
		outcome := f.run()
		tasktest.Equal(t, outcome.Was, was)
		tasktest.Equal(t, outcome.Already, false)
		f.Controller.Adopt(f.job.Tag, time.Now(), sandbox.JobsPassed)
		tasktest.Equal(t, f.nightly().State, stream.Rejected)
		tasktest.Equal(t, f.nightly().Detail, "by hand: "+outcome.Record)
	}
}

func TestTheFirstRecordStays(t *testing.T) {
	f := newFixture(t)
	f.job.DryRun = true
	f.run()
	tasktest.Equal(t, f.nightly().State, stream.Accepted)

	f.job.DryRun = false
	f.answerAs("ana")
	first := f.run()
	tasktest.Contains(t, f.nightly().Detail, "withdrawn by ana at 20", "Z: it is bad")
	before := f.CI.List("ReleasePayload")
	f.answerAs("ben")
	second := f.run()
	tasktest.Equal(t, second.Already, true)
	tasktest.Equal(t, second.Record, first.Record)
	tasktest.Equal(t, f.CI.List("ReleasePayload"), before)
}

func TestItReplacesAnAcceptanceByHand(t *testing.T) {
	f := newFixture(t)
	f.CI.Patch("ReleasePayload", `spec: {payloadOverride: {override: Accepted, reason: a flake}}`)
	f.run()
	tasktest.Equal(t, f.nightly().State, stream.Rejected)
}

func TestOtherWriters(t *testing.T) {
	for name, test := range map[string]struct {
		patch, record string
		already       bool
	}{
		"the controller": {`metadata: {labels: {a: b}}`, "it is bad", false},
		"another person": {`spec: {payloadOverride: {override: Rejected, reason: theirs}}`, "theirs", true},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.onFirstPatch(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				f.CI.Patch("ReleasePayload", test.patch)
				next.ServeHTTP(w, r)
			})
			tasktest.Equal(t, f.run().Already, test.already)
			tasktest.Contains(t, f.nightly().Detail, test.record)
		})
	}
}

func TestALostReply(t *testing.T) {
	f := newFixture(t)
	f.onFirstPatch(sandbox.ResetAfter.Inflict)
	tasktest.Equal(t, f.run().Already, false)
	tasktest.Equal(t, f.nightly().State, stream.Rejected)
}

func TestItTellsWhatItLeaves(t *testing.T) {
	f := newFixture(t)
	f.adopt(1, "oldest", sandbox.JobsPassed)
	twin, good := f.adopt(2, "bad", sandbox.JobsPassed), f.adopt(3, "good", sandbox.JobsPassed)
	f.adopt(6, "bad", sandbox.JobsFailed)
	newer := f.add(7, "newer", nil)
	f.onFirstPatch(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		mark := map[string]string{"release.openshift.io/konflux-release-prod": "promoted-just-now"}
		admin := f.CI.Client(sandbox.AdminToken, tasktest.Quick)
		if err := imagestream.Annotate(r.Context(), admin, sandbox.SampleStream, f.job.Tag, mark); err != nil {
			t.Error(err)
		}
		next.ServeHTTP(w, r)
	})
	outcome := f.run()
	tasktest.Equal(t, outcome.Promotions, []string{"promoted-just-now"})
	tasktest.Equal(t, outcome.Latest, good)
	tasktest.Equal(t, outcome.SameImage, []string{twin})
	tasktest.Equal(t, outcome.Newer, []string{newer})

	// The controller deletes the withdrawn tag sooner than its twin.
	f.job.Tag = twin
	tasktest.Equal(t, f.nightly().Withdrawn(), true)
}

func TestItTellsOfAPromotionUnderAnotherTag(t *testing.T) {
	f := newFixture(t)
	for number := range 2 {
		twin := f.add(number, "bad", map[string]string{"release.openshift.io/konflux-release-prod": "promoted"})
		f.Controller.Adopt(twin, time.Now(), sandbox.JobsPassed)
	}
	tasktest.Equal(t, f.run().Promotions, []string{"promoted"})
}

func TestAFullStream(t *testing.T) {
	f := newFixture(t)
	f.add(1, "old", map[string]string{"padding": strings.Repeat("x", 1536<<10)})
	f.run()
	tasktest.Equal(t, f.nightly().State, stream.Rejected)
}

func TestRefusals(t *testing.T) {
	f := newFixture(t)
	accepted := f.job.Tag
	for tag, phrase := range map[string]string{"latest": "name the tag", "1.0.99": "has no tag", "": "Tag"} {
		f.job.Tag = tag
		tasktest.Equal(t, errors.Is(f.wantRefused(phrase), withdraw.ErrNoVerdict), false)
	}
	for tag, phrase := range map[string]string{
		f.add(1, "a", nil): "not adopted yet",
		f.add(2, "b", map[string]string{"release.openshift.io/skipped": accepted}): "will get none",
		f.add(3, "c", map[string]string{"release.openshift.io/source": "a/b"}):     "the controller ignores it",
		f.add(4, "d", sandbox.Adoption(sandbox.SampleStream, time.Now())):          "has no ReleasePayload",
	} {
		f.job.Tag = tag
		expect.Is(t, f.wantRefused(phrase), withdraw.ErrNoVerdict)
	}
	f.job.Tag = accepted
	f.answerAs("")
	_ = f.wantRefused("names nobody")
	f.Intercept(nil)
	f.allowOnPayloads("get,list")
	expect.Reason(t, f.wantRefused("get and patch on releasepayloads"), reason.Forbidden)

	f.CI.Patch("ReleasePayload", `spec: {payloadCoordinates: {imagestreamName: other}}`)
	for _, verbs := range []string{"get,list,patch", "get,patch"} {
		f.allowOnPayloads(verbs)
		_ = f.wantRefused("belongs to imagestream other")
	}
	f.job.Source.Component = "cli"
	expect.Is(t, f.wantRefused("cli"), stream.ErrOtherComponent)
	f.job.Reason = " "
	_ = f.wantRefused("Reason")
}
