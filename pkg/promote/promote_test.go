package promote_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/promote"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/stream"
)

func TestOnceEvenAfterTheReleaseExpires(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	n := f.add(build{})
	f.job.DryRun = true
	planned := f.run()
	tasktest.Equal(t, planned.Created, false)
	tasktest.Equal(t, f.releases(), 0)
	tasktest.Equal(t, f.markOf(n), "")

	f.job.DryRun = false
	f.wantPromoted(n)
	release := tasktest.Must(konflux.Releases.Get(t.Context(), f.job.Konflux, planned.Release))
	tasktest.Equal(t, []string{release.Spec.Snapshot, release.Spec.ReleasePlan}, []string{n.snapshot, "accepted"})
	tasktest.Equal(t, release.Annotations, map[string]string{
		"release.openshift.io/releaseTag": n.tag, "release.openshift.io/source": sandbox.SampleStream.String(),
	})

	f.Konflux.Delete("Release")
	tasktest.Equal(t, f.run(), planned)
	tasktest.Equal(t, f.releases(), 0)
}

func TestAnUntestedNightlyIsNeverPromoted(t *testing.T) {
	t.Parallel()
	for _, askController := range []bool{false, true} {
		t.Run(fmt.Sprint("asking the controller: ", askController), func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			if askController {
				f.job.Source.Controller = f.Controller.URL
			}
			tasktest.Equal(t, f.run(), promote.Outcome{})
			n := f.add(build{})
			for _, stage := range []sandbox.VerificationStage{
				sandbox.AcceptedWithoutJobs, sandbox.AcceptedWithPendingJobs, sandbox.JobsRunning, sandbox.JobsFailed,
			} {
				f.Controller.Adopt(n.tag, time.Now(), stage)
				f.annotate(n, "release.openshift.io/phase", "Accepted")
				tasktest.Equal(t, f.run(), promote.Outcome{})
			}

			f.Controller.Adopt(n.tag, time.Now(), sandbox.JobsPassed)
			f.annotate(n, "release.openshift.io/name", "another-stream")
			tasktest.Equal(t, f.run(), promote.Outcome{})

			f.Controller.Adopt(n.tag, time.Now(), sandbox.JobsPassed)
			f.CI.Patch("ReleasePayload", `spec: {payloadCoordinates: {imagestreamName: another-stream}}`)
			tasktest.Equal(t, f.run(), promote.Outcome{})
			tasktest.Equal(t, f.releases(), 0)

			f.Controller.Adopt(n.tag, time.Now(), sandbox.JobsPassed)
			f.wantPromoted(n)
		})
	}
}

func TestTheComponentChooses(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	operator := f.add(build{hoursAgo: 2})
	cli := f.add(build{hoursAgo: 1, commit: 1, component: "cli"})
	expect.Is(t, f.wantRefused(), stream.ErrWhichComponent)

	f.job.Source.Component = "cli"
	f.wantPromoted(cli)
	// The newer nightly of another component does not make this one too old.
	f.job.Source.Component = "operator"
	f.wantPromoted(operator)
}

func TestThePublishKey(t *testing.T) {
	t.Parallel()
	longest := strings.Repeat("k", 47)
	for want, arrange := range map[string]func(*fixture){
		"accepted": func(f *fixture) { f.controllerPromotes("theirs", "another-tenant", "accepted") },
		"theirs":   func(f *fixture) { f.controllerPromotes("theirs", "tenant", "accepted") },
		longest:    func(f *fixture) { f.job.Key = longest },
		"agreed": func(f *fixture) {
			f.job.Key = "agreed"
			f.controllerPromotes("agreed", "tenant", "accepted")
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.job.Key = ""
			f.annotate(f.add(build{}), "release.openshift.io/konflux-release-"+want, "earlier")
			arrange(f)
			tasktest.Equal(t, f.run().Release.Name, "earlier")
			tasktest.Equal(t, f.releases(), 0)
		})
	}
}

func TestWhatTheControllerPromotesIsLeftToIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	n := f.add(build{})
	f.controllerPromotes("theirs", "tenant", "accepted")
	tasktest.Equal(t, f.run(), promote.Outcome{Tag: n.tag})
	tasktest.Equal(t, f.releases(), 0)

	is := f.Streams.Get(sandbox.SampleStream)
	const config = "release.openshift.io/config"
	is.Annotations[config] = strings.Replace(is.Annotations[config], `{"konflux`, `{"disabled": true, "konflux`, 1)
	f.Streams.Put(is)
	f.wantPromoted(n)
}

func TestAReleaseByHandCountsUnlessItFailed(t *testing.T) {
	t.Parallel()
	for status, counts := range map[string]bool{running: true, succeeded: true, failed: false} {
		f := newFixture(t)
		n := f.add(build{})
		f.addRelease("of-another-snapshot", "other", succeeded)
		f.addRelease("by-hand", n.snapshot, status)
		if !counts {
			f.wantPromoted(n)
			continue
		}
		tasktest.Equal(t, f.run(), promote.Outcome{Tag: n.tag, Release: kube.Ref{Namespace: "tenant", Name: "by-hand"}})
		tasktest.Equal(t, f.releases(), 2)
		tasktest.Equal(t, f.markOf(n), "by-hand")
	}
}

func TestAFailedPromotionIsNotMadeAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	n := f.add(build{})
	f.addPromotion(sandbox.SampleStream, n.tag, n.snapshot, failed)
	f.job.DryRun = true
	tasktest.Equal(t, f.run().Release.Name, "promotion-of-"+n.tag)
	tasktest.Equal(t, f.markOf(n), "")

	f.job.DryRun = false
	tasktest.Equal(t, f.run().Created, false)
	tasktest.Equal(t, f.releases(), 1)
	tasktest.Equal(t, f.markOf(n), "promotion-of-"+n.tag)
}

