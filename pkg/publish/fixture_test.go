package publish_test

import (
	"bytes"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/publish"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

const stamp = ".nightly-2026-10-02-174500"

var noon = time.Date(2026, time.October, 2, 17, 45, 0, 0, time.UTC)

type fixture struct {
	*sandbox.Sandbox
	t      *testing.T
	sample *sandbox.Sample
	job    publish.Job
	log    *bytes.Buffer
}

// newFixture has a Release of the components a, which git describes, and b and c, which have versions.
func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{t: t}
	f.Sandbox, f.sample = tasktest.RealisticSample(t)
	f.CI.Grant("tagger", sandbox.Rule("get", "image.openshift.io", "imagestreams"), sandbox.Rule("create", "image.openshift.io", "imagestreamtags"))
	f.job = publish.Job{
		Release:  &konflux.Release{ObjectMeta: metav1.ObjectMeta{Namespace: "tenant", Name: "release", UID: "first"}},
		Snapshot: "snap", Secret: "ci-secret", Now: func() time.Time { return noon },
		CI: f.CI.Client("tagger", tasktest.Quick), Git: gitsource.Client{Network: tasktest.Quick},
		Registry: tasktest.Must(registry.New(tasktest.Quick, registry.Options{})),
	}
	f.job.Log, f.log = tasktest.Log()
	for i, version := range []string{"", "0.0.2", "v0.0.3"} {
		name := string(rune('a' + i))
		f.job.Components = append(f.job.Components, snapshot.Component{
			Name: name, ReleaseVersion: version, Destination: sandbox.SampleStream.String(),
			ContainerImage: f.Registry.Push("tenant/"+name, sandbox.Image{Labels: map[string]string{"name": name}}),
			Source:         snapshot.Source{Git: snapshot.Git{URL: f.sample.GitURL, Revision: f.sample.Repository.Tip()}},
		})
	}
	return f
}

func (f *fixture) run() error {
	_, err := f.job.Run(f.t.Context())
	return err
}

func (f *fixture) later() { f.job.Now = func() time.Time { return noon.Add(time.Hour) } }

func (f *fixture) described() string { return "0.1.86-148-g" + f.sample.Repository.Tip()[:10] }

func (f *fixture) wantTags(want ...string) {
	f.t.Helper()
	var got []string
	for _, tag := range f.Streams.Get(sandbox.SampleStream).Spec.Tags {
		got = append(got, tag.Name)
	}
	tasktest.Equal(f.t, got, want)
}

func (f *fixture) wantAllTags(stamp string) {
	f.t.Helper()
	f.wantTags("0.0.2-0"+stamp, "0.0.3-0"+stamp, f.described()+stamp)
}

// beforeWrite calls act before the nth real write, counted from 1, which goes on unless act returns a status.
func (f *fixture) beforeWrite(n int32, act func() int) {
	var writes atomic.Int32
	f.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if server == "ci" && r.Method == http.MethodPost && r.URL.RawQuery == "" && writes.Add(1) == n {
			if status := act(); status != 0 {
				w.WriteHeader(status)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

func (f *fixture) down(name string) {
	f.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if server == name {
			w.WriteHeader(http.StatusBadGateway)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

// squat has someone else take a name.
func (f *fixture) squat(name string) int {
	tag := imagestream.Tag{Name: name, Image: "registry.example.com/other@sha256:" + strings.Repeat("0", 64)}
	if err := imagestream.Create(f.t.Context(), f.job.CI, sandbox.SampleStream, tag); err != nil {
		f.t.Error(err)
	}
	return 0
}
