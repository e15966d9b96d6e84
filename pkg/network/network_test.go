package network_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/network"
)

// quick is a policy whose retries take less than a second in all.
var quick = network.Policy{Timeout: 2 * time.Second}

func get(ctx context.Context, policy network.Policy, address string) (body []byte, err error) {
	err = policy.Retry(ctx, func() error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		if err != nil {
			return err
		}
		resp, err := (&http.Client{Transport: policy.Transport()}).Do(request)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		body, err = io.ReadAll(resp.Body)
		return err
	})
	return body, err
}

func Example() {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 1 {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	defer server.Close()

	policy := network.Policy{Timeout: 5 * time.Second}
	client := &http.Client{Transport: policy.Transport()}
	err := policy.Retry(context.Background(), func() error {
		resp, err := client.Get(server.URL)
		if err != nil {
			return err
		}
		return resp.Body.Close()
	})
	fmt.Println(requests.Load(), err)
	// Output: 2 <nil>
}

func TestPassingFaults(t *testing.T) {
	for name, fault := range map[string]http.HandlerFunc{
		"500":   func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) },
		"429":   func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) },
		"reset": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"hang":  func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"cut": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "5")
			fmt.Fprint(w, "wh")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var faults atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if faults.Add(-1) >= 0 {
					fault(w, r)
					return
				}
				fmt.Fprint(w, "whole")
			}))
			defer server.Close()
			policy := network.Policy{Timeout: 300 * time.Millisecond}

			faults.Store(2)
			body, err := get(t.Context(), policy, server.URL)
			expect.NoError(t, err)
			expect.Equal(t, string(body), "whole")

			faults.Store(100)
			if _, err = get(t.Context(), policy, server.URL); !errors.Is(err, network.ErrUnavailable) || faults.Load() < 94 {
				t.Errorf("got %v after %d requests, want an outage after 6", err, 100-faults.Load())
			}
		})
	}
}

func TestUnknownHostIsNotRetried(t *testing.T) {
	dials := 0
	base := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		dials++
		return nil, &net.DNSError{Err: "no such host", IsNotFound: true}
	}}
	err := quick.Retry(t.Context(), func() error {
		_, err := (&http.Client{Transport: quick.Guard(base)}).Get("http://host.invalid")
		return err
	})
	if dials != 1 || !errors.Is(err, network.ErrUnavailable) {
		t.Errorf("got %v after %d dials, want an outage after one", err, dials)
	}
}

func TestARequestThatCanNeverWorkIsNoOutage(t *testing.T) {
	open := httptest.NewServer(http.NotFoundHandler())
	defer open.Close()
	mutual := httptest.NewUnstartedServer(http.NotFoundHandler())
	mutual.Config.ErrorLog = log.New(io.Discard, "", 0)
	// With TLS 1.3 the refusal comes after the handshake, and a reset may overtake it.
	mutual.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, MaxVersion: tls.VersionTLS12}
	mutual.StartTLS()
	defer mutual.Close()
	policy := network.Policy{Timeout: 2 * time.Second, RootCAs: x509.NewCertPool()}
	policy.RootCAs.AddCert(mutual.Certificate())

	for want, c := range map[string]struct{ address, token string }{
		"invalid header field value": {open.URL, "made-up\n"},
		"invalid port":               {"http://127.0.0.1:644300", "made-up"},
		"tls: unknown certificate":   {mutual.URL, "made-up"},
	} {
		t.Run(want, func(t *testing.T) {
			request := expect.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, c.address, nil))
			request.Header.Set("Authorization", "Bearer "+c.token)
			// The server does not trust its own certificate in a client's hands.
			base := network.NewTransport(&tls.Config{RootCAs: policy.RootCAs, Certificates: mutual.TLS.Certificates})
			tries := 0
			err := policy.Retry(t.Context(), func() error {
				tries++
				_, err := policy.Guard(base).RoundTrip(request)
				return err
			})
			expect.ErrorContains(t, err, want)
			expect.Lacks(t, err.Error(), "made-up")
			expect.Equal(t, errors.Is(err, network.ErrUnavailable), false)
			expect.Equal(t, tries, 1)
		})
	}
}

func TestPrivateCA(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	_, err := get(t.Context(), quick, server.URL)
	expect.ErrorContains(t, err, "unknown authority", "trusted-ca")
	expect.Equal(t, errors.Is(err, network.ErrUnavailable), false)

	policy := network.Policy{RootCAs: x509.NewCertPool()}
	policy.RootCAs.AddCert(server.Certificate())
	_, err = get(t.Context(), policy, server.URL)
	expect.NoError(t, err)
}

func TestAnObjectTooLargeToStoreIsNoOutage(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		http.Error(w, `{"kind": "Status", "message": "etcdserver: request is too large"}`, http.StatusInternalServerError)
	}))
	defer server.Close()
	_, err := get(t.Context(), quick, server.URL)
	expect.Equal(t, errors.Is(err, network.ErrTooLarge), true)
	expect.Equal(t, errors.Is(err, network.ErrUnavailable), false)
	expect.Equal(t, requests.Load(), 1)
}
