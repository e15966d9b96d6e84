package kube

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/nightshift/nightshift/pkg/internal/scrub"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/network"
)

// Proxy is a server that passes on, under /NAME, the API of each of many clusters.
type Proxy struct{ root *Client }

// Proxy returns the proxy at address, to which this client's credential is then sent. Its certificate may come from the
// client's own authority, the policy's or the system's.
func (c *Client) Proxy(address string) (Proxy, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "https" || parsed.Host == "" || parsed.User != nil {
		return Proxy{}, errors.New("the cluster proxy is sent the hub's credential, " +
			"so it must be an https URL with no login in it")
	}
	config := rest.CopyConfig(c.config)
	if err := rest.LoadTLSFiles(config); err != nil {
		return Proxy{}, err
	}
	policy := c.policy
	if policy.RootCAs != nil {
		policy.RootCAs = policy.RootCAs.Clone()
	} else if policy.RootCAs, err = x509.SystemCertPool(); err != nil {
		return Proxy{}, err
	}
	policy.RootCAs.AppendCertsFromPEM(config.CAData)
	config.Host, config.ServerName, config.CAFile, config.CAData = address, "", "", nil
	config.Insecure = false // That setting was for the hub, and this is another server.
	root, err := New(config, policy)
	return Proxy{root}, err
}

// Cluster returns a client for one cluster. They all share their connections.
func (p Proxy) Cluster(name string) *Client {
	client := *p.root
	client.server = p.root.server.JoinPath(url.PathEscape(name))
	client.throughProxy = true
	return &client
}

// isProxysOwn reports whether the proxy has refused a request itself. An API server would answer in JSON.
func isProxysOwn(resp *http.Response) bool {
	refused := resp.StatusCode == http.StatusBadRequest || resp.StatusCode == http.StatusUnauthorized
	return refused && !strings.Contains(resp.Header.Get("Content-Type"), "json")
}

// proxyError is an outage: the proxy answers 400 if its tunnel is down, and 401 if it could not have the token
// reviewed. Only its words tell a token that is really bad.
func proxyError(resp *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 1024))
	text := fmt.Sprintf("the cluster proxy answered %s: %s", resp.Status, scrub.Text(words.OneLine(string(body))))
	if strings.Contains(text, "token is neither valid") {
		return apierrors.NewUnauthorized(text)
	}
	return network.Temporary(errors.New(text))
}

// withProxysWords adds the cause that the proxy gives with a 502.
func (c *Client) withProxysWords(err error) error {
	if answer, ok := errors.AsType[*network.StatusError](err); ok && c.throughProxy && answer.PlainText != "" {
		return fmt.Errorf("%w: %s", err, scrub.Text(words.OneLine(answer.PlainText)))
	}
	return err
}
