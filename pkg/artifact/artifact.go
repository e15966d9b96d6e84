// Package artifact moves a directory through a registry as a Konflux trusted artifact: a gzipped tar, named by the
// digest of its blob. Konflux's own scripts read what it writes, and the other way round.
package artifact

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/nightshift/nightshift/pkg/registry"
)

const (
	maxBytes   = 1 << 30
	maxEntries = 100_000
)

var errTooLarge = fmt.Errorf("the artifact is past the limit of 1 GiB or %d files", maxEntries)

// Push stores dir in the repository store, which may have a tag, and returns its URI, oci:REPOSITORY@sha256:HEX.
// expiresAfter, such as "1d", tells Quay when it may delete the artifact.
func Push(ctx context.Context, client *registry.Client, dir, store, expiresAfter string) (string, error) {
	tag, err := name.NewTag(store, name.WithDefaultTag(""), name.WithDefaultRegistry(""))
	if err != nil || tag.RegistryStr() == "" {
		return "", fmt.Errorf("%q is not a repository such as quay.io/team/artifacts", store)
	}
	archive, err := os.CreateTemp("", "artifact-")
	if err != nil {
		return "", err
	}
	defer discard(archive)
	if err := pack(archive, dir); err != nil {
		return "", fmt.Errorf("packing %s: %w", dir, err)
	}
	image, blob, err := wrap(archive, expiresAfter)
	if err != nil {
		return "", err
	}
	var target name.Reference = tag
	if tag.TagStr() == "" {
		digest, err := image.Digest()
		if err != nil {
			return "", err
		}
		target = tag.Digest(digest.String())
	}
	if err := client.Push(ctx, target, image); err != nil {
		return "", fmt.Errorf("pushing to %s: %w", store, err)
	}
	return "oci:" + tag.Digest(blob.String()).Name(), nil
}

// Pull unpacks the artifact at uri over what is in dir. It writes nothing unless the digest matches and every entry
// stays inside dir.
func Pull(ctx context.Context, client *registry.Client, uri, dir string) error {
	location, ok := strings.CutPrefix(uri, "oci:")
	if !ok {
		scheme, _, _ := strings.Cut(uri, ":")
		return fmt.Errorf("Unsupported archive type: %s (an artifact is oci:REPOSITORY@sha256:HEX)", scheme)
	}
	blob, err := name.NewDigest(location, name.StrictValidation)
	if err != nil {
		return fmt.Errorf("%q is not oci:REPOSITORY@sha256:HEX: %w", uri, err)
	}
	archive, err := os.CreateTemp("", "artifact-")
	if err != nil {
		return err
	}
	defer discard(archive)
	var size int64
	err = client.ReadBlob(ctx, blob, func(content io.Reader) (err error) {
		// A retry writes from the start again.
		size, err = io.Copy(io.NewOffsetWriter(archive, 0), io.LimitReader(content, maxBytes+1))
		if size > maxBytes {
			return errTooLarge
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("fetching %s: %w", uri, err)
	}
	if err := check(io.NewSectionReader(archive, 0, size)); err != nil {
		return fmt.Errorf("refusing %s: %w", uri, err)
	}
	if err := unpack(io.NewSectionReader(archive, 0, size), dir); err != nil {
		return fmt.Errorf("unpacking %s: %w", uri, err)
	}
	return nil
}

// discard closes and removes a temporary file.
func discard(file *os.File) {
	_ = file.Close()
	_ = os.Remove(file.Name())
}
