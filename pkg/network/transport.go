package network

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/version"
)

// A request that keeps making progress may last this many timeouts in all.
const timeoutsPerRequest = 20

// Transport returns a guarded transport that honours the proxy variables and trusts p.RootCAs.
func (p Policy) Transport() http.RoundTripper {
	return p.Guard(NewTransport(&tls.Config{RootCAs: p.RootCAs}))
}

// NewTransport returns an unguarded transport with the given TLS settings, for Guard to wrap.
func NewTransport(config *tls.Config) *http.Transport {
	base := http.DefaultTransport.(*http.Transport).Clone()
	base.TLSClientConfig = config
	base.MaxIdleConnsPerHost = base.MaxIdleConns
	return base
}

// Guard gives each request of base its deadline and our name. It turns resets, stalls, cut-off bodies and the statuses
// 408, 429 and 5xx into errors that Retry repeats.
func (p Policy) Guard(base http.RoundTripper) http.RoundTripper {
	if p.base != nil {
		base = p.base
	}
	return guard{base: base, timeout: p.timeout()}
}

type guard struct {
	base    http.RoundTripper
	timeout time.Duration
}

func (g guard) RoundTrip(req *http.Request) (*http.Response, error) {
	w := newWatchdog(req.Context(), g.timeout)
	req = req.Clone(w.ctx)
	if req.Header.Get("User-Agent") == "" {
		req.Header.Set("User-Agent", version.UserAgent())
	}
	unknownLength := req.ContentLength <= 0 && req.Body != nil && req.Body != http.NoBody
	if req.ContentLength > 1<<20 || unknownLength {
		req.Body = upload{req.Body, w}
	}
	resp, err := g.base.RoundTrip(req)
	if err != nil {
		defer w.stop()
		return nil, w.explain(err)
	}
	resp.Body = download{resp.Body, w}
	if !isTemporaryStatus(resp.StatusCode) {
		return resp, nil
	}
	defer resp.Body.Close()
	return nil, statusFault(resp)
}

func isTemporaryStatus(code int) bool {
	return code == http.StatusRequestTimeout || code == http.StatusTooManyRequests ||
		code >= 500 && code != http.StatusNotImplemented
}

// An API server passes on the refusal of etcd, or of its client for etcd, as a 500.
var tooLargeToStore = regexp.MustCompile(`etcdserver: request is too large|trying to send message larger than max`)

func statusFault(resp *http.Response) error {
	text := "the server answered " + resp.Status
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 2048))
	if message := gjson.GetBytes(body, "message").Str; message != "" {
		text += ": " + message
	}
	if tooLargeToStore.MatchString(text) {
		return fmt.Errorf("%w: %s", ErrTooLarge, text)
	}
	seconds, _ := strconv.Atoi(resp.Header.Get("Retry-After"))
	answer := &StatusError{text: text}
	if strings.HasPrefix(resp.Header.Get("Content-Type"), "text/plain") {
		answer.PlainText = string(body)
	}
	return &outage{error: answer, temporary: true, retryAfter: time.Duration(seconds) * time.Second}
}

// StatusError is an answer of 408, 429 or 5xx.
type StatusError struct {
	text string
	// PlainText is the body, if it is that. The message leaves it out, since a server may echo a secret URL.
	PlainText string
}

func (e *StatusError) Error() string { return e.text }

// A watchdog cancels one request when it stalls.
type watchdog struct {
	caller, ctx context.Context
	cancel      context.CancelFunc
	timer       *time.Timer
	timeout     time.Duration
}

func newWatchdog(caller context.Context, timeout time.Duration) *watchdog {
	ctx, cancel := context.WithTimeout(caller, timeoutsPerRequest*timeout)
	timer := time.AfterFunc(timeout, cancel)
	return &watchdog{caller: caller, ctx: ctx, cancel: cancel, timer: timer, timeout: timeout}
}

func (w *watchdog) feed() { w.timer.Reset(w.timeout) }

func (w *watchdog) stop() {
	w.timer.Stop()
	w.cancel()
}

func (w *watchdog) explain(err error) error {
	if w.caller.Err() != nil {
		return Unavailable(context.Cause(w.caller))
	}
	if w.ctx.Err() != nil {
		return &outage{error: fmt.Errorf("no answer within %s", w.timeout), temporary: true}
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound {
		return Unavailable(err)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%w (a private CA belongs in the trusted-ca ConfigMap, or in the system's roots)", err)
	}
	if isWrongInput(err) {
		return err
	}
	return &outage{error: err, temporary: true}
}

// net/http and crypto/tls give these no type: a token with a line break in it, and a refused client certificate.
var badCredential = regexp.MustCompile(`net/http: invalid header field|remote error: tls: .*certificate`)

// isWrongInput reports whether the address or the credential is at fault, so that waiting cannot help.
func isWrongInput(err error) bool {
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	_, badAddress := errors.AsType[*net.AddrError](err)
	return notTLS || badAddress || badCredential.MatchString(err.Error())
}

type upload struct {
	io.ReadCloser
	watchdog *watchdog
}

func (u upload) Read(p []byte) (int, error) {
	u.watchdog.feed()
	return u.ReadCloser.Read(p)
}

type download struct {
	io.ReadCloser
	watchdog *watchdog
}

func (d download) Read(p []byte) (int, error) {
	d.watchdog.feed()
	n, err := d.ReadCloser.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // Only io.EOF itself is a clean end.
		err = d.watchdog.explain(err)
	}
	return n, err
}

func (d download) Close() error {
	defer d.watchdog.stop()
	return d.ReadCloser.Close()
}
