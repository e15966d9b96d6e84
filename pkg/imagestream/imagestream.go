// Package imagestream reads OpenShift imagestreams and adds and deletes tags. It never repoints a tag: the release
// controller would give the new image the old one's verdict.
package imagestream

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	imagev1 "github.com/openshift/api/image/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/internal/releasecontroller"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/registry"
)

var (
	streams = kube.Resource[imagev1.ImageStream]{Group: imagev1.GroupName, Version: "v1", Resource: "imagestreams"}

	refPattern = regexp.MustCompile(`^([a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?)/([a-z0-9]+(?:[._-][a-z0-9]+)*)$`)
)

// ParseRef reads an imagestream's "namespace/name".
func ParseRef(text string) (kube.Ref, error) {
	parts := refPattern.FindStringSubmatch(text)
	if parts == nil || len(text) > 255 {
		return kube.Ref{}, fmt.Errorf("%q is not an imagestream: write namespace/name, in lower case and without a tag",
			text)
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
	// size is how many bytes it takes in etcd.
	size int
}

const (
	// etcd stores a stream as one object, and by default refuses one past sizeLimit.
	sizeLimit = 1536 << 10
	// A tag with its status takes about 1,300 bytes, and a write adds some of its own.
	roomForATag    = 4 << 10
	roomForAStatus = 512
)

// ErrFull matches a write to a stream that has no room left.
var ErrFull = errors.New("the imagestream is full and must be pruned")

// FullError returns ErrFull with the command that prunes the stream.
func FullError(stream kube.Ref) error {
	return fmt.Errorf("%w: run nightshift prune --stream %s", ErrFull, stream)
}

// Full reports whether the stream is so near etcd's usual limit that a write may fail: that of a new tag, or that of
// the imports which are under way, since the server records them all at once.
func (s *Stream) Full() bool {
	needed := s.size + roomForATag
	for _, tag := range s.Tags {
		if tag.Arrived.IsZero() && tag.Failure == "" {
			needed += roomForAStatus
		}
	}
	return needed > sizeLimit
}

// Percent is how much of etcd's usual limit the stream takes, rounded down.
func (s *Stream) Percent() int { return s.size * 100 / sizeLimit }

// Crowded reports whether it is time to prune the stream, which is from 80%.
func (s *Stream) Crowded() bool { return s.Percent() >= 80 }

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
	// ImportError is the server's own account of the Failure, if it gave one.
	ImportError string
	// FailedAt is the server's time for the Failure, if it gave one.
	FailedAt time.Time
	// HasImage reports whether the stream holds any image under this name, even an earlier or a wrong one. A tag
	// without one can be adopted, but not tested.
	HasImage bool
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
		Ref: ref, Exists: true, Config: found.Annotations[releasecontroller.ConfigKey],
		Public: found.Status.PublicDockerImageRepository != "", size: found.Size(),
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
	tag := Tag{Name: spec.Name, Annotations: spec.Annotations, Reference: spec.Reference, HasImage: len(status.Items) > 0}
	if spec.From != nil {
		tag.Image = spec.From.Name
	}
	var generation int64
	if spec.Generation != nil {
		generation = *spec.Generation
	}
	for _, condition := range status.Conditions {
		failed := condition.Type == imagev1.ImportSuccess && condition.Status == corev1.ConditionFalse
		if failed && condition.Generation >= generation {
			tag.ImportError = strings.TrimSpace(condition.Reason + " " + condition.Message)
			tag.Failure = "the import failed: " + tag.ImportError
			tag.FailedAt = condition.LastTransitionTime.Time
			return tag
		}
	}
	if len(status.Items) == 0 {
		return tag
	}
	event := status.Items[0]
	digest := registry.Split(tag.Image).Digest
	current := event.Generation >= generation
	if spec.Reference {
		current = event.DockerImageReference == tag.Image
	}
	switch {
	case !current: // The event is about what the tag pointed at before.
	case !spec.Reference && digest != "" && event.Image != digest:
		tag.Failure = fmt.Sprintf("the import gave %s instead of %s", event.Image, digest)
		tag.FailedAt = event.Created.Time
	default:
		tag.Arrived = event.Created.Time
	}
	return tag
}

// Find returns the tag of that name, or nil.
func (s *Stream) Find(name string) *Tag {
	i, found := slices.BinarySearchFunc(s.Tags, name, func(t Tag, name string) int {
		return strings.Compare(t.Name, name)
	})
	if !found {
		return nil
	}
	return &s.Tags[i]
}
