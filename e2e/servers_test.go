package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// A certificateAuthority is private: nothing trusts it unless told to. Its one certificate also serves for host.
type certificateAuthority struct {
	certificate tls.Certificate
	pem         string
}

func newAuthority() *certificateAuthority {
	key := tasktest.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "e2e"},
		IPAddresses:           []net.IP{net.ParseIP(host)},
		IsCA:                  true,
		BasicConstraintsValid: true,
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().Add(24 * time.Hour),
	}
	der := tasktest.Must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	if err := os.WriteFile(filepath.Join(work, "ca.crt"), text, 0o600); err != nil {
		panic(err)
	}
	return &certificateAuthority{tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, string(text)}
}

// serve returns host:port. Without an authority it speaks plain HTTP.
func serve(handler http.Handler, authority *certificateAuthority) string {
	listener := tasktest.Must(net.Listen("tcp", net.JoinHostPort(host, "0")))
	if authority != nil {
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{authority.certificate}})
	}
	server := &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = server.Serve(listener) }()
	return listener.Addr().String()
}
