package registry

import (
	"context"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// Push uploads an image or an index, with whatever of it the registry lacks.
func (c *Client) Push(ctx context.Context, ref name.Reference, content remote.Taggable) error {
	return c.do(ctx, ref.Context(), transport.PushScope, func(options ...remote.Option) error {
		return remote.Push(ref, content, options...)
	})
}

// Login returns the user and the password with which it would push to repo, for another program that must do the same.
// Both are "" if it has none.
func (c *Client) Login(ctx context.Context, repo name.Repository) (user, password string) {
	found := c.keychain.find(ctx, repo).config
	return found.Username, found.Password
}
