package sandbox

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	imagev1 "github.com/openshift/api/image/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/kube"
)

// ErrStillImporting leaves a tag waiting. The Importer is asked again when the stream is next read.
var ErrStillImporting = errors.New("still importing")

// An Importer stands for OpenShift's import controller: it returns the digest that an image is found to have.
type Importer func(image string) (digest string, err error)

// runImports imports the tags of a stream that are waiting, in the order of their writes. Their statuses are stored
// together, so if the stream has no room for them all, none is.
func (s *ImageStreams) runImports(ref kube.Ref) {
	stream := s.draft(ref)
	waiting := s.waitingImports(stream)
	if len(waiting) == 0 {
		return
	}
	for _, tag := range waiting {
		status := statusOf(stream, tag.Name)
		if s.blocksImports(tag) {
			break
		}
		s.importTag(tag, status)
	}
	if !s.tooLarge(stream) {
		s.streams[ref] = stream
	}
}

// waitingImports takes a time that depends on the tags that the stream has, and not on those that it once had.
func (s *ImageStreams) waitingImports(stream *imagev1.ImageStream) (waiting []imagev1.TagReference) {
	for name, tag := range s.toImport[kube.RefOf(stream)] {
		i, hasStatus := findStatus(stream, name)
		if !tag.Reference && (!hasStatus || !importEnded(&stream.Status.Tags[i], *tag.Generation)) {
			waiting = append(waiting, tag)
		}
	}
	slices.SortFunc(waiting, func(a, b imagev1.TagReference) int {
		return cmp.Or(cmp.Compare(*a.Generation, *b.Generation), strings.Compare(a.Name, b.Name))
	})
	return waiting
}

func importEnded(status *imagev1.NamedTagEventList, generation int64) bool {
	succeeded := len(status.Items) > 0 && status.Items[0].Generation >= generation
	failed := len(status.Conditions) > 0 && status.Conditions[0].Generation >= generation
	return succeeded || failed
}

// blocksImports reports whether the real server would be stuck at this tag. It cannot store an index that has an entry
// with no platform, writes no condition to say so, and tries again until the tag is deleted.
func (s *ImageStreams) blocksImports(tag imagev1.TagReference) bool {
	return s.registry != nil && s.registry.lacksPlatform(tag.From.Name)
}

func (s *ImageStreams) importTag(tag imagev1.TagReference, status *imagev1.NamedTagEventList) {
	_, digest, _ := strings.Cut(tag.From.Name, "@")
	var err error
	if s.importer != nil {
		digest, err = s.importer(tag.From.Name)
	}
	switch {
	case err == nil:
		event := imagev1.TagEvent{
			Created: metav1.Now(), DockerImageReference: tag.From.Name, Image: digest, Generation: *tag.Generation,
		}
		status.Items = append([]imagev1.TagEvent{event}, status.Items...)
		status.Conditions = nil
	case !errors.Is(err, ErrStillImporting):
		status.Conditions = []imagev1.TagEventCondition{{
			Type: imagev1.ImportSuccess, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now(),
			Reason: "InternalError", Message: err.Error(), Generation: *tag.Generation,
		}}
	}
}

// findStatus is findTag for the stream's status.
func findStatus(stream *imagev1.ImageStream, tag string) (int, bool) {
	return slices.BinarySearchFunc(stream.Status.Tags, tag, func(t imagev1.NamedTagEventList, tag string) int {
		return strings.Compare(t.Tag, tag)
	})
}

// statusOf returns a tag's entry in the stream's status, and adds one if there is none.
func statusOf(stream *imagev1.ImageStream, tag string) *imagev1.NamedTagEventList {
	i, found := findStatus(stream, tag)
	if !found {
		stream.Status.Tags = slices.Insert(stream.Status.Tags, i, imagev1.NamedTagEventList{Tag: tag})
	}
	return &stream.Status.Tags[i]
}
