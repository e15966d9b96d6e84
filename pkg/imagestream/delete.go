package imagestream

import (
	"context"
	"errors"
	"fmt"
	"maps"

	imagev1 "github.com/openshift/api/image/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
)

// Unlike an ImageStreamTag, an ImageTag can be read before its image is imported.
var imageTags = kube.Resource[imagev1.ImageTag]{Group: imagev1.GroupName, Version: "v1", Resource: "imagetags"}

// ErrChanged matches the error of a Delete that left a tag alone, since it is no longer as it was read.
var ErrChanged = errors.New("it has changed since it was read")

// Delete removes a tag, if it is still as Get gave it. One that is gone is no error. It works on a full stream.
//
// The server ignores the preconditions of a delete, so the tag is read again in the request before. A change between
// those two requests is not seen.
func Delete(ctx context.Context, cluster *kube.Client, stream kube.Ref, seen Tag) error {
	ref := kube.Ref{Namespace: stream.Namespace, Name: stream.Name + ":" + seen.Name}
	current, err := getTag(ctx, cluster, stream, seen.Name)
	switch {
	case err != nil:
	case current == nil:
		return nil
	case !current.equal(seen):
		err = ErrChanged
	default:
		err = tags.DeleteByName(ctx, cluster, ref)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting tag %s: %w", ref, err)
	}
	return nil
}

// getTag returns one tag, or nil if the stream has none of that name.
func getTag(ctx context.Context, cluster *kube.Client, stream kube.Ref, name string) (*Tag, error) {
	found, err := imageTags.Get(ctx, cluster, kube.Ref{Namespace: stream.Namespace, Name: stream.Name + ":" + name})
	if errors.Is(err, network.ErrUnavailable) {
		return nil, err
	}
	if err == nil && found.Spec != nil {
		var status imagev1.NamedTagEventList
		if found.Status != nil {
			status = *found.Status
		}
		return new(newTag(*found.Spec, status)), nil
	}
	// The whole stream is up to a thousand times as large, but it needs no further right, and its answer is sure.
	whole, err := Get(ctx, cluster, stream)
	if err != nil {
		return nil, err
	}
	return whole.Find(name), nil
}

func (t Tag) equal(other Tag) bool {
	sameSpec := t.Image == other.Image && t.Reference == other.Reference && maps.Equal(t.Annotations, other.Annotations)
	sameImport := t.Arrived.Equal(other.Arrived) && t.HasImage == other.HasImage &&
		t.Failure == other.Failure && t.FailedAt.Equal(other.FailedAt)
	return sameSpec && sameImport
}
