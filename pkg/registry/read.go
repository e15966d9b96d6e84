package registry

import (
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
	if err != nil || !strings.ContainsAny(host, ".:") && host != "localhost" {
		return nil, fmt.Errorf("%q is not a full image reference (registry/repository, then :tag or @sha256:digest)", image)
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

// ReadBlob calls read with a blob's content, whose last Read fails if the digest does not match. After a passing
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
