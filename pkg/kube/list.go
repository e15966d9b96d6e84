package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/nightshift/nightshift/pkg/internal/scrub"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/internal/document"
)

const pageSize = "500"

// List reads the objects that match a label selector. An empty namespace means all, and so does an empty selector.
func (r Resource[T]) List(ctx context.Context, c *Client, namespace, selector string) ([]T, error) {
	return r.Select(ctx, c, namespace, selector, nil)
}

// Select is List, but keeps only the objects for which keep is true. The others are dropped as they arrive, so they
// cost no memory. A nil keep keeps all.
func (r Resource[T]) Select(
	ctx context.Context, c *Client, namespace, selector string, keep func(*T) bool,
) ([]T, error) {
	query := url.Values{}
	if selector != "" {
		query.Set("labelSelector", selector)
	}
	return r.list(ctx, c, namespace, query, keep)
}

// ListNamed reads the objects of one name, in every namespace.
func (r Resource[T]) ListNamed(ctx context.Context, c *Client, name string) ([]T, error) {
	return r.SelectNamed(ctx, c, name, nil)
}

// SelectNamed is to ListNamed what Select is to List.
func (r Resource[T]) SelectNamed(ctx context.Context, c *Client, name string, keep func(*T) bool) ([]T, error) {
	return r.list(ctx, c, "", url.Values{"fieldSelector": {"metadata.name=" + name}}, keep)
}

func (r Resource[T]) list(
	ctx context.Context, c *Client, namespace string, query url.Values, keep func(*T) bool,
) ([]T, error) {
	req := r.request(http.MethodGet, Ref{Namespace: namespace}, nil)
	req.query = query
	query.Set("limit", pageSize)
	var all []T
	restarted := false
	for {
		var items []T
		var next string
		err := c.stream(ctx, req, func(body io.Reader) (err error) {
			items, next, err = readPage(body, keep)
			if err != nil {
				return c.unreadable(req, err)
			}
			return nil
		})
		switch {
		case apierrors.IsResourceExpired(err) && !restarted:
			// The token for the next page expires after some minutes, so start again.
			all, restarted = nil, true
			query.Del("continue")
		case err != nil:
			return nil, err
		case next == "":
			return append(all, items...), nil
		default:
			all = append(all, items...)
			query.Set("continue", next)
		}
	}
}

// readPage decodes a list one item at a time. next is the token of the following page, or "" after the last.
func readPage[T any](body io.Reader, keep func(*T) bool) (items []T, next string, err error) {
	limited := &io.LimitedReader{R: body, N: maxResponse}
	decoder := json.NewDecoder(limited)
	readItem := func() error {
		limited.N = maxResponse
		var text json.RawMessage
		if err := decoder.Decode(&text); err != nil {
			return err
		}
		var item T
		err := document.Decode(text, &item)
		scrub.Messages(&item)
		if err == nil && (keep == nil || keep(&item)) {
			items = append(items, item)
		}
		return err
	}
	var metadata metav1.ListMeta
	err = readEach(decoder, '{', func() error {
		key, err := decoder.Token()
		switch {
		case err != nil:
			return err
		case key == "items":
			return readEach(decoder, '[', readItem)
		case key == "metadata":
			return decoder.Decode(&metadata)
		}
		return decoder.Decode(new(json.RawMessage))
	})
	if err != nil && limited.N == 0 {
		err = errTooLarge
	}
	return items, metadata.Continue, err
}

// readEach calls read for each member of the object or array that comes next. null counts as an empty one.
func readEach(decoder *json.Decoder, opening json.Delim, read func() error) error {
	first, err := decoder.Token()
	if err != nil || first == nil {
		return err
	}
	if first != opening {
		return fmt.Errorf("found %v where %v belongs", first, opening)
	}
	for decoder.More() {
		if err := read(); err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}
