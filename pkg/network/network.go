// Package network holds the rules that every request follows: a deadline, bounded retries of temporary faults, and one
// error that tells an outage from a refusal.
package network

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/scrub"

	"github.com/cenkalti/backoff/v5"
	"github.com/sirupsen/logrus"
)

const (
	defaultTimeout = 30 * time.Second
	attempts       = 6
	// longestPause keeps a patient request from sleeping long after the server is back.
	longestPause = 10 * time.Second
)

// ErrUnavailable matches, with errors.Is, any failure to reach a server. Trying again later may help.
var ErrUnavailable = errors.New("unavailable")

// ErrTooLarge matches a Kubernetes API server's answer that an object has outgrown what etcd stores. Its status is
// 500, but it is no outage, and a retry cannot help.
var ErrTooLarge = errors.New("the object is too large to store")

// Policy says how requests are made. The zero value is ready to use.
type Policy struct {
	// Timeout is how long a request may go without progress; 30 seconds if zero. The pause before the first retry
	// is a hundredth of it, and doubles each time.
	Timeout time.Duration
	// RootCAs are the trusted certificate authorities; the system's if nil.
	RootCAs *x509.CertPool
	// Log, if set, is told of each retry, and of the warnings that an API server sends.
	Log logrus.FieldLogger

	patience *patience
	base     http.RoundTripper
}

// patience is shared by the copies of a Policy.
type patience struct {
	limit time.Duration
	spent atomic.Bool
}

// WithPatience returns a policy that goes on retrying until an outage has lasted for limit. Once one request has
// waited that long and failed, no other does: a server that stays down costs a run the limit only once.
func (p Policy) WithPatience(limit time.Duration) Policy {
	p.patience = &patience{limit: limit}
	return p
}

// WithTransport returns a policy whose requests all go through base, whatever their host. A simulation uses it to do
// without the network. Its pauses are not random, so that a run can be repeated.
func (p Policy) WithTransport(base http.RoundTripper) Policy {
	p.base = base
	return p
}

// keepsRetrying reports whether to go on after an outage has lasted this long.
func (p *patience) keepsRetrying(lasted time.Duration) bool {
	if p == nil {
		return false
	}
	if lasted >= p.limit {
		p.spent.Store(true)
	}
	return !p.spent.Load()
}

func (p Policy) timeout() time.Duration { return cmp.Or(p.Timeout, defaultTimeout) }

// Retry calls op until it succeeds, fails for good, or has met six temporary faults and used up the policy's patience.
// Only errors from the policy's transports count as temporary. op should include reading the response, so that a
// cut-off body is retried too.
func (p Policy) Retry(ctx context.Context, op func() error) error {
	pauses := &backoff.ExponentialBackOff{
		InitialInterval: p.timeout() / 100, Multiplier: 2, RandomizationFactor: 0.25,
		MaxInterval: min(p.timeout(), longestPause),
	}
	if p.base != nil {
		pauses.RandomizationFactor = 0
	}
	var last error
	notify := func(_ error, pause time.Duration) {
		if p.Log != nil {
			p.Log.Infof("Trying again in %s: %v", pause.Round(time.Millisecond), last)
		}
	}
	var firstFault time.Time
	faults := 0
	_, _ = backoff.Retry(ctx, func() (struct{}, error) {
		last = scrub.Error(op())
		fault, ok := errors.AsType[*outage](last)
		if !ok || !fault.temporary {
			return struct{}{}, nil
		}
		faults++
		firstFault = cmp.Or(firstFault, time.Now())
		switch {
		case faults >= attempts && !p.patience.keepsRetrying(time.Since(firstFault)):
			return struct{}{}, nil
		case fault.retryAfter > 0:
			return struct{}{}, &backoff.RetryAfterError{Duration: min(fault.retryAfter, p.timeout())}
		}
		return struct{}{}, last
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0), backoff.WithNotify(notify))
	if fault, ok := errors.AsType[*outage](last); ok && fault.temporary {
		return Unavailable(fmt.Errorf("gave up retrying: %w", last))
	}
	return last
}

// Unavailable marks err as an outage: it matches ErrUnavailable, and Retry does not repeat it.
func Unavailable(err error) error { return &outage{error: err} }

// Temporary is Unavailable for a fault that Retry should repeat.
func Temporary(err error) error { return &outage{error: err, temporary: true} }

type outage struct {
	error
	temporary  bool
	retryAfter time.Duration
}

func (o *outage) Unwrap() error { return o.error }

func (o *outage) Is(target error) bool { return target == ErrUnavailable }
