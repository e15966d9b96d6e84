package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	imagev1 "github.com/openshift/api/image/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/nightshift/nightshift/pkg/kube"
)

const imageGroup = "image.openshift.io"

// ErrStillImporting leaves a tag waiting. The Importer is asked again when the stream is next read.
var ErrStillImporting = errors.New("still importing")

// An Importer stands for OpenShift's import controller: it returns the digest that an image is found to have.
type Importer func(image string) (digest string, err error)

// ImageStreams stands in for OpenShift's image API: reading a stream, and creating, replacing or annotating a tag.
// As a handler of its own it checks no credentials, so that it can sit behind a real API server.
type ImageStreams struct {
	realistic atomic.Bool

	mu       sync.Mutex
	streams  map[kube.Ref]*imagev1.ImageStream
	importer Importer
	requests []TagRequest
}

// TagRequest is a write of a tag that the server accepted.
type TagRequest struct {
	Stream kube.Ref
	Tag    imagev1.TagReference
	DryRun bool
}

// NewImageStreams returns an API with no streams, in which every import succeeds at once.
func NewImageStreams() *ImageStreams {
	return &ImageStreams{streams: map[kube.Ref]*imagev1.ImageStream{}}
}

// SetImporter decides the imports from now on. With nil they succeed.
func (s *ImageStreams) SetImporter(importer Importer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.importer = importer
}

// Put stores a stream as it is.
func (s *ImageStreams) Put(stream *imagev1.ImageStream) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stream = stream.DeepCopy()
	slices.SortFunc(stream.Spec.Tags, func(a, b imagev1.TagReference) int { return strings.Compare(a.Name, b.Name) })
	slices.SortFunc(stream.Status.Tags, func(a, b imagev1.NamedTagEventList) int { return strings.Compare(a.Tag, b.Tag) })
	s.streams[kube.RefOf(stream)] = stream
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

// Refs names the streams, in no order.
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

// Requests returns the accepted writes, oldest first.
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
		stream := s.streams[kube.Ref{Namespace: call.namespace, Name: call.name}]
		if stream == nil {
			return nil, apierrors.NewNotFound(call.GroupResource, call.name)
		}
		s.runImports(stream)
		return stream.DeepCopy(), nil
	case "create imagestreamtags", "update imagestreamtags":
		return s.writeTag(call)
	case "patch imagestreamtags":
		return s.annotateTag(call)
	}
	return nil, apierrors.NewMethodNotSupported(call.GroupResource, call.verb)
}

func findTag(stream *imagev1.ImageStream, name string) (int, bool) {
	return slices.BinarySearchFunc(stream.Spec.Tags, name, func(t imagev1.TagReference, name string) int { return strings.Compare(t.Name, name) })
}

func (s *ImageStreams) writeTag(call apiCall) (any, error) {
	var sent imagev1.ImageStreamTag
	if err := json.Unmarshal(call.body, &sent); err != nil {
		return nil, err
	}
	streamName, tagName, _ := strings.Cut(sent.Name, ":")
	if tagName == "" || sent.Tag == nil || sent.Tag.From == nil {
		return nil, apierrors.NewBadRequest("ImageStreamTags must be retrieved with <name>:<tag>, and need tag.from")
	}
	tag := *sent.Tag
	if call.verb == "update" {
		tag.Annotations = sent.Annotations
	} else if tag.Annotations != nil && !maps.Equal(tag.Annotations, sent.Annotations) {
		return nil, apierrors.NewInvalid(schema.GroupKind{Group: imageGroup, Kind: "ImageStreamTag"}, sent.Name, field.ErrorList{field.Invalid(
			field.NewPath("tag", "annotations"), "<map>", "tag annotations must not be provided or must be equal to the object meta annotations")})
	}
	ref := kube.Ref{Namespace: call.namespace, Name: streamName}
	stream := cmp.Or(s.streams[ref], newStream(ref))
	i, taken := findTag(stream, tagName)
	if taken && call.verb == "create" {
		return nil, apierrors.NewAlreadyExists(schema.GroupResource{Group: imageGroup, Resource: "imagestreamtag"}, sent.Name)
	}
	tag.Name, tag.Generation = tagName, new(stream.Generation+1)
	tag.ImportPolicy.ImportMode = cmp.Or(tag.ImportPolicy.ImportMode, imagev1.ImportModeLegacy)
	sent.Tag = tag.DeepCopy()
	s.requests = append(s.requests, TagRequest{Stream: ref, Tag: *tag.DeepCopy(), DryRun: call.dryRun})
	if call.dryRun {
		return sent, nil
	}
	if taken {
		stream.Spec.Tags[i] = tag
	} else {
		stream.Spec.Tags = slices.Insert(stream.Spec.Tags, i, tag)
	}
	s.changed(stream)
	if tag.Reference {
		statusOf(stream, tagName).Items = []imagev1.TagEvent{{Created: metav1.Now(), DockerImageReference: tag.From.Name, Generation: *tag.Generation}}
	}
	return sent, nil
}

