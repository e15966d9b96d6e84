package imagestream

import (
	"context"
	"errors"
	"fmt"
	"strings"

	imagev1 "github.com/openshift/api/image/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
)

var tags = kube.Resource[imagev1.ImageStreamTag]{Group: imagev1.GroupName, Version: "v1", Resource: "imagestreamtags"}

// Create adds a tag as `oc tag --source=docker --reference-policy=source --import-mode=PreserveOriginal` would, and
// the stream too if it is missing. If the name is taken the error is AlreadyExists, and if there is no room it
// matches ErrFull.
func Create(ctx context.Context, cluster *kube.Client, stream kube.Ref, tag Tag) error {
	_, err := tags.Create(ctx, cluster, stream.Namespace, &imagev1.ImageStreamTag{
		TypeMeta: metav1.TypeMeta{APIVersion: imagev1.GroupVersion.String(), Kind: "ImageStreamTag"},
		// The server wants the annotations in both places.
		ObjectMeta: metav1.ObjectMeta{
			Namespace: stream.Namespace, Name: stream.Name + ":" + tag.Name, Annotations: tag.Annotations,
		},
		Tag: &imagev1.TagReference{
			Name: tag.Name, Annotations: tag.Annotations, Reference: tag.Reference, Generation: new(int64),
			From:            &corev1.ObjectReference{Kind: "DockerImage", Name: tag.Image},
			ImportPolicy:    imagev1.TagImportPolicy{ImportMode: imagev1.ImportModePreserveOriginal},
			ReferencePolicy: imagev1.TagReferencePolicy{Type: imagev1.SourceTagReferencePolicy},
		},
	})
	if err != nil {
		return fmt.Errorf("creating tag %s:%s: %w", stream, tag.Name, explainFull(stream, err))
	}
	return nil
}

// Annotate adds annotations to a tag, and keeps its others.
func Annotate(
	ctx context.Context, cluster *kube.Client, stream kube.Ref, tag string, annotations map[string]string,
) error {
	ref := kube.Ref{Namespace: stream.Namespace, Name: stream.Name + ":" + tag}
	patch := map[string]map[string]map[string]string{"metadata": {"annotations": annotations}}
	// A change to any tag of the stream is a conflict.
	err := kube.RetryOnConflict(func() error {
		_, err := tags.Patch(ctx, cluster, ref, patch)
		return err
	})
	if err != nil {
		return fmt.Errorf("annotating tag %s:%s: %w", stream, tag, explainFull(stream, err))
	}
	return nil
}

// explainFull adds ErrFull to a refusal by etcd, or by a LimitRange on the number of tags.
func explainFull(stream kube.Ref, err error) error {
	overQuota := apierrors.IsInvalid(err) && strings.Contains(err.Error(), "exceeds the maximum limit")
	if overQuota || errors.Is(err, network.ErrTooLarge) || apierrors.IsRequestEntityTooLargeError(err) {
		return fmt.Errorf("%w (%w)", FullError(stream), err)
	}
	return err
}

// Probe proves, by a dry run on the server, that a client may read a stream and add a tag to it. It reports whether the
// stream exists. One that does not is no error, as the first tag would make it.
func Probe(ctx context.Context, cluster *kube.Client, ref kube.Ref) (exists bool, err error) {
	stream, err := Get(ctx, cluster, ref)
	if err != nil {
		return false, err
	}
	tag := Tag{Name: "nightshift-probe", Image: "example.com/probe@sha256:" + strings.Repeat("0", 64)}
	err = Create(ctx, cluster.DryRun(), ref, tag)
	// The server looks at the tag only after it has authorised the request. So the client may tag even if the made-up
	// image is refused, as it is where only some registries are allowed.
	if apierrors.IsAlreadyExists(err) || apierrors.IsInvalid(err) {
		err = nil
	}
	return stream.Exists, err
}
