package gitsource

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/nightshift/nightshift/pkg/internal/disk"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/network"
)

// httpServer speaks git's smart HTTP. Like git, it sends a credential only after it has been asked for one.
type httpServer struct {
	policy      network.Policy
	transport   http.RoundTripper
	base        url.URL
	credentials []*url.URL
	challenged  bool
}

func newHTTPServer(policy network.Policy, address *url.URL, credentialsFile string) (*httpServer, error) {
	server := &httpServer{policy: policy, transport: policy.Transport(), base: *address}
	server.base.User = nil
	if address.User != nil {
		server.credentials = append(server.credentials, address)
	}
	if credentialsFile == "" {
		return server, nil
	}
	text, err := disk.ReadText(credentialsFile, 1<<20)
	if err != nil {
		return nil, reason.BadCredentials.Default("", fmt.Errorf("reading the git credentials: %w", err))
	}
	for line := range strings.Lines(string(text)) {
		if entry, err := url.Parse(strings.TrimSpace(line)); err == nil && entry.User != nil {
			server.credentials = append(server.credentials, entry)
		}
	}
	return server, nil
}

func (s *httpServer) exchange(ctx context.Context, request []byte, read func(io.Reader) error) error {
	return s.policy.Retry(ctx, func() error {
		resp, err := s.send(ctx, request)
		if err == nil && resp.StatusCode == http.StatusUnauthorized && !s.challenged {
			_ = resp.Body.Close()
			s.challenged = true
			resp, err = s.send(ctx, request)
		}
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if err := checkResponse(resp); err != nil {
			return err
		}
		if request == nil { // A repository that has moved redirects the first request.
			s.base = *resp.Request.URL.JoinPath("../..")
			s.base.RawQuery = ""
		}
		return read(resp.Body)
	})
}

func checkResponse(resp *http.Response) error {
	switch resp.StatusCode {
	case http.StatusOK:
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound:
		// A forge answers 404 for a repository that the account may not see.
		return reason.Forbidden.Default(resp.Request.URL.Host, fmt.Errorf(
			"the server answered %s: check the URL, and for a private repository link a basic-auth secret "+
				"annotated tekton.dev/git-0 to the pipeline's service account", resp.Status))
	default:
		return fmt.Errorf("the server answered %s", resp.Status)
	}
	if !strings.HasPrefix(resp.Header.Get("Content-Type"), "application/x-git-upload-pack-") {
		return errors.New("the server does not speak git's smart HTTP protocol there: check the URL")
	}
	return nil
}

func (s *httpServer) send(ctx context.Context, request []byte) (*http.Response, error) {
	method, address := http.MethodPost, s.base.JoinPath("git-upload-pack")
	if request == nil {
		method, address = http.MethodGet, s.base.JoinPath("info/refs")
		address.RawQuery = "service=git-upload-pack"
	}
	req, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(request))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Git-Protocol", "version=2")
	req.Header.Set("User-Agent", "git/2 (nightshift)")
	if request != nil {
		req.Header.Set("Content-Type", "application/x-git-upload-pack-request")
		req.Header.Set("Accept", "application/x-git-upload-pack-result")
	}
	return (&http.Client{Transport: s}).Do(req)
}

// RoundTrip picks the credential for each request anew, so that none follows a redirect to another server.
func (s *httpServer) RoundTrip(req *http.Request) (*http.Response, error) {
	if user := s.credentialFor(req.URL); user != nil && s.challenged {
		password, _ := user.Password()
		req = req.Clone(req.Context())
		req.SetBasicAuth(user.Username(), password)
	}
	return s.transport.RoundTrip(req)
}

// credentialFor returns the entry for target's server that shares the longest path with it, else that server's first.
func (s *httpServer) credentialFor(target *url.URL) (user *url.Userinfo) {
	longest := -1
	for _, entry := range s.credentials {
		if originOf(entry) != originOf(target) {
			continue
		}
		path := Canonical(entry.Path)
		shared := 0
		if strings.HasPrefix(target.Path, path+"/") || strings.HasPrefix(target.Path, path+".git/") {
			shared = len(path) + 1
		}
		if shared > longest {
			longest, user = shared, entry.User
		}
	}
	return user
}

type origin struct{ scheme, host, port string }

func originOf(u *url.URL) origin {
	port := u.Port()
	switch {
	case port == "" && u.Scheme == "http":
		port = "80"
	case port == "" && u.Scheme == "https":
		port = "443"
	}
	return origin{scheme: u.Scheme, host: strings.ToLower(u.Hostname()), port: port}
}
