package sandbox

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	imagev1 "github.com/openshift/api/image/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/kube"
)

const imageGroup = "image.openshift.io"

// etcdLimit is the size of the largest object that etcd stores.
const etcdLimit = 1536 << 10

// ImageStreams stands in for OpenShift's image API: reading a stream, and reading, creating, replacing, annotating or
// deleting a tag. As a handler of its own it checks no credentials, so that it can sit behind a real API server.
type ImageStreams struct {
	// registry is where an import looks at an image. Without it, no import hangs.
	registry *Registry

	mu                sync.Mutex
	streams           map[kube.Ref]*imagev1.ImageStream
	importer          Importer
	requests          []TagRequest
	allowedRegistries []string
	// toImport has, by name, the tags of each stream that a request wrote. Those that Put gave are never imported.
	toImport map[kube.Ref]map[string]imagev1.TagReference
}

// TagRequest is a write of a tag that the server accepted.
type TagRequest struct {
	Stream kube.Ref
	Tag    imagev1.TagReference
	DryRun bool
}

// NewImageStreams returns an API with no streams, in which every import succeeds at once.
func NewImageStreams() *ImageStreams {
	return &ImageStreams{
		streams: map[kube.Ref]*imagev1.ImageStream{}, toImport: map[kube.Ref]map[string]imagev1.TagReference{},
	}
}

// SetImporter decides the imports from now on. With nil they succeed.
func (s *ImageStreams) SetImporter(importer Importer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.importer = importer
}

// AllowRegistries makes the server refuse, with status 422, a tag whose image is on any other host. That is OpenShift's
// setting allowedRegistriesForImport. With no hosts, every registry is allowed.
func (s *ImageStreams) AllowRegistries(hosts ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.allowedRegistries = hosts
}

// Put stores a stream as it is.
func (s *ImageStreams) Put(stream *imagev1.ImageStream) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stream = stream.DeepCopy()
	slices.SortFunc(stream.Spec.Tags, func(a, b imagev1.TagReference) int { return strings.Compare(a.Name, b.Name) })
	slices.SortFunc(stream.Status.Tags, func(a, b imagev1.NamedTagEventList) int {
		return strings.Compare(a.Tag, b.Tag)
	})
	s.streams[kube.RefOf(stream)] = stream
	maps.DeleteFunc(s.toImport[kube.RefOf(stream)], func(name string, _ imagev1.TagReference) bool {
		_, stillThere := findTag(stream, name)
		return !stillThere
	})
}

// Watch makes an empty stream that carries a release controller's config.
func (s *ImageStreams) Watch(ref kube.Ref, config string) {
	stream := newStream(ref)
	stream.Annotations = map[string]string{"release.openshift.io/config": config}
	s.Put(stream)
}

// Has reports whether a stream exists.
func (s *ImageStreams) Has(ref kube.Ref) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.streams[ref] != nil
}

// Refs returns the names of the streams, in no order.
func (s *ImageStreams) Refs() []kube.Ref {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.streams))
}

// Get returns a copy of a stream, which is empty if there is none.
func (s *ImageStreams) Get(ref kube.Ref) *imagev1.ImageStream {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.streams[ref], newStream(ref)).DeepCopy()
}

// Requests returns the accepted requests to create or replace a tag, oldest first.
func (s *ImageStreams) Requests() []TagRequest {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func newStream(ref kube.Ref) *imagev1.ImageStream {
	return &imagev1.ImageStream{
		TypeMeta:   metav1.TypeMeta{APIVersion: imageGroup + "/v1", Kind: "ImageStream"},
		ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name, CreationTimestamp: metav1.Now()},
		Status:     imagev1.ImageStreamStatus{PublicDockerImageRepository: "registry.ci.example.com/" + ref.String()},
	}
}

func (s *ImageStreams) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if document := discovery(r.URL.Path, true); document != nil {
		reply(w, apiCall{}, document, nil)
		return
	}
	call, err := parseCall(r)
	var answer any
	if err == nil {
		answer, err = s.handle(call)
	}
	reply(w, call, answer, err)
}

func (s *ImageStreams) handle(call apiCall) (any, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch call.verb + " " + call.Resource {
	case "get imagestreams":
		ref := kube.Ref{Namespace: call.namespace, Name: call.name}
		if s.streams[ref] == nil {
			return nil, apierrors.NewNotFound(call.GroupResource, call.name)
		}
		s.runImports(ref)
		return s.streams[ref].DeepCopy(), nil
	case "list imagestreams":
		list := &imagev1.ImageStreamList{}
		for ref, stream := range s.streams {
			if ref.Namespace == call.namespace {
				list.Items = append(list.Items, *stream.DeepCopy())
			}
		}
		return list, nil
	case "create imagestreamtags", "update imagestreamtags":
		return s.writeTag(call)
	case "patch imagestreamtags":
		return s.annotateTag(call)
	case "delete imagestreamtags":
		return s.deleteTag(call)
	case "get imagetags":
		return s.readTag(call)
	}
	return nil, apierrors.NewMethodNotSupported(call.GroupResource, call.verb)
}

// store keeps a stream that a request has changed. It refuses one that has outgrown etcd.
func (s *ImageStreams) store(stream *imagev1.ImageStream) error {
	if s.tooLarge(stream) {
		return &apierrors.StatusError{ErrStatus: metav1.Status{
			Status: metav1.StatusFailure, Code: http.StatusInternalServerError, Message: "etcdserver: request is too large",
		}}
	}
	s.storeAnySize(stream)
	return nil
}

func (s *ImageStreams) storeAnySize(stream *imagev1.ImageStream) {
	stream.Generation++
	stream.ResourceVersion = strconv.FormatInt(stream.Generation, 10)
	s.streams[kube.RefOf(stream)] = stream
}

func (s *ImageStreams) tooLarge(stream *imagev1.ImageStream) bool {
	return stream.Size() > etcdLimit
}

// draft returns a stream to change and then store, which is empty if there is none. It shares its tags' contents with
// the stored one.
func (s *ImageStreams) draft(ref kube.Ref) *imagev1.ImageStream {
	stream := *cmp.Or(s.streams[ref], newStream(ref))
	stream.Spec.Tags = slices.Clone(stream.Spec.Tags)
	stream.Status.Tags = slices.Clone(stream.Status.Tags)
	return &stream
}
