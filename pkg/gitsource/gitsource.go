// Package gitsource answers questions about a remote git repository without cloning it, and over HTTP without a git
// program: what a commit is called, and what one file holds.
package gitsource

import (
	"context"
	"errors"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/scrub"
	"github.com/nightshift/nightshift/pkg/network"
)

// ErrUnknownCommit matches a server's answer that it has no such commit.
var ErrUnknownCommit = reason.NotFound.Sentinel("the repository has no such commit")

// Client reads repositories. The zero value is anonymous and follows only http and https URLs.
type Client struct {
	Network network.Policy
	// CredentialsFile is in the format of git-credential-store, which is what Tekton writes.
	CredentialsFile string
	// Checkouts maps a URL to a directory that stands in for it. Reading a directory needs the git program.
	Checkouts map[string]string
	// AllowLocal also follows file URLs and absolute paths.
	AllowLocal bool
}

// Unlike in running text, a password here may have a space in it.
var userInfo = regexp.MustCompile(`://[^/]*@`)

// Canonical returns a repository's URL in a form that is safe to show and to compare: without credentials, a query,
// a final slash or ".git".
func Canonical(repository string) string {
	return strings.TrimSuffix(strings.TrimRight(WithoutLogin(repository), "/"), ".git")
}

// WithoutLogin returns a repository's URL without credentials or a query, and otherwise as its server knows it.
func WithoutLogin(repository string) string {
	repository = userInfo.ReplaceAllString(scrub.Text(repository), "://")
	if end := strings.IndexAny(repository, "?#"); end >= 0 && strings.Contains(repository, "://") {
		repository = repository[:end]
	}
	return repository
}

func (c Client) connect(ctx context.Context, repository string) (*session, error) {
	for original, dir := range c.Checkouts {
		if Canonical(original) == Canonical(repository) {
			return newSession(ctx, localServer{dir})
		}
	}
	address, err := url.Parse(repository)
	switch {
	case err == nil && (address.Scheme == "https" || address.Scheme == "http"):
		server, err := newHTTPServer(c.Network, address, c.CredentialsFile)
		if err != nil {
			return nil, err
		}
		return newSession(ctx, server)
	case c.AllowLocal && filepath.IsAbs(strings.TrimPrefix(repository, "file://")):
		return newSession(ctx, localServer{strings.TrimPrefix(repository, "file://")})
	}
	return nil, errors.New("only well-formed http and https URLs are followed")
}

// failed gives a reason to a failure to read a repository, unless it has one.
func failed(repository string, err error) error {
	return reason.RequestFailed.Default(Canonical(repository), err)
}
