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
	"path"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/internal/jobspec"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/scrub"
	"github.com/nightshift/nightshift/pkg/network"
)

// maxResponse is the limit on one object, alone or in a list.
const maxResponse = 64 << 20

var errTooLarge = errors.New("the API server's answer is larger than the limit of 64 MiB")

// ErrSecretRefused matches the error of a client from ConnectSecret whose credential the server refuses.
var ErrSecretRefused = errors.New("the kubeconfig has expired or was revoked")

// Client talks to one API server. Its errors work with k8s.io/apimachinery/pkg/api/errors.
type Client struct {
	server    *url.URL
	config    *rest.Config
	namespace string
	http      *http.Client
	policy    network.Policy
	dryRun    bool
	expires   time.Time
	// secret names the Secret that the credential came from, if that is known.
	secret string
	// warned has the server's warnings that have been shown.
	warned *sync.Map
	// throughProxy is set if the cluster proxy stands in front of the API server.
	throughProxy bool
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
	client := &Client{
		server: server, config: config, namespace: metav1.NamespaceDefault, policy: policy,
		expires: expiryOf(config), warned: new(sync.Map),
	}
	client.http = &http.Client{
		Transport: transport,
		// client-go would send the token along to wherever a redirect points.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return client, nil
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
	parts := []string{"apis", r.resource.Group, r.resource.Version}
	if r.resource.Group == "" {
		parts = []string{"api", r.resource.Version}
	}
	if r.ref.Namespace != "" {
		parts = append(parts, "namespaces", url.PathEscape(r.ref.Namespace))
	}
	address := c.server.JoinPath(append(parts, r.resource.Resource, url.PathEscape(r.ref.Name), r.subresource)...)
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
		return nil, c.unreadable(r, err)
	}
	scrub.Messages(object)
	return object, nil
}

func (c *Client) unreadable(r request, err error) error {
	return c.withReason(r, fmt.Errorf("reading the answer of %s about %s: %w", c.Server(), r.resource.Resource, err))
}

// send returns the whole reply.
func (c *Client) send(ctx context.Context, r request) (reply []byte, err error) {
	err = c.stream(ctx, r, func(body io.Reader) (err error) {
		reply, err = io.ReadAll(io.LimitReader(body, maxResponse+1))
		if len(reply) > maxResponse {
			return errTooLarge
		}
		return err
	})
	return reply, err
}

// stream calls read with the body of a good reply, and again after each temporary fault.
func (c *Client) stream(ctx context.Context, r request, read func(io.Reader) error) (err error) {
	if r.ref.Name == "." || r.ref.Name == ".." || r.ref.Namespace == "." || r.ref.Namespace == ".." {
		return fmt.Errorf("%q is not an object's name", r.ref)
	}
	var body []byte
	if r.body != nil {
		if body, err = json.Marshal(r.body); err != nil {
			return err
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
			return c.withProxysWords(err)
		}
		defer resp.Body.Close()
		c.showWarnings(resp)
		if c.throughProxy && isProxysOwn(resp) {
			return c.advise(proxyError(resp))
		}
		if resp.StatusCode >= http.StatusMultipleChoices {
			return c.advise(statusError(r, resp))
		}
		return read(resp.Body)
	})
	return c.withReason(r, err)
}

// withReason gives a default reason to the failure of a request.
func (c *Client) withReason(r request, err error) error {
	switch {
	case apierrors.IsUnauthorized(err):
		return reason.SecretRefused.Default(c.secret, err)
	case apierrors.IsForbidden(err):
		return reason.Forbidden.Default(c.Server(), err)
	case apierrors.IsNotFound(err):
		return reason.NotFound.Default(path.Join(r.resource.Resource, r.ref.Namespace, r.ref.Name), err)
	}
	return reason.RequestFailed.Default(c.Server(), err)
}

// showWarnings logs each of the server's warnings once. They are how it says that an API or a token will stop working.
func (c *Client) showWarnings(resp *http.Response) {
	warnings, _ := utilnet.ParseWarningHeaders(resp.Header.Values("Warning"))
	for _, warning := range warnings {
		if _, shown := c.warned.LoadOrStore(warning.Text, true); !shown {
			jobspec.Logger(c.policy.Log).Warnf("%s warns: %s", c.Server(), scrub.Text(warning.Text))
		}
	}
}

// advise names the Secret whose credential the server has refused.
func (c *Client) advise(err error) error {
	if c.secret == "" || !apierrors.IsUnauthorized(err) {
		return err
	}
	return reason.SecretRefused.Errorf(c.secret,
		"%w: %w, so replace the key kubeconfig of the secret %s", err, ErrSecretRefused, c.secret)
}

func statusError(r request, resp *http.Response) error {
	if resp.StatusCode < http.StatusBadRequest {
		return fmt.Errorf("the API server answered %s; redirects are not followed, so correct the kubeconfig's server",
			resp.Status)
	}
	reply, err := io.ReadAll(io.LimitReader(resp.Body, maxResponse))
	if err != nil {
		return err
	}
	failure := &apierrors.StatusError{}
	if json.Unmarshal(reply, &failure.ErrStatus) != nil || failure.ErrStatus.Kind != "Status" {
		verb, resource := strings.ToLower(r.method), r.resource.GroupResource()
		failure = apierrors.NewGenericServerResponse(resp.StatusCode, verb, resource, r.ref.Name, "", 0, true)
	}
	if failure.ErrStatus.Reason == "" {
		return failure
	}
	return fmt.Errorf("Error from server (%s): %w", failure.ErrStatus.Reason, failure)
}
