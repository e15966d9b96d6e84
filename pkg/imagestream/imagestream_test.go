package imagestream_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	imagev1 "github.com/openshift/api/image/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

var ref = kube.Ref{Namespace: "team", Name: "nightly"}

type fixture struct {
	*sandbox.Sandbox
	t       *testing.T
	cluster *kube.Client
	image   string
}

// newFixture has an empty stream, and an image to tag.
func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{t: t, Sandbox: tasktest.Sandbox(t)}
	f.cluster = f.CI.Client(sandbox.AdminToken, tasktest.Quick)
	f.image = f.Registry.Push("operator", sandbox.Image{})
	f.Streams.Watch(ref, "{}")
	return f
}

func (f *fixture) create(name string) error {
	return imagestream.Create(f.t.Context(), f.cluster, ref, imagestream.Tag{Name: name, Image: f.image})
}

func (f *fixture) get() *imagestream.Stream {
	return tasktest.Must(imagestream.Get(f.t.Context(), f.cluster, ref))
}

// leaveRoom pads the stream until only so many bytes are left of etcd's limit.
func (f *fixture) leaveRoom(room int) {
	stream := f.Streams.Get(ref)
	delete(stream.Annotations, "padding")
	stream.Annotations["padding"] = strings.Repeat("x", 1536<<10-stream.Size()-room)
	f.Streams.Put(stream)
}

// refuse answers the first n requests with a Status of the API.
func (f *fixture) refuse(n int32, code int, reason, message string) {
	var requests atomic.Int32
	f.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if requests.Add(1) > n {
			next.ServeHTTP(w, r)
			return
		}
		w.WriteHeader(code)
		fmt.Fprintf(w, `{"kind": "Status", "code": %d, "reason": %q, "message": %q}`, code, reason, message)
	})
}

func TestParseRef(t *testing.T) {
	t.Parallel()
	tasktest.Equal(t, tasktest.Must(imagestream.ParseRef("a-1/b_c.d")), kube.Ref{Namespace: "a-1", Name: "b_c.d"})
	for _, text := range []string{"", "nightly", "a/b:tag", "a/B", "a/b/c", "a/..", "a/" + strings.Repeat("b", 254)} {
		_, err := imagestream.ParseRef(text)
		tasktest.ErrorContains(t, err, "is not an imagestream")
	}
}

func TestStoresWhatOcWould(t *testing.T) {
	oc := tasktest.Witness(t, "oc")
	f := newFixture(t)
	env := []string{"KUBECONFIG=" + f.WriteFile("kubeconfig", f.CI.Kubeconfig(sandbox.AdminToken))}
	for _, reference := range []bool{false, true} {
		theirs := kube.Ref{Namespace: "oc", Name: fmt.Sprint(reference)}
		ours := kube.Ref{Namespace: "ours", Name: fmt.Sprint(reference)}
		tasktest.Command(t, env, oc, "tag", "--source=docker", "--reference-policy=source", "--import-mode=PreserveOriginal",
			fmt.Sprint("--reference=", reference), f.image, theirs.String()+":t1")
		tag := imagestream.Tag{Name: "t1", Image: f.image, Reference: reference}
		tasktest.NoError(t, imagestream.Create(t.Context(), f.cluster, ours, tag))
		tasktest.Equal(t, f.Streams.Get(ours).Spec, f.Streams.Get(theirs).Spec)
	}
}

func TestOnlyTheStatusOfThePresentImageCounts(t *testing.T) {
	f := newFixture(t)
	const image, digest = "registry.example.com/operator@sha256:new", "sha256:new"
	event := func(generation int64, image, digest string) []imagev1.TagEvent {
		return []imagev1.TagEvent{{Created: metav1.Now(), Generation: generation, DockerImageReference: image, Image: digest}}
	}
	failure := func(generation int64) []imagev1.TagEventCondition {
		return []imagev1.TagEventCondition{
			{Type: imagev1.ImportSuccess, Status: corev1.ConditionFalse, Generation: generation, Reason: "NotFound"},
		}
	}
	type status = imagev1.NamedTagEventList
	for name, c := range map[string]struct {
		reference bool
		status    status
		arrived   bool
		failure   string
	}{
		"no status":        {},
		"imported":         {status: status{Items: event(2, image, digest)}, arrived: true},
		"an older import":  {status: status{Items: event(1, image, digest)}},
		"an older failure": {status: status{Conditions: failure(1)}},
		"failed":           {status: status{Conditions: failure(2)}, failure: "the import failed: NotFound"},
		"another digest": {
			status: status{Items: event(2, image, "sha256:child")}, failure: "the import gave sha256:child instead of " + digest,
		},
		"a reference":        {reference: true, status: status{Items: event(0, image, "")}, arrived: true},
		"an older reference": {reference: true, status: status{Items: event(2, "registry.example.com/old:1", "")}},
	} {
		t.Run(name, func(t *testing.T) {
			stream := f.Streams.Get(ref)
			stream.Spec.Tags = []imagev1.TagReference{
				{Name: "t", From: &corev1.ObjectReference{Name: image}, Generation: new(int64(2)), Reference: c.reference},
			}
			c.status.Tag = "t"
			stream.Status.Tags = []status{c.status}
			f.Streams.Put(stream)
			tag := f.get().Find("t")
			tasktest.Equal(t, !tag.Arrived.IsZero(), c.arrived)
			tasktest.Equal(t, tag.Failure, c.failure)
		})
	}
}

