package kube

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/client-go/rest"
)

// Expires is when the client's credential stops working, or zero if the credential does not say.
func (c *Client) Expires() time.Time { return c.expires }

// expiryOf reads a client certificate, or the claim exp of a JSON Web Token.
func expiryOf(config *rest.Config) time.Time {
	if block, _ := pem.Decode(config.CertData); block != nil {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			return certificate.NotAfter.UTC()
		}
	}
	parts := strings.Split(config.BearerToken, ".")
	if len(parts) != 3 {
		return time.Time{}
	}
	claims, _ := base64.RawURLEncoding.DecodeString(parts[1])
	seconds := gjson.GetBytes(claims, "exp").Int()
	if seconds <= 0 {
		return time.Time{}
	}
	return time.Unix(seconds, 0).UTC()
}
