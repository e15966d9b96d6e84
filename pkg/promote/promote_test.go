package promote_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/promote"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/stream"
)

const guard = "release.openshift.io/konflux-release-"

type fixture struct {
	*sandbox.Sandbox
	promote.Job
	// nightlies[4] is the newest Accepted one.
	nightlies []stream.Nightly
}

func setUp(s *sandbox.Sandbox) *fixture {
	f := &fixture{Sandbox: s, Job: promote.Job{
		Konflux: s.Konflux.Client(sandbox.AdminToken, tasktest.Quick), Plan: kube.Ref{Namespace: sandbox.SampleNamespace, Name: "hypershift-nightly"},
		Source: stream.Source{CI: s.CI.Client(sandbox.AdminToken, tasktest.Quick), Imagestream: sandbox.SampleStream}, Key: "prod",
	}}
	s.Konflux.Delete("Release")
	s.Konflux.Patch("ReleasePlan", `metadata: {labels: {release.appstudio.openshift.io/auto-release: "false"}}`)
	f.nightlies = tasktest.Must(f.Source.Read(context.Background())).Nightlies
	return f
}

func newFixture(t *testing.T) *fixture {
	s, _ := tasktest.RealisticHistory(t)
	return setUp(s)
}

func (f *fixture) annotate(i int, key, value string) {
	if err := imagestream.Annotate(context.Background(), f.Source.CI, sandbox.SampleStream, f.nightlies[i].Tag, map[string]string{key: value}); err != nil {
		panic(err)
	}
}

func (f *fixture) releases() []*unstructured.Unstructured { return f.Sandbox.Konflux.List("Release") }

func (f *fixture) guardOfAccepted() string {
	return tasktest.Must(f.Source.Read(context.Background())).Nightlies[4].Annotations[guard+"prod"]
}

func (f *fixture) releaseByHand(snapshot string) {
	f.Sandbox.Konflux.PutYAML(fmt.Sprintf(`{apiVersion: appstudio.redhat.com/v1alpha1, kind: Release, metadata: {namespace: %s, name: by-hand},
 spec: {snapshot: %s, releasePlan: %s}}`, f.Plan.Namespace, snapshot, f.Plan.Name))
}

func (f *fixture) configure(key string) {
	is := f.Streams.Get(sandbox.SampleStream)
	is.Annotations["release.openshift.io/config"] = fmt.Sprintf(`{"publish": {%q: {"konfluxRelease": {"namespace": %q, "releasePlan": %q}}}}`, key, f.Plan.Namespace, f.Plan.Name)
	f.Streams.Put(is)
}

func Example() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	s := sandbox.Start(dir)
	defer s.Close()
	_, _ = s.AddHistory()
	job := setUp(s).Job

	first, _ := job.Run(context.Background())
	second, _ := job.Run(context.Background())
	fmt.Println(first.Tag[:10], first.Created, second.Created, first.Release == second.Release)
	// Output: 0.1.86-118 true false true
}

func TestOnceEvenAfterTheReleaseExpires(t *testing.T) {
	f := newFixture(t)
	f.DryRun = true
	planned := tasktest.Must(f.Run(t.Context()))
	tasktest.Equal(t, fmt.Sprint(len(f.releases()), f.guardOfAccepted()), "0")

	f.DryRun = false
	tasktest.Equal(t, tasktest.Must(f.Run(t.Context())).Release, planned.Release)
	tasktest.Equal(t, f.guardOfAccepted(), planned.Release.Name)
	release := tasktest.Must(konflux.Releases.Get(t.Context(), f.Job.Konflux, planned.Release))
	tasktest.Equal(t, []string{release.Spec.Snapshot, release.Annotations["release.openshift.io/releaseTag"]}, []string{"hypershift-operator-118", f.nightlies[4].Tag})

	f.Sandbox.Konflux.Delete("Release")
	tasktest.Must(f.Run(t.Context()))
	tasktest.Equal(t, len(f.releases()), 0)
}