func TestFullStream(t *testing.T) {
	f := newFixture(t)
	wantFull := func(err error) {
		t.Helper()
		if !errors.Is(err, imagestream.ErrFull) || errors.Is(err, network.ErrUnavailable) {
			t.Errorf("got %v, want a full stream and no outage", err)
		}
	}
	tasktest.NoError(t, f.create("first"))
	tasktest.Equal(t, f.get().Full(), false)

	f.leaveRoom(50)
	tasktest.Equal(t, f.get().Full(), true)
	wantFull(f.create("second"))
	wantFull(imagestream.Annotate(t.Context(), f.cluster, ref, "first", map[string]string{"a": strings.Repeat("b", 99)}))
	tasktest.Equal(t, len(f.get().Tags), 1)
	tasktest.Equal(t, f.get().Tags[0].Annotations, nil)
	tasktest.Must(imagestream.Probe(t.Context(), f.cluster, ref)) // A dry run passes.

	f.refuse(1, http.StatusUnprocessableEntity, "Invalid", "usage of openshift.io/image-tags exceeds the maximum limit")
	wantFull(f.create("second"))
	f.refuse(1, http.StatusRequestEntityTooLarge, "RequestEntityTooLarge", "limit is 3145728")
	wantFull(f.create("second"))
	f.refuse(1, http.StatusUnprocessableEntity, "Invalid", "the name is too long")
	tasktest.Equal(t, errors.Is(f.create("second"), imagestream.ErrFull), false)
}

func TestStreamWithNoRoomForItsImports(t *testing.T) {
	f := newFixture(t)
	for i := range 50 {
		tasktest.NoError(t, f.create(fmt.Sprint("tag-", i)))
	}
	f.leaveRoom(6 << 10)
	stream := f.get()
	tasktest.Equal(t, stream.Tags[0].Arrived.IsZero(), true)
	tasktest.Equal(t, stream.Tags[0].Failure, "")
	tasktest.Equal(t, stream.Full(), true)

	f.leaveRoom(20 << 10)
	stream = f.get()
	tasktest.Equal(t, stream.Tags[0].Arrived.IsZero(), false)
	tasktest.Equal(t, stream.Full(), false)
}

func TestIndexEntryWithNoPlatformHoldsUpLaterTags(t *testing.T) {
	f := newFixture(t)
	index := f.Registry.Push("index", sandbox.Image{Platforms: []string{"linux/amd64", ""}})
	tasktest.NoError(t, imagestream.Create(t.Context(), f.cluster, ref, imagestream.Tag{Name: "index", Image: index}))
	tasktest.NoError(t, f.create("later"))
	tasktest.Equal(t, f.get().Tags, []imagestream.Tag{{Name: "index", Image: index}, {Name: "later", Image: f.image}})

	stream := f.Streams.Get(ref)
	stream.Spec.Tags = stream.Spec.Tags[1:]
	f.Streams.Put(stream)
	tasktest.Equal(t, f.get().Find("later").Arrived.IsZero(), false)
}

func TestAnnotate(t *testing.T) {
	f := newFixture(t)
	tag := imagestream.Tag{Name: "t", Image: f.image, Annotations: map[string]string{"old": "1"}}
	tasktest.NoError(t, imagestream.Create(t.Context(), f.cluster, ref, tag))
	added := map[string]string{"new": "2"}

	f.refuse(10, http.StatusConflict, "Conflict", "the object has been modified")
	expect.Reason(t, imagestream.Annotate(t.Context(), f.cluster, ref, "t", added), reason.RequestFailed,
		"has been modified")
	f.refuse(9, http.StatusConflict, "Conflict", "the object has been modified")
	tasktest.NoError(t, imagestream.Annotate(t.Context(), f.cluster, ref, "t", added))
	tasktest.Equal(t, f.get().Find("t").Annotations, map[string]string{"old": "1", "new": "2"})
}

func TestProbe(t *testing.T) {
	f := newFixture(t)
	probe := func(ref kube.Ref) bool { return tasktest.Must(imagestream.Probe(t.Context(), f.cluster, ref)) }
	absent := kube.Ref{Namespace: "team", Name: "absent"}
	tasktest.Equal(t, probe(ref), true)
	tasktest.Equal(t, probe(absent), false)
	tasktest.Equal(t, len(f.get().Tags), 0)
	tasktest.Equal(t, f.Streams.Has(absent), false)

	f.Streams.AllowRegistries("registry.example.com")
	tasktest.Equal(t, apierrors.IsInvalid(f.create("t")), true)
	tasktest.Equal(t, probe(ref), true)

	f.CI.Grant("reader", sandbox.Rule("get", "image.openshift.io", "imagestreams"))
	f.CI.Grant("writer", sandbox.Rule("create", "image.openshift.io", "imagestreamtags"))
	for _, token := range []string{"reader", "writer"} {
		_, err := imagestream.Probe(t.Context(), f.CI.Client(token, tasktest.Quick), ref)
		tasktest.Equal(t, apierrors.IsForbidden(err), true)
	}

	f.Streams.AllowRegistries()
	tasktest.NoError(t, f.create("nightshift-probe"))
	tasktest.Equal(t, probe(ref), true)
}
