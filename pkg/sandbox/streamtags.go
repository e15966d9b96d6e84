package sandbox

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	imagev1 "github.com/openshift/api/image/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/nightshift/nightshift/pkg/kube"
)

// findTag returns the position that a tag has in the stream's spec, or would have, and whether it is there.
func findTag(stream *imagev1.ImageStream, name string) (int, bool) {
	return slices.BinarySearchFunc(stream.Spec.Tags, name, func(t imagev1.TagReference, name string) int {
		return strings.Compare(t.Name, name)
	})
}

// writeTag serves both a create, which refuses a name that is taken, and an update, which repoints it.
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
	}
	if flaw := s.validate(tag, sent.Annotations); flaw != nil {
		kind := schema.GroupKind{Group: imageGroup, Kind: "ImageStreamTag"}
		return nil, apierrors.NewInvalid(kind, sent.Name, field.ErrorList{flaw})
	}
	ref := kube.Ref{Namespace: call.namespace, Name: streamName}
	stream := s.draft(ref)
	if _, taken := findTag(stream, tagName); taken && call.verb == "create" {
		return nil, apierrors.NewAlreadyExists(schema.GroupResource{Group: imageGroup, Resource: "imagestreamtag"}, sent.Name)
	}
	tag.Name = tagName
	tag.Generation = new(stream.Generation + 1)
	tag.ImportPolicy.ImportMode = cmp.Or(tag.ImportPolicy.ImportMode, imagev1.ImportModeLegacy)
	if !call.dryRun {
		setTag(stream, tag)
		if err := s.store(stream); err != nil {
			return nil, err
		}
		if s.toImport[ref] == nil {
			s.toImport[ref] = map[string]imagev1.TagReference{}
		}
		s.toImport[ref][tag.Name] = *tag.DeepCopy()
	}
	s.requests = append(s.requests, TagRequest{Stream: ref, Tag: *tag.DeepCopy(), DryRun: call.dryRun})
	sent.Tag = tag.DeepCopy()
	return sent, nil
}

// validate returns what is wrong with a tag, or nil. annotations are those of the object that it was sent in.
func (s *ImageStreams) validate(tag imagev1.TagReference, annotations map[string]string) *field.Error {
	if tag.Annotations != nil && !maps.Equal(tag.Annotations, annotations) {
		return field.Invalid(field.NewPath("tag", "annotations"), "<map>",
			"tag annotations must not be provided or must be equal to the object meta annotations")
	}
	host, _, _ := strings.Cut(tag.From.Name, "/")
	if len(s.allowedRegistries) > 0 && !slices.Contains(s.allowedRegistries, host) {
		return field.Forbidden(field.NewPath("tag", "from", "name"),
			fmt.Sprintf("registry %q not allowed by whitelist: %q", host, s.allowedRegistries))
	}
	return nil
}

// setTag adds a tag to the stream, or replaces the one of that name. A reference gets its status at once.
func setTag(stream *imagev1.ImageStream, tag imagev1.TagReference) {
	i, taken := findTag(stream, tag.Name)
	if taken {
		stream.Spec.Tags[i] = tag
	} else {
		stream.Spec.Tags = slices.Insert(stream.Spec.Tags, i, tag)
	}
	if tag.Reference {
		statusOf(stream, tag.Name).Items = []imagev1.TagEvent{
			{Created: metav1.Now(), DockerImageReference: tag.From.Name, Generation: *tag.Generation},
		}
	}
}

func (s *ImageStreams) annotateTag(call apiCall) (any, error) {
	var patch imagev1.ImageStreamTag
	if err := json.Unmarshal(call.body, &patch); err != nil {
		return nil, err
	}
	streamName, tagName, _ := strings.Cut(call.name, ":")
	stream := s.draft(kube.Ref{Namespace: call.namespace, Name: streamName})
	i, found := findTag(stream, tagName)
	if !found {
		return nil, apierrors.NewNotFound(call.GroupResource, call.name)
	}
	tag := stream.Spec.Tags[i].DeepCopy()
	if tag.Annotations == nil {
		tag.Annotations = map[string]string{}
	}
	maps.Copy(tag.Annotations, patch.Annotations)
	if !call.dryRun {
		stream.Spec.Tags[i] = *tag.DeepCopy()
		if err := s.store(stream); err != nil {
			return nil, err
		}
	}
	metadata := metav1.ObjectMeta{Namespace: call.namespace, Name: call.name, Annotations: tag.Annotations}
	return imagev1.ImageStreamTag{ObjectMeta: metadata, Tag: tag}, nil
}

// deleteTag removes a tag from the spec and the status, even of a stream that is full. Like the real server, it ignores
// the preconditions on uid and resourceVersion.
func (s *ImageStreams) deleteTag(call apiCall) (any, error) {
	var options metav1.DeleteOptions
	if len(call.body) > 0 {
		if err := json.Unmarshal(call.body, &options); err != nil {
			return nil, err
		}
		call.dryRun = len(options.DryRun) > 0 // With a body, the query is not read.
	}
	streamName, tagName, _ := strings.Cut(call.name, ":")
	if streamName == "" || tagName == "" || strings.ContainsAny(tagName, ":@") {
		return nil, apierrors.NewBadRequest("ImageStreamTags must be retrieved with <name>:<tag>")
	}
	ref := kube.Ref{Namespace: call.namespace, Name: streamName}
	stream := s.draft(ref)
	i, inSpec := findTag(stream, tagName)
	if inSpec {
		stream.Spec.Tags = slices.Delete(stream.Spec.Tags, i, i+1)
	}
	i, inStatus := findStatus(stream, tagName)
	if inStatus {
		stream.Status.Tags = slices.Delete(stream.Status.Tags, i, i+1)
	}
	if !inSpec && !inStatus {
		return nil, apierrors.NewNotFound(call.GroupResource, call.name)
	}
	if !call.dryRun {
		s.storeAnySize(stream)
		delete(s.toImport[ref], tagName)
	}
	return metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusSuccess}, nil
}

// readTag answers with an ImageTag, which has one tag's entries in the spec and the status. Its metadata is the
// stream's, annotations included.
func (s *ImageStreams) readTag(call apiCall) (any, error) {
	streamName, tagName, _ := strings.Cut(call.name, ":")
	ref := kube.Ref{Namespace: call.namespace, Name: streamName}
	if s.streams[ref] == nil {
		return nil, apierrors.NewNotFound(call.GroupResource, call.name)
	}
	s.runImports(ref)
	stream := s.streams[ref]
	answer := imagev1.ImageTag{
		TypeMeta: metav1.TypeMeta{APIVersion: imageGroup + "/v1", Kind: "ImageTag"}, ObjectMeta: stream.ObjectMeta,
	}
	answer.Name = call.name
	if i, found := findTag(stream, tagName); found {
		answer.Spec = &stream.Spec.Tags[i]
	}
	if i, found := findStatus(stream, tagName); found {
		answer.Status = &stream.Status.Tags[i]
	}
	if answer.Spec == nil && answer.Status == nil {
		return nil, apierrors.NewNotFound(call.GroupResource, call.name)
	}
	return answer.DeepCopy(), nil
}