func TestAnotherPromoterCreatesTheReleaseFirst(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	n := f.add(build{})
	f.job.DryRun = true
	planned := f.run()
	f.job.DryRun = false
	f.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPost {
			f.addRelease(planned.Release.Name, n.snapshot, running)
		}
		next.ServeHTTP(w, r)
	})
	tasktest.Equal(t, f.run(), planned)
	tasktest.Equal(t, f.markOf(n), planned.Release.Name)
}

func TestOnlyThePlansReleasesAreListed(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	n := f.add(build{})
	f.addRelease("of-another-plan", n.snapshot, succeeded)
	f.Konflux.Patch("Release", `spec: {releasePlan: nightly}`)
	// The one that counts is not on the first page.
	f.addRelease("a", "other", succeeded)
	f.addRelease("b", n.snapshot, succeeded)
	f.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		isList := r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/releases")
		if isList && (r.FormValue("limit") == "" || r.FormValue("labelSelector") == "") {
			t.Errorf("%s asks for every Release at once", r.URL)
		}
		next.ServeHTTP(w, r)
	})
	tasktest.Equal(t, f.run().Release.Name, "b")
}

func TestAPlanThatAutoReleasesIsRefused(t *testing.T) {
	t.Parallel()
	for _, patch := range []string{
		`metadata: {labels: null}`,
		`metadata: {annotations: {release.appstudio.openshift.io/auto-release: shouldRelease()}}`,
	} {
		f := newFixture(t)
		f.add(build{})
		f.Konflux.Patch("ReleasePlan", patch)
		expect.Is(t, f.wantRefused("tenant/accepted"), promote.ErrAutoReleases)
	}
}

func TestASnapshotWithAnotherImageIsRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	n := f.add(build{})
	f.Konflux.Patch("Snapshot", fmt.Sprintf(
		`spec: {components: [{name: operator, containerImage: "%s0"}, {name: other, containerImage: %[1]q}]}`, n.image))
	expect.Is(t, f.wantRefused(n.tag), promote.ErrNotTested)
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	patch := func(kind, patch string) func(*fixture, added) {
		return func(f *fixture, _ added) { f.Konflux.Patch(kind, patch) }
	}
	refuse := func(method, part string) func(*fixture, added) {
		return func(f *fixture, _ added) { f.refuse(method, part) }
	}
	key := func(key string) func(*fixture, added) { return func(f *fixture, _ added) { f.job.Key = key } }
	for _, test := range []struct {
		complaint string
		arrange   func(*fixture, added)
	}{
		{"is not for the application of Snapshot", patch("ReleasePlan", `spec: {application: another}`)},
		{"which Snapshot", func(f *fixture, n added) { f.annotate(n, "release.openshift.io/konflux-snapshot", "") }},
		{"is unknown", func(f *fixture, _ added) { f.CI.Delete("ReleasePayload") }},
		{"does not exist", func(f *fixture, _ added) { f.job.Source.Imagestream.Name = "mistyped" }},
		{"for another plan, other", func(f *fixture, _ added) { f.controllerPromotes("prod", "tenant", "other") }},
		{"is not a DNS label", key("Prod")},
		{"at most 47 characters", key(strings.Repeat("k", 48))},
		{"reading ReleasePlan", refuse(http.MethodGet, "/releaseplans")},
		{"reading imagestream", refuse(http.MethodGet, "/imagestreams")},
		{"listing the Releases", refuse(http.MethodGet, "/releases")},
		{"reading Snapshot", refuse(http.MethodGet, "/snapshots")},
		{"creating Release", refuse(http.MethodPost, "/releases")},
		{"cannot patch", func(f *fixture, _ added) {
			f.CI.Grant("reader", sandbox.Rule("get,list", "*", "*"))
			f.job.Source.CI = f.CI.Client("reader", network.Policy{})
		}},
		{"promote.Job lacks required fields: Konflux, Plan, Source.CI, Source.Imagestream", func(f *fixture, _ added) {
			f.job = promote.Job{}
		}},
		{"required fields: Plan, Source.Imagestream", func(f *fixture, _ added) {
			f.job.Plan.Name, f.job.Source.Imagestream.Name = "", ""
		}},
		{"required fields: Plan, Source.Imagestream", func(f *fixture, _ added) {
			f.job.Plan.Namespace, f.job.Source.Imagestream.Namespace = "", ""
		}},
	} {
		t.Run(test.complaint, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			test.arrange(f, f.add(build{}))
			_ = f.wantRefused(test.complaint)
		})
	}
}

func TestStoppedAtAnyRequest(t *testing.T) {
	t.Parallel()
	for stopAt := int32(1); ; stopAt++ {
		f := newFixture(t)
		n := f.add(build{})
		ctx, stop := context.WithCancel(t.Context())
		var requests atomic.Int32
		f.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
			if requests.Add(1) != stopAt {
				next.ServeHTTP(w, r)
				return
			}
			// The server does what was asked, but the job never hears of it.
			next.ServeHTTP(httptest.NewRecorder(), r)
			stop()
			<-r.Context().Done()
		})
		_, err := f.job.Run(ctx)
		stopped := ctx.Err() != nil
		stop()
		if !stopped {
			tasktest.NoError(t, err)
			return
		}
		expect.Is(t, err, network.ErrUnavailable)
		outcome := f.run()
		tasktest.Equal(t, f.releases(), 1)
		tasktest.Equal(t, f.markOf(n), outcome.Release.Name)
	}
}
