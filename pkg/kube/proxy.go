package kube

import (
	"crypto/x509"
	"errors"
	"net/url"

	"k8s.io/client-go/rest"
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
	return &client
}
