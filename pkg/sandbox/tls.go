package sandbox

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"
)

// NewTLSServer is httptest.NewTLSServer with the certificate that every Cluster's kubeconfig trusts. Use it for a
// server that is reached with such a kubeconfig, such as a cluster proxy.
func NewTLSServer(handler http.Handler) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	startTLS(server)
	return server
}

// startTLS chooses a cheap handshake. With httptest's RSA key and Go's default key exchange, handshakes take a third
// of a test's time.
func startTLS(server *httptest.Server) {
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate()}, CurvePreferences: []tls.CurveID{tls.X25519}}
	server.StartTLS()
}

// certificate is for loopback, and is its own authority. It is valid at any time that a test may simulate.
var certificate = sync.OnceValue(func() tls.Certificate {
	key := value(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject:               pkix.Name{Organization: []string{"nightshift sandbox"}},
		NotBefore:             time.Unix(0, 0),
		NotAfter:              time.Now().AddDate(100, 0, 0),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IsCA:                  true,
		BasicConstraintsValid: true,
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
	}
	der := value(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
})
