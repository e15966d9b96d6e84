package registry

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// ParseReference reads a full image reference: a registry, a repository, and a tag or a digest.
func ParseReference(image string) (name.Reference, error) {
	host, _, _ := strings.Cut(image, "/")
	ref, err := name.ParseReference(image, name.StrictValidation)
	namesRegistry := strings.ContainsAny(host, ".:") || host == "localhost"
	if err != nil || !namesRegistry {
		return nil, fmt.Errorf("%q is not a full image reference (registry/repository, then :tag or @sha256:digest)",
			image)
	}
	return ref, nil
}

// Resolve returns the digest that ref stands for: the index's, if it is one.
func (c *Client) Resolve(ctx context.Context, ref name.Reference) (digest v1.Hash, err error) {
	err = c.do(ctx, ref.Context(), transport.PullScope, func(options ...remote.Option) error {
		descriptor, err := remote.Head(ref, options...)
		if err == nil {
			digest = descriptor.Digest
		}
		return err
	})
	return digest, err
}

// ReadBlob calls read with a blob's content, whose last Read fails if the digest does not match. After a temporary
// fault it calls read again, from the start.
func (c *Client) ReadBlob(ctx context.Context, blob name.Digest, read func(io.Reader) error) error {
	return c.do(ctx, blob.Context(), transport.PullScope, func(options ...remote.Option) error {
		layer, err := remote.Layer(blob, options...)
		if err != nil {
			return err
		}
		content, err := layer.Compressed()
		if err != nil {
			return err
		}
		defer content.Close()
		return read(content)
	})
}

// readDocument returns a blob of at most 4 MiB.
func (c *Client) readDocument(ctx context.Context, blob name.Digest) (content []byte, err error) {
	err = c.ReadBlob(ctx, blob, func(r io.Reader) (err error) {
		content, err = io.ReadAll(io.LimitReader(r, maxDocument+1))
		if len(content) > maxDocument {
			return fmt.Errorf("%s is larger than the limit of 4 MiB", blob)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return content, nil
}

// Layers returns the layers that a manifest lists. An index has none.
func (c *Client) Layers(ctx context.Context, ref name.Reference) ([]v1.Descriptor, error) {
	found, err := c.get(ctx, ref)
	if err != nil {
		return nil, err
	}
	manifest, err := v1.ParseManifest(bytes.NewReader(found.Manifest))
	if err != nil {
		return nil, fmt.Errorf("reading the manifest of %s: %w", ref, err)
	}
	return manifest.Layers, nil
}

// Referrers returns the manifests that have image for their subject.
func (c *Client) Referrers(ctx context.Context, image name.Digest) (referrers []name.Digest, err error) {
	err = c.do(ctx, image.Context(), transport.PullScope, func(options ...remote.Option) error {
		index, err := remote.Referrers(image, options...)
		if err != nil {
			return err
		}
		manifest, err := index.IndexManifest()
		if err != nil {
			return err
		}
		for _, referrer := range manifest.Manifests {
			referrers = append(referrers, image.Digest(referrer.Digest.String()))
		}
		return nil
	})
	return referrers, err
}

// Tags lists a repository's tags. That is slow for a large one.
func (c *Client) Tags(ctx context.Context, repo name.Repository) (tags []string, err error) {
	err = c.do(ctx, repo, transport.PullScope, func(options ...remote.Option) (err error) {
		tags, err = remote.List(repo, options...)
		return err
	})
	return tags, err
}
