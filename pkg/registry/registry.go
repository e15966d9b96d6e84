// Package registry reads from and writes to container registries. It picks credentials by the longest matching path,
// pings each registry once however many repositories it is asked about, and tells a missing image from an outage.
package registry

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/network"
)

// Parallelism is how many requests a caller should have under way at once.
const Parallelism = 16

var (
	// ErrNotFound matches the registry's answer that it has no such repository, manifest or blob.
	ErrNotFound = errors.New("not found")
	// ErrDenied matches a refusal, which leaves open whether the repository exists: Quay refuses one that does not.
	ErrDenied = errors.New("access denied")
	// ErrNoPlatform says that an index has no image for any platform.
	ErrNoPlatform = reason.NotFound.Sentinel("the index has no image for any platform")
	// ErrOffline says that Options.OnlyHost kept a registry from being asked.
	ErrOffline = reason.RequestFailed.Sentinel("this run is offline")
)

// Options adjust a Client. The zero value is anonymous, and uses TLS except with a loopback registry that lacks it.
type Options struct {
	// AuthFiles are in the format of Docker's config.json. The first that has a login for a repository gives it. The
	// credential helpers that they name are run.
	AuthFiles []string
	// SkipBadAuthFiles passes over a file that cannot be read, where New would fail. It is for files that nobody named.
	SkipBadAuthFiles bool
	PlainHTTP        bool
	SkipTLSVerify    bool
	// OnlyHost, if set, is the one registry that may be asked. For any other, the error matches ErrOffline.
	OnlyHost string
}

// Client is safe for concurrent use.
type Client struct {
	policy    network.Policy
	options   Options
	keychain  *keychain
	transport http.RoundTripper

	pings    sync.Map // by registry: *sharedPing
	down     sync.Map // the registries whose ping has run out of retries
	sessions sync.Map // by registry and scope: http.RoundTripper
}

// New returns a client. It makes no request.
func New(policy network.Policy, options Options) (*Client, error) {
	keys, err := readKeychain(options)
	if err != nil {
		return nil, reason.BadCredentials.Default("", err)
	}
	base := network.NewTransport(&tls.Config{RootCAs: policy.RootCAs, InsecureSkipVerify: options.SkipTLSVerify})
	client := &Client{policy: policy, options: options, keychain: keys}
	client.transport = client.refusePlainText(policy.Guard(base))
	return client, nil
}

// do runs op against repo, with retries, and explains its failure. action is the scope to log in for: pull or push.
func (c *Client) do(ctx context.Context, repo name.Repository, action string, op func(...remote.Option) error) error {
	if only := c.options.OnlyHost; only != "" && only != repo.RegistryStr() {
		return fmt.Errorf("%w, so %s is not asked", ErrOffline, repo.RegistryStr())
	}
	err := c.policy.Retry(ctx, func() error {
		session, err := c.session(ctx, repo, action)
		if err != nil {
			return err
		}
		noRetries := remote.WithRetryBackoff(remote.Backoff{Steps: 1})
		return op(remote.WithContext(ctx), remote.WithTransport(session), noRetries)
	})
	answer, ok := errors.AsType[*transport.Error](err)
	if !ok {
		return reason.RequestFailed.Default(repo.RegistryStr(), err)
	}
	// A 404 of the token server, or of a proxy, does not say that the image is missing.
	aboutRepo := answer.Request != nil && strings.Contains(answer.Request.URL.Path, repo.RepositoryStr()+"/")
	switch {
	case answer.StatusCode == http.StatusNotFound && aboutRepo:
		return reason.NotFound.Default(repo.String(), fmt.Errorf("%w in the registry%s", ErrNotFound, diagnosis(answer)))
	case answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden:
		return reason.Forbidden.Default(repo.RegistryStr(), denial(repo, c.keychain.find(ctx, repo)))
	}
	return reason.RequestFailed.Default(repo.RegistryStr(), err)
}

// denial explains a 401 or a 403. used is the login that the registry was given.
func denial(repo name.Repository, used login) error {
	cause := "there are no credentials for " + repo.String()
	if used.source != "" {
		cause = "the registry refused the credentials of " + used.source
	} else if used.problem != "" {
		cause += " (" + used.problem + ")"
	}
	return fmt.Errorf("%w: %s, or the repository does not exist", ErrDenied, cause)
}

// diagnosis returns the registry's error code as " (manifest unknown)", or "" if it gave none.
func diagnosis(answer *transport.Error) string {
	if len(answer.Errors) == 0 {
		return ""
	}
	code := strings.ToLower(string(answer.Errors[0].Code))
	return " (" + strings.ReplaceAll(code, "_", " ") + ")"
}
