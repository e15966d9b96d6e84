// Package network holds the rules that every request follows: a deadline, bounded retries of passing faults, and one
// error that tells an outage from a refusal.
package network

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/sirupsen/logrus"
)

const (
	defaultTimeout = 30 * time.Second
	attempts       = 6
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
}

func (p Policy) timeout() time.Duration { return cmp.Or(p.Timeout, defaultTimeout) }

// Retry calls op until it succeeds, fails for good, or has met six passing faults. Only errors from the policy's
// transports count as passing. op should include reading the response, so that a cut-off body is retried too.
func (p Policy) Retry(ctx context.Context, op func() error) error {
	pauses := &backoff.ExponentialBackOff{
		InitialInterval: p.timeout() / 100, Multiplier: 2, RandomizationFactor: 0.25, MaxInterval: p.timeout(),
	}
	var last error
	notify := func(_ error, pause time.Duration) {
		if p.Log != nil {
			p.Log.Infof("Trying again in %s: %v", pause.Round(time.Millisecond), last)
		}
	}
	_, _ = backoff.Retry(ctx, func() (struct{}, error) {
		last = op()
		fault, ok := errors.AsType[*outage](last)
		switch {
		case !ok || !fault.passing:
			return struct{}{}, nil
		case fault.retryAfter > 0:
			return struct{}{}, &backoff.RetryAfterError{Duration: min(fault.retryAfter, p.timeout())}
		}
		return struct{}{}, last
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(attempts), backoff.WithNotify(notify))
	if fault, ok := errors.AsType[*outage](last); ok && fault.passing {
		return Unavailable(fmt.Errorf("gave up retrying: %w", last))
	}
	return last
}

// Unavailable marks err as an outage: it matches ErrUnavailable, and Retry does not repeat it.
func Unavailable(err error) error { return &outage{error: err} }

type outage struct {
	error
	passing    bool
	retryAfter time.Duration
}

func (o *outage) Unwrap() error { return o.error }

func (o *outage) Is(target error) bool { return target == ErrUnavailable }
