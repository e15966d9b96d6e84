package imagestream

import (
	"context"
	"fmt"

	imagev1 "github.com/openshift/api/image/v1"

	"github.com/nightshift/nightshift/pkg/internal/releasecontroller"
	"github.com/nightshift/nightshift/pkg/kube"
)

// WatchedTags returns the names of the tags in all the streams of a namespace that a release controller watches.
func WatchedTags(ctx context.Context, cluster *kube.Client, namespace string) (names []string, _ error) {
	_, err := streams.Select(ctx, cluster, namespace, "", func(stream *imagev1.ImageStream) bool {
		if stream.Annotations[releasecontroller.ConfigKey] != "" {
			for _, tag := range stream.Spec.Tags {
				names = append(names, tag.Name)
			}
		}
		return false // Whole streams would take much memory.
	})
	if err != nil {
		return nil, fmt.Errorf("listing the imagestreams in %s: %w", namespace, err)
	}
	return names, nil
}