func TestTakesTheControllersKey(t *testing.T) {
	f := newFixture(t)
	f.Key = ""
	f.configure("theirs")
	f.annotate(4, guard+"theirs", "made-by-the-controller")
	tasktest.Equal(t, tasktest.Must(f.Run(t.Context())).Release.Name, "made-by-the-controller")
	tasktest.Equal(t, len(f.releases()), 0)
}

func TestReleaseByHandCounts(t *testing.T) {
	f := newFixture(t)
	f.releaseByHand(nightly.OriginOf(f.nightlies[3].Annotations).Snapshot)
	_, err := f.Run(t.Context())
	tasktest.ErrorContains(t, err, "is older than "+f.nightlies[3].Tag)

	f.releaseByHand("hypershift-operator-118")
	tasktest.Equal(t, tasktest.Must(f.Run(t.Context())).Release.Name, "by-hand")
	tasktest.Equal(t, fmt.Sprint(len(f.releases()), f.guardOfAccepted()), "1by-hand")
}

func TestNothingAccepted(t *testing.T) {
	f := newFixture(t)
	f.Sandbox.CI.Patch("ReleasePayload", `status: {conditions: [{type: PayloadRejected, status: "True"}]}`)
	f.annotate(4, "release.openshift.io/phase", "Accepted")
	tasktest.Equal(t, tasktest.Must(f.Run(t.Context())), promote.Outcome{})
}

func TestRefusals(t *testing.T) {
	for name, arrange := range map[string]func(*fixture){
		"auto-releases": func(f *fixture) { f.Sandbox.Konflux.Patch("ReleasePlan", `metadata: {labels: null}`) },
		"auto-releases|by CEL": func(f *fixture) {
			f.Sandbox.Konflux.Patch("ReleasePlan", `metadata: {annotations: {release.appstudio.openshift.io/auto-release: shouldRelease()}}`)
		},
		"does not hold the image": func(f *fixture) {
			f.Sandbox.Konflux.Patch("Snapshot", fmt.Sprintf(`spec: {components: [{name: %s, containerImage: %q}, {name: other, containerImage: %q}]}`,
				sandbox.SampleComponent, f.nightlies[0].Image, f.nightlies[4].Image))
		},
		"which Snapshot":        func(f *fixture) { f.annotate(4, "release.openshift.io/konflux-snapshot", "") },
		"is older than|by time": func(f *fixture) { f.annotate(3, guard+"prod", "since-rejected") },
		"is older than|by commit": func(f *fixture) {
			f.annotate(6, guard+"prod", "earlier")
			f.annotate(6, "nightshift.hypershift.openshift.io/revision", f.nightlies[0].Commit)
		},
		"is unknown":         func(f *fixture) { f.Sandbox.CI.Delete("ReleasePayload") },
		"both would release": func(f *fixture) { f.configure("theirs") },
		"does not exist":     func(f *fixture) { f.Source.Imagestream.Name = "mistyped" },
		"cannot patch": func(f *fixture) {
			f.Sandbox.CI.Grant("reader", sandbox.Rule("get,list", "*", "*"))
			f.Source.CI = f.Sandbox.CI.Client("reader", tasktest.Quick)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			arrange(f)
			_, err := f.Run(t.Context())
			tasktest.ErrorContains(t, err, strings.Split(name, "|")[0])
			tasktest.Equal(t, len(f.releases()), 0)
		})
	}
}

func TestStoppedAtAnyRequest(t *testing.T) {
	for stopAt, stopped := int32(1), true; stopped; stopAt++ {
		f := newFixture(t)
		f.annotate(6, guard+"prod", "earlier")
		ctx, stop := context.WithCancel(t.Context())
		var requests atomic.Int32
		f.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
			if requests.Add(1) != stopAt {
				next.ServeHTTP(w, r)
				return
			}
			next.ServeHTTP(httptest.NewRecorder(), r)
			stop()
			<-r.Context().Done()
		})
		_, _ = f.Run(ctx)
		stopped = ctx.Err() != nil
		stop()
		f.Intercept(nil)
		outcome := tasktest.Must(f.Run(t.Context()))
		tasktest.Equal(t, len(f.releases()), 1)
		tasktest.Equal(t, f.guardOfAccepted(), outcome.Release.Name)
	}
}
