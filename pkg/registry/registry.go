// Package registry reads from and writes to container registries. It picks credentials by the longest matching path,
// greets each registry once however many repositories it is asked about, and tells a missing image from an outage.
package registry

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/nightshift/nightshift/pkg/network"
)

// Parallelism is how many requests a caller should have under way at once.
const Parallelism = 16

var (
	// ErrNotFound matches the registry's word that it has no such thing.
	ErrNotFound = errors.New("not found")
	// ErrDenied matches a refusal, which leaves open whether the thing exists.
	ErrDenied = errors.New("access denied")
	// ErrNoPlatform says that an index has no image for any platform.
	ErrNoPlatform = errors.New("the index has no image for any platform")
)

// Options adjust a Client. The zero value is anonymous, and uses TLS except with a loopback registry that lacks it.
type Options struct {
	// AuthFile is a file in the format of Docker's config.json. Credential helpers are not run.
	AuthFile      string
	PlainHTTP     bool
	SkipTLSVerify bool
}

// Client is safe for concurrent use.
type Client struct {
	policy    network.Policy
	options   Options
	keychain  keychain
	transport http.RoundTripper

	greetings sync.Map // by registry: func() (*transport.Challenge, error)
	sessions  sync.Map // by registry and scope: http.RoundTripper
}

// New returns a client. It makes no request.
func New(policy network.Policy, options Options) (*Client, error) {
	keys, err := readKeychain(options.AuthFile)
	if err != nil {
		return nil, err
	}
	base := network.NewTransport(&tls.Config{RootCAs: policy.RootCAs, InsecureSkipVerify: options.SkipTLSVerify})
	client := &Client{policy: policy, options: options, keychain: keys}
	client.transport = client.refusePlainText(policy.Guard(base))
	return client, nil
}

// do runs op against repo, with retries, and explains its failure.
func (c *Client) do(ctx context.Context, repo name.Repository, action string, op func(...remote.Option) error) error {
	entry, _ := c.keychain.find(repo)
	err := c.policy.Retry(ctx, func() error {
		session, err := c.session(ctx, repo, action)
		if err != nil {
			return err
		}
		return op(remote.WithContext(ctx), remote.WithTransport(session), remote.WithRetryBackoff(remote.Backoff{Steps: 1}))
	})
	answer, ok := errors.AsType[*transport.Error](err)
	switch {
	case ok && answer.StatusCode == http.StatusNotFound && answer.Request != nil && strings.Contains(answer.Request.URL.Path, repo.RepositoryStr()+"/"):
		return fmt.Errorf("%w in the registry%s", ErrNotFound, diagnosis(answer))
	case ok && (answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden):
		if entry == "" {
			return fmt.Errorf("%w: there are no credentials for %s", ErrDenied, repo)
		}
		return fmt.Errorf("%w: the registry refused the credentials of the entry %q", ErrDenied, entry)
	}
	return err
}

func diagnosis(answer *transport.Error) string {
	if len(answer.Errors) == 0 {
		return ""
	}
	return " (" + strings.ToLower(strings.ReplaceAll(string(answer.Errors[0].Code), "_", " ")) + ")"
}

// session returns a transport that is logged in to repo.
func (c *Client) session(ctx context.Context, repo name.Repository, action string) (http.RoundTripper, error) {
	key := repo.RegistryStr() + " " + repo.Scope(action)
	if known, ok := c.sessions.Load(key); ok {
		return known.(http.RoundTripper), nil
	}
	host := repo.Registry
	if c.options.PlainHTTP {
		host, _ = name.NewRegistry(host.Name(), name.Insecure)
	}
	challenge, err := c.greet(ctx, host)
	if err != nil {
		return nil, err
	}
	_, auth := c.keychain.find(repo)
	pinned := pinScheme(host.Name(), challenge.Insecure, c.transport)
	token := &transport.Token{}
	if strings.EqualFold(challenge.Scheme, "bearer") {
		if token, err = transport.Exchange(ctx, host, auth, pinned, []string{repo.Scope(action)}, challenge); err != nil {
			return nil, err
		}
		if token.Token == "" {
			token.Token = token.AccessToken
		}
	}
	session, err := transport.FromToken(host, auth, pinned, challenge, token)
	if err == nil {
		c.sessions.Store(key, session)
	}
	return session, err
}

// greet asks a registry how to log in. A failure is remembered too, so that a registry that is down costs one round
// of retries and not one for each image.
func (c *Client) greet(ctx context.Context, host name.Registry) (*transport.Challenge, error) {
	greeting, _ := c.greetings.LoadOrStore(host.Name(), sync.OnceValues(func() (challenge *transport.Challenge, err error) {
		err = c.policy.Retry(ctx, func() (err error) {
			challenge, err = transport.Ping(ctx, host, c.transport)
			return err
		})
		if ctx.Err() != nil {
			c.greetings.Delete(host.Name())
		}
		return challenge, err
	}))
	return greeting.(func() (*transport.Challenge, error))()
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// pinScheme keeps all requests to host on the scheme that it was greeted with, redirects included.
func pinScheme(host string, plain bool, next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(req *http.Request) (*http.Response, error) {
		if req.URL.Host == host {
			req = req.Clone(req.Context())
			req.URL.Scheme = "https"
			if plain {
				req.URL.Scheme = "http"
			}
		}
		return next.RoundTrip(req)
	})
}

// refusePlainText stops go-containerregistry from falling back to HTTP for any private address.
func (c *Client) refusePlainText(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(req *http.Request) (*http.Response, error) {
		host := req.URL.Hostname()
		if req.URL.Scheme == "http" && !c.options.PlainHTTP && host != "localhost" && !net.ParseIP(host).IsLoopback() {
			return nil, errors.New("plain HTTP is used only with a loopback registry")
		}
		return next.RoundTrip(req)
	})
}
