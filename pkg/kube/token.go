package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// CreateToken returns a new token of a service account. The server may shorten its lifetime. If boundTo is set, the
// token dies with that Secret, which must be in the account's namespace.
func (c *Client) CreateToken(
	ctx context.Context, account Ref, lifetime time.Duration, boundTo *corev1.Secret,
) (string, error) {
	var wanted authenticationv1.TokenRequest
	wanted.APIVersion, wanted.Kind = "authentication.k8s.io/v1", "TokenRequest"
	wanted.Spec.ExpirationSeconds = new(int64(lifetime.Seconds()))
	if boundTo != nil {
		wanted.Spec.BoundObjectRef = &authenticationv1.BoundObjectReference{
			APIVersion: "v1", Kind: "Secret", Name: boundTo.Name, UID: boundTo.UID,
		}
	}
	made, err := call[authenticationv1.TokenRequest](ctx, c, request{
		method: http.MethodPost, resource: corev1.SchemeGroupVersion.WithResource("serviceaccounts"),
		ref: account, subresource: "token", body: wanted,
	})
	if err != nil {
		return "", err
	}
	return made.Status.Token, nil
}

// ErrInsecure matches the refusal of an address at which a credential could be stolen on its way.
var ErrInsecure = errors.New("is reached without checking its certificate")

// Address returns how the client reaches its server, for a kubeconfig that will be used elsewhere. So the certificate
// authority is written in, and this machine's proxy is left out.
func (c *Client) Address() (*clientcmdapi.Cluster, error) {
	config := rest.CopyConfig(c.config)
	if config.Insecure || c.server.Scheme != "https" {
		return nil, fmt.Errorf("%s %w, and a task would do the same: log in with --certificate-authority",
			c.Server(), ErrInsecure)
	}
	if err := rest.LoadTLSFiles(config); err != nil {
		return nil, err
	}
	return &clientcmdapi.Cluster{
		Server: config.Host, TLSServerName: config.ServerName, CertificateAuthorityData: config.CAData,
	}, nil
}
