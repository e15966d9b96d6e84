package cpo

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/nightshift/nightshift/pkg/internal/cosign"
	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/registry"
)

// An inspection is what the registry said of one image.
type inspection struct {
	image *registry.Image
	err   error
	// signed and signatureErr are set only if there are keys.
	signed       bool
	signatureErr error
}

// inspections are by image. An image that is not a full reference has none.
type inspections map[string]*inspection

// imagesToInspect returns the images that a cluster can select. With keys, it adds those that only some other
// operator or release might select, since they must be signed too.
func imagesToInspect(file *parsedFile, keys cosign.Keys) (images []string) {
	var rows []row
	for _, t := range file.platforms {
		rows = append(rows, t.effective...)
	}
	if len(keys) > 0 {
		for _, t := range file.allTables() {
			rows = append(rows, t.loaded...)
		}
	}
	for _, group := range byImage(rows) {
		images = append(images, group[0].Image)
	}
	return images
}

// inspectAll asks about the images in parallel.
func inspectAll(ctx context.Context, client *registry.Client, images []string, keys cosign.Keys) inspections {
	all := inspections{}
	refs := map[string]name.Reference{}
	for _, image := range images {
		if ref, err := registry.ParseReference(image); err == nil {
			all[image], refs[image] = new(inspection), ref
		}
	}
	parallel.Each(slices.Sorted(maps.Keys(all)), registry.Parallelism, func(image string) error {
		found, ref := all[image], refs[image]
		found.image, found.err = client.Inspect(ctx, ref)
		if found.err == nil && len(keys) > 0 {
			digest := ref.Context().Digest(found.image.Digest.String())
			found.signed, found.signatureErr = keys.Signed(ctx, client, digest)
		}
		return nil // Each inspection holds its own error.
	})
	return all
}

// unverified makes the finding for a registry that gave no answer about subject: an image, or its signature.
func (t table) unverified(rows []row, subject string, err error) Finding {
	advice := "check the registry, and try again"
	if errors.Is(err, registry.ErrDenied) {
		// Quay gives the same answer in both cases.
		advice = "either its repository does not exist, so correct the mistyped name or create it first; " +
			"or it is private, so give credentials for it"
	}
	finding := t.about(rows, ruleUnverified, "%s could not be checked (%v): %s", subject, err, advice)
	finding.outage = errors.Is(err, network.ErrUnavailable)
	return finding
}
