package registry

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/nightshift/nightshift/pkg/network"
)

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
	challenge, err := c.ping(ctx, host)
	if err != nil {
		return nil, err
	}
	auth := c.keychain.find(ctx, repo).authenticator()
	pinned := pinScheme(host.Name(), challenge.Insecure, c.transport)
	token := &transport.Token{}
	if strings.EqualFold(challenge.Scheme, "bearer") {
		token, err = transport.Exchange(ctx, host, auth, pinned, []string{repo.Scope(action)}, challenge)
		if err != nil {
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

// A sharedPing is one ping of a registry. Every caller that waits for it gets the same answer.
type sharedPing struct {
	done      chan struct{}
	challenge *transport.Challenge
	err       error
	// stopped is set if the caller that sent the ping was cancelled. The other callers must then send their own.
	stopped bool
}

// ping asks a registry how to log in, and keeps the answer. A failure is not kept: the next call asks again.
func (c *Client) ping(ctx context.Context, host name.Registry) (*transport.Challenge, error) {
	entry, wasSent := c.pings.LoadOrStore(host.Name(), &sharedPing{done: make(chan struct{})})
	shared := entry.(*sharedPing)
	if !wasSent {
		if shared.challenge, shared.err = c.sendPing(ctx, host); shared.err != nil {
			shared.stopped = ctx.Err() != nil
			c.pings.Delete(host.Name())
		}
		close(shared.done)
		return shared.challenge, shared.err
	}
	select {
	case <-shared.done:
	case <-ctx.Done():
		return nil, network.Unavailable(context.Cause(ctx))
	}
	if shared.stopped && ctx.Err() == nil {
		return c.ping(ctx, host)
	}
	return shared.challenge, shared.err
}

// sendPing pings a registry, with retries. If an earlier ping ran out of retries it tries only once, so that a
// registry that is down does not cost a round of retries for each image.
func (c *Client) sendPing(ctx context.Context, host name.Registry) (challenge *transport.Challenge, err error) {
	_, wasDown := c.down.Load(host.Name())
	err = c.policy.Retry(ctx, func() (err error) {
		challenge, err = transport.Ping(ctx, host, c.transport)
		if wasDown && errors.Is(err, network.ErrUnavailable) {
			return network.Unavailable(err) // Retry does not repeat this.
		}
		return err
	})
	if errors.Is(err, network.ErrUnavailable) && ctx.Err() == nil {
		c.down.Store(host.Name(), true)
	}
	return challenge, err
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// pinScheme keeps all requests to host on the scheme that its ping was answered on, redirects included.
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
		loopback := host == "localhost" || net.ParseIP(host).IsLoopback()
		if req.URL.Scheme == "http" && !c.options.PlainHTTP && !loopback {
			return nil, errors.New("plain HTTP is used only with a loopback registry")
		}
		return next.RoundTrip(req)
	})
}