func (s *ImageStreams) annotateTag(call apiCall) (any, error) {
	var patch imagev1.ImageStreamTag
	if err := json.Unmarshal(call.body, &patch); err != nil {
		return nil, err
	}
	streamName, tagName, _ := strings.Cut(call.name, ":")
	ref := kube.Ref{Namespace: call.namespace, Name: streamName}
	stream := cmp.Or(s.streams[ref], newStream(ref))
	i, found := findTag(stream, tagName)
	if !found {
		return nil, apierrors.NewNotFound(call.GroupResource, call.name)
	}
	tag := stream.Spec.Tags[i].DeepCopy()
	if tag.Annotations == nil {
		tag.Annotations = map[string]string{}
	}
	if maps.Copy(tag.Annotations, patch.Annotations); !call.dryRun {
		stream.Spec.Tags[i] = *tag.DeepCopy()
		s.changed(stream)
	}
	return imagev1.ImageStreamTag{ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: call.name, Annotations: tag.Annotations}, Tag: tag}, nil
}

func (s *ImageStreams) changed(stream *imagev1.ImageStream) {
	stream.Generation++
	stream.ResourceVersion = strconv.FormatInt(stream.Generation, 10)
	s.streams[kube.RefOf(stream)] = stream
}

func statusOf(stream *imagev1.ImageStream, tag string) *imagev1.NamedTagEventList {
	i, found := slices.BinarySearchFunc(stream.Status.Tags, tag, func(t imagev1.NamedTagEventList, tag string) int { return strings.Compare(t.Tag, tag) })
	if !found {
		stream.Status.Tags = slices.Insert(stream.Status.Tags, i, imagev1.NamedTagEventList{Tag: tag})
	}
	return &stream.Status.Tags[i]
}

func (s *ImageStreams) runImports(stream *imagev1.ImageStream) {
	for _, request := range s.requests {
		tag := request.Tag
		if request.DryRun || request.Stream != kube.RefOf(stream) || tag.Reference {
			continue
		}
		status := statusOf(stream, tag.Name)
		if len(status.Items) > 0 && status.Items[0].Generation >= *tag.Generation ||
			len(status.Conditions) > 0 && status.Conditions[0].Generation >= *tag.Generation {
			continue
		}
		_, digest, _ := strings.Cut(tag.From.Name, "@")
		var err error
		if s.importer != nil {
			digest, err = s.importer(tag.From.Name)
		}
		if err == nil {
			event := imagev1.TagEvent{Created: metav1.Now(), DockerImageReference: tag.From.Name, Image: digest, Generation: *tag.Generation}
			status.Items, status.Conditions = slices.Insert(status.Items, 0, event), nil
		} else if !errors.Is(err, ErrStillImporting) {
			status.Conditions = []imagev1.TagEventCondition{{
				Type: imagev1.ImportSuccess, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now(),
				Reason: "InternalError", Message: err.Error(), Generation: *tag.Generation,
			}}
		}
	}
}
