// Package kube is a small typed client for the Kubernetes API. It needs no discovery and no generated clientset, and
// its requests follow a network.Policy.
package kube

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/network"
)

const maxResponse = 64 << 20

// Client talks to one API server. Its errors work with k8s.io/apimachinery/pkg/api/errors.
type Client struct {
	server    *url.URL
	namespace string
	http      *http.Client
	policy    network.Policy
	dryRun    bool
}

// New returns a client for config. The policy's roots are trusted only if config names no CA of its own.
func New(config *rest.Config, policy network.Policy) (*Client, error) {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	secure, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, err
	}
	secure = cmp.Or(secure, &tls.Config{})
	secure.RootCAs = cmp.Or(secure.RootCAs, policy.RootCAs)
	base := network.NewTransport(secure)
	if config.Proxy != nil {
		base.Proxy = config.Proxy
	}
	transport, err := rest.HTTPWrappersForConfig(config, policy.Guard(base))
	if err != nil {
		return nil, err
	}
	return &Client{server: server, namespace: metav1.NamespaceDefault, policy: policy, http: &http.Client{
		Transport: transport,
		// client-go would send the token along to wherever a redirect points.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Server is the API server's address.
func (c *Client) Server() string { return c.server.Scheme + "://" + c.server.Host }

// Namespace is the kubeconfig's default namespace.
func (c *Client) Namespace() string { return c.namespace }

// DryRun returns a client whose writes the server authorises and validates but does not store.
func (c *Client) DryRun() *Client {
	dry := *c
	dry.dryRun = true
	return &dry
}

type request struct {
	method      string
	resource    schema.GroupVersionResource
	ref         Ref
	subresource string
	query       url.Values
	body        any
}

func (c *Client) url(r request) string {
	path := []string{"apis", r.resource.Group, r.resource.Version}
	if r.resource.Group == "" {
		path = []string{"api", r.resource.Version}
	}
	if r.ref.Namespace != "" {
		path = append(path, "namespaces", url.PathEscape(r.ref.Namespace))
	}
	address := c.server.JoinPath(append(path, r.resource.Resource, url.PathEscape(r.ref.Name), r.subresource)...)
	address.RawQuery = r.query.Encode()
	if c.dryRun && r.method != http.MethodGet {
		address.RawQuery = "dryRun=All"
	}
	return address.String()
}

func call[T any](ctx context.Context, c *Client, r request) (*T, error) {
	reply, err := c.send(ctx, r)
	if err != nil {
		return nil, err
	}
	object := new(T)
	if err := document.Decode(reply, object); err != nil {
		return nil, fmt.Errorf("reading the answer of %s about %s: %w", c.Server(), r.resource.Resource, err)
	}
	return object, nil
}

func (c *Client) send(ctx context.Context, r request) (reply []byte, err error) {
	if r.ref.Name == "." || r.ref.Name == ".." || r.ref.Namespace == "." || r.ref.Namespace == ".." {
		return nil, fmt.Errorf("%q is not an object's name", r.ref)
	}
	var body []byte
	if r.body != nil {
		if body, err = json.Marshal(r.body); err != nil {
			return nil, err
		}
	}
	err = c.policy.Retry(ctx, func() error {
		req, err := http.NewRequestWithContext(ctx, r.method, c.url(r), bytes.NewReader(body))
		if err != nil {
			return err
		}
		req.Header.Set("Accept", "application/json, */*")
		if r.method == http.MethodPatch {
			req.Header.Set("Content-Type", "application/merge-patch+json")
		} else if body != nil {
			req.Header.Set("Content-Type", "application/json")
		}
		resp, err := c.http.Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if reply, err = io.ReadAll(io.LimitReader(resp.Body, maxResponse+1)); err != nil {
			return err
		}
		if len(reply) > maxResponse {
			return errors.New("the API server's answer is larger than the limit of 64 MiB")
		}
		return statusError(r, resp, reply)
	})
	return reply, err
}

func statusError(r request, resp *http.Response, reply []byte) error {
	if resp.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	if resp.StatusCode < http.StatusBadRequest {
		return fmt.Errorf("the API server answered %s; redirects are not followed, so correct the kubeconfig's server", resp.Status)
	}
	failure := &apierrors.StatusError{}
	if json.Unmarshal(reply, &failure.ErrStatus) != nil || failure.ErrStatus.Kind != "Status" {
		failure = apierrors.NewGenericServerResponse(resp.StatusCode, strings.ToLower(r.method), r.resource.GroupResource(), r.ref.Name, "", 0, true)
	}
	if failure.ErrStatus.Reason == "" {
		return failure
	}
	return fmt.Errorf("Error from server (%s): %w", failure.ErrStatus.Reason, failure)
}
