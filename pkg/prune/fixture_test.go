package prune_test

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	imagev1 "github.com/openshift/api/image/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/prune"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/stream"
)

const (
	prefix = "release.openshift.io/"
	images = "image.openshift.io"
	day    = 24 * time.Hour
	token  = "made-up-pruner"
)

// A fixture is an empty stream, and a job that has only the pruner's rights.
type fixture struct {
	*sandbox.Sandbox
	t     *testing.T
	job   prune.Job
	log   *bytes.Buffer
	image string
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{Sandbox: tasktest.Sandbox(t), t: t}
	f.image = f.Registry.Push("operator", sandbox.Image{})
	f.Streams.Watch(sandbox.SampleStream, sandbox.SampleConfig)
	f.CI.Grant(token,
		sandbox.Rule("get", images, "imagestreams,imagetags"), sandbox.Rule("delete", images, "imagestreamtags"))
	f.job = prune.Job{
		Source:    stream.Source{CI: f.CI.Client(token, tasktest.Quick), Imagestream: sandbox.SampleStream},
		OlderThan: prune.DefaultAge,
	}
	f.job.Log, f.log = tasktest.Log()
	return f
}

// An entry is a tag in the stream's spec and status.
type entry struct {
	spec   imagev1.TagReference
	status imagev1.NamedTagEventList
}

func nameAt(age time.Duration) string {
	return tasktest.Must(nightly.New("1.0.0", time.Now().Add(-age))).String()
}

func ago(age time.Duration) metav1.Time { return metav1.NewTime(time.Now().Add(-age)) }

func (f *fixture) importing(age time.Duration) entry {
	from := &corev1.ObjectReference{Kind: "DockerImage", Name: f.image}
	return entry{spec: imagev1.TagReference{Name: nameAt(age), From: from, Annotations: map[string]string{}}}
}

func (f *fixture) candidate(age time.Duration) entry {
	e := f.importing(age)
	_, digest, _ := strings.Cut(f.image, "@")
	e.status.Items = []imagev1.TagEvent{{Created: ago(age), Image: digest}}
	return e
}

func (f *fixture) skipped(age time.Duration) entry {
	return f.candidate(age).with(prefix+"skipped", "another")
}

func (f *fixture) failed(age time.Duration) entry {
	e := f.importing(age)
	e.status.Conditions = []imagev1.TagEventCondition{
		{Type: imagev1.ImportSuccess, Status: corev1.ConditionFalse, LastTransitionTime: ago(age)},
	}
	return e
}

func (e entry) with(key, value string) entry {
	e.spec.Annotations[key] = value
	return e
}

func (e entry) named(name string) entry {
	e.spec.Name = name
	return e
}

// put adds tags, in place of any of the same names, and returns the names.
func (f *fixture) put(entries ...entry) (names []string) {
	is := f.Streams.Get(sandbox.SampleStream)
	for _, e := range entries {
		name := e.spec.Name
		e.status.Tag = name
		is.Spec.Tags = slices.DeleteFunc(is.Spec.Tags, func(t imagev1.TagReference) bool { return t.Name == name })
		is.Status.Tags = slices.DeleteFunc(is.Status.Tags, func(t imagev1.NamedTagEventList) bool { return t.Tag == name })
		is.Spec.Tags = append(is.Spec.Tags, e.spec)
		is.Status.Tags = append(is.Status.Tags, e.status)
		names = append(names, name)
	}
	f.Streams.Put(is)
	return names
}

func (f *fixture) create(name, image string) error {
	admin := f.CI.Client(sandbox.AdminToken, tasktest.Quick)
	return imagestream.Create(f.t.Context(), admin, sandbox.SampleStream, imagestream.Tag{Name: name, Image: image})
}

func (f *fixture) read() *imagestream.Stream {
	return tasktest.Must(imagestream.Get(f.t.Context(), f.job.Source.CI, sandbox.SampleStream))
}

func (f *fixture) count() int { return len(f.Streams.Get(sandbox.SampleStream).Spec.Tags) }

// wantDeleted runs the job, which must delete these tags in this order, and no other.
func (f *fixture) wantDeleted(names ...string) prune.Outcome {
	f.t.Helper()
	before := f.count()
	outcome, err := f.job.Run(f.t.Context())
	tasktest.NoError(f.t, err)
	tasktest.Equal(f.t, outcome.Deleted, append([]string{}, names...))
	tasktest.Equal(f.t, f.count(), before-len(names))
	tasktest.Equal(f.t, outcome.Remaining, f.count())
	for _, name := range names {
		tasktest.Equal(f.t, f.read().Find(name), nil)
	}
	return outcome
}

// wantRefused runs the job, which must fail and delete nothing.
func (f *fixture) wantRefused(phrases ...string) error {
	f.t.Helper()
	before := f.count()
	_, err := f.job.Run(f.t.Context())
	tasktest.ErrorContains(f.t, err, phrases...)
	tasktest.Equal(f.t, f.count(), before)
	return err
}

// onDelete hands each delete to answer.
func (f *fixture) onDelete(answer func(http.ResponseWriter, *http.Request, http.Handler)) {
	f.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodDelete {
			answer(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}
