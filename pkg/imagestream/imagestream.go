// Package imagestream reads OpenShift imagestreams and adds tags to them. It never repoints a tag: the release
// controller would give the new image the old one's verdict.
package imagestream

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	imagev1 "github.com/openshift/api/image/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/kube"
)

var (
	streams = kube.Resource[imagev1.ImageStream]{Group: imagev1.GroupName, Version: "v1", Resource: "imagestreams"}
	tags    = kube.Resource[imagev1.ImageStreamTag]{Group: imagev1.GroupName, Version: "v1", Resource: "imagestreamtags"}

	refPattern = regexp.MustCompile(`^([a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?)/([a-z0-9]+(?:[._-][a-z0-9]+)*)$`)
)

// ParseRef reads an imagestream's "namespace/name".
func ParseRef(text string) (kube.Ref, error) {
	parts := refPattern.FindStringSubmatch(text)
	if parts == nil || len(text) > 255 {
		return kube.Ref{}, fmt.Errorf("%q is not an imagestream: write namespace/name, in lower case and without a tag", text)
	}
	return kube.Ref{Namespace: parts[1], Name: parts[2]}, nil
}

// Stream is an imagestream as it was at one moment.
type Stream struct {
	kube.Ref
	// Exists is false for a stream that the first tag would create.
	Exists bool
	// Config is the release controller's JSON. No controller watches a stream without it.
	Config string
	// Public reports whether the cluster gives the stream a public address.
	Public bool
	// Tags are sorted by name.
	Tags []Tag
}

// Tag is one entry of a stream.
type Tag struct {
	Name string
	// Image is the pull spec that the tag was given.
	Image       string
	Annotations map[string]string
	// Reference is set on a tag that only points at its image, which is then never imported.
	Reference bool

	// Arrived is when the stream was first seen to hold the image, or zero if it does not.
	Arrived time.Time
	// Failure says why the stream does not hold the image, and never will.
	Failure string
}

// Get reads a stream. One that does not exist is empty, not an error.
func Get(ctx context.Context, cluster *kube.Client, ref kube.Ref) (*Stream, error) {
	found, err := streams.Get(ctx, cluster, ref)
	if apierrors.IsNotFound(err) {
		return &Stream{Ref: ref}, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading imagestream %s: %w", ref, err)
	}
	stream := &Stream{
		Ref: ref, Exists: true, Config: found.Annotations["release.openshift.io/config"],
		Public: found.Status.PublicDockerImageRepository != "",
	}
	history := make(map[string]imagev1.NamedTagEventList, len(found.Status.Tags))
	for _, events := range found.Status.Tags {
		history[events.Tag] = events
	}
	for _, spec := range found.Spec.Tags {
		stream.Tags = append(stream.Tags, newTag(spec, history[spec.Name]))
	}
	slices.SortFunc(stream.Tags, func(a, b Tag) int { return strings.Compare(a.Name, b.Name) })
	return stream, nil
}

func newTag(spec imagev1.TagReference, status imagev1.NamedTagEventList) Tag {
	tag := Tag{Name: spec.Name, Annotations: spec.Annotations, Reference: spec.Reference}
	if spec.From != nil {
		tag.Image = spec.From.Name
	}
	var generation int64
	if spec.Generation != nil {
		generation = *spec.Generation
	}
	for _, condition := range status.Conditions {
		if condition.Type == imagev1.ImportSuccess && condition.Status == corev1.ConditionFalse && condition.Generation >= generation {
			tag.Failure = "the import failed: " + strings.TrimSpace(condition.Reason+" "+condition.Message)
			return tag
		}
	}
	if len(status.Items) == 0 {
		return tag
	}
	event := status.Items[0]
	_, digest, pinned := strings.Cut(tag.Image, "@")
	switch {
	case spec.Reference && event.DockerImageReference != tag.Image, !spec.Reference && event.Generation < generation:
	case !spec.Reference && pinned && event.Image != digest:
		tag.Failure = fmt.Sprintf("the import gave %s instead of %s", event.Image, digest)
	default:
		tag.Arrived = event.Created.Time
	}
	return tag
}

// Find returns the tag of that name, or nil.
func (s *Stream) Find(name string) *Tag {
	if i, found := slices.BinarySearchFunc(s.Tags, name, func(t Tag, name string) int { return strings.Compare(t.Name, name) }); found {
		return &s.Tags[i]
	}
	return nil
}

// Create adds a tag as `oc tag --source=docker --reference-policy=source --import-mode=PreserveOriginal` would, and
// the stream too if it is missing. If the name is taken the error is AlreadyExists.
func Create(ctx context.Context, cluster *kube.Client, stream kube.Ref, tag Tag) error {
	_, err := tags.Create(ctx, cluster, stream.Namespace, &imagev1.ImageStreamTag{
		TypeMeta: metav1.TypeMeta{APIVersion: imagev1.GroupVersion.String(), Kind: "ImageStreamTag"},
		// The server wants the annotations in both places.
		ObjectMeta: metav1.ObjectMeta{Namespace: stream.Namespace, Name: stream.Name + ":" + tag.Name, Annotations: tag.Annotations},
		Tag: &imagev1.TagReference{
			Name: tag.Name, Annotations: tag.Annotations, Reference: tag.Reference, Generation: new(int64),
			From:            &corev1.ObjectReference{Kind: "DockerImage", Name: tag.Image},
			ImportPolicy:    imagev1.TagImportPolicy{ImportMode: imagev1.ImportModePreserveOriginal},
			ReferencePolicy: imagev1.TagReferencePolicy{Type: imagev1.SourceTagReferencePolicy},
		},
	})
	if err != nil {
		return fmt.Errorf("creating tag %s:%s: %w", stream, tag.Name, err)
	}
	return nil
}

// Annotate adds annotations to a tag, and keeps its others.
func Annotate(ctx context.Context, cluster *kube.Client, stream kube.Ref, tag string, annotations map[string]string) (err error) {
	patch := map[string]map[string]map[string]string{"metadata": {"annotations": annotations}}
	// A change to any tag of the stream is a conflict.
	for range 5 {
		if _, err = tags.Patch(ctx, cluster, kube.Ref{Namespace: stream.Namespace, Name: stream.Name + ":" + tag}, patch); !apierrors.IsConflict(err) {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("annotating tag %s:%s: %w", stream, tag, err)
	}
	return nil
}

// Probe proves, by a dry run on the server, that a client may read a stream and add a tag to it. A first tag would make
// a stream that does not exist.
func Probe(ctx context.Context, cluster *kube.Client, ref kube.Ref) (exists bool, err error) {
	stream, err := Get(ctx, cluster, ref)
	if err != nil {
		return false, err
	}
	// An image that the stream has already passes any list of allowed registries.
	tag := Tag{Name: "nightshift-probe", Image: "example.com/probe@sha256:" + strings.Repeat("0", 64)}
	if i := slices.IndexFunc(stream.Tags, func(t Tag) bool { return strings.Contains(t.Image, "/") }); i >= 0 {
		tag.Image = stream.Tags[i].Image
	}
	if err := Create(ctx, cluster.DryRun(), ref, tag); !apierrors.IsAlreadyExists(err) {
		return stream.Exists, err
	}
	return stream.Exists, nil
}
