package kube

import (
	"context"
	"net/http"
	"net/url"
)

// Probe returns the error that List would, and reads at most one object.
func (r Resource[T]) Probe(ctx context.Context, c *Client, namespace string) error {
	req := r.request(http.MethodGet, Ref{Namespace: namespace}, nil)
	req.query = url.Values{"limit": {"1"}}
	_, err := c.send(ctx, req)
	return err
}
