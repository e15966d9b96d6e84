package poll_test

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/poll"
	"github.com/nightshift/nightshift/pkg/network"
)

// answerAfter is a request that takes a while, unless it is cut off.
func answerAfter(ctx context.Context, delay time.Duration) error {
	select {
	case <-time.After(delay):
		return nil
	case <-ctx.Done():
		return network.Unavailable(context.Cause(ctx))
	}
}

func TestUntil(t *testing.T) {
	type ending struct {
		Failed, TimedOut, Outage bool
	}
	down := network.Unavailable(io.EOF)
	for name, c := range map[string]struct {
		timeout time.Duration
		// server answers a question that is asked some time after the start.
		server func(ctx context.Context, elapsed time.Duration) (bool, error)
		want   ending
		within time.Duration
	}{
		"an outage is ridden out": {
			timeout: time.Minute, within: 21 * time.Second,
			server: func(_ context.Context, elapsed time.Duration) (bool, error) {
				if elapsed < 15*time.Second {
					return false, down
				}
				return true, nil
			},
		},
		"an outage that lasts": {
			timeout: time.Minute, within: time.Minute, want: ending{true, true, true},
			server: func(context.Context, time.Duration) (bool, error) { return false, down },
		},
		"an outage that passed is not blamed": {
			timeout: time.Minute, within: time.Minute, want: ending{true, true, false},
			server: func(_ context.Context, elapsed time.Duration) (bool, error) {
				if elapsed == 0 {
					return false, down
				}
				return false, nil
			},
		},
		"a request that hangs does not overrun the deadline": {
			timeout: time.Minute, within: time.Minute, want: ending{true, true, true},
			server: func(ctx context.Context, _ time.Duration) (bool, error) { return true, answerAfter(ctx, time.Hour) },
		},
		"a request that the deadline cuts short is no outage": {
			timeout: time.Second, within: time.Second, want: ending{true, true, false},
			server: func(ctx context.Context, _ time.Duration) (bool, error) {
				return false, answerAfter(ctx, 900*time.Millisecond)
			},
		},
		"the shortest wait still asks once": {
			timeout: time.Millisecond, within: time.Second,
			server: func(ctx context.Context, _ time.Duration) (bool, error) {
				return true, answerAfter(ctx, 500*time.Millisecond)
			},
		},
		"a refusal ends it at once": {
			timeout: time.Minute, want: ending{Failed: true},
			server: func(context.Context, time.Duration) (bool, error) { return false, io.EOF },
		},
		"without a timeout it ends with its context": {
			within: time.Hour, want: ending{true, false, true},
			server: func(context.Context, time.Duration) (bool, error) { return false, nil },
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
				defer cancel()
				start := time.Now()
				err := poll.Until(ctx, c.timeout, func(ctx context.Context) (bool, error) {
					return c.server(ctx, time.Since(start))
				})
				got := ending{err != nil, errors.Is(err, poll.ErrTimeout), errors.Is(err, network.ErrUnavailable)}
				expect.Equal(t, got, c.want)
				if took := time.Since(start); took > c.within {
					t.Errorf("it took %s of the simulated time, and may take %s", took, c.within)
				}
			})
		})
	}
}
