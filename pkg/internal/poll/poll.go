// Package poll waits for something to happen on a server.
package poll

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/nightshift/nightshift/pkg/network"
)

// ErrTimeout matches the error of a wait that reached its own deadline.
var ErrTimeout = errors.New("gave up")

// A server that works answers within this time. However short a wait is, its first question gets that long.
const timeToAnswer = time.Second

// Until calls done, often at first and then every five seconds, until it returns true or fails.
//
// An outage is no failure, as the server may be back in time. The wait ends when ctx does, or after timeout unless
// that is zero, even in the middle of a request. Its error then matches network.ErrUnavailable if it was stopped, or
// if the server was not answering at the end.
func Until(ctx context.Context, timeout time.Duration, done func(context.Context) (bool, error)) error {
	return Pace{}.Until(ctx, timeout, done)
}

// Pace changes when Until asks.
type Pace struct {
	// Every, if set, is the pause between two questions.
	Every time.Duration
	// Due, if set, returns a time at which the answer is expected to change. If that lies ahead, no pause goes past it.
	Due func() time.Time
}

// Until is the function of that name, at this pace.
func (p Pace) Until(ctx context.Context, timeout time.Duration, done func(context.Context) (bool, error)) error {
	waiting, asking := ctx, ctx
	if timeout != 0 {
		var stopWaiting, stopAsking context.CancelFunc
		waiting, stopWaiting = context.WithTimeout(ctx, timeout)
		defer stopWaiting()
		asking, stopAsking = context.WithTimeout(ctx, max(timeout, timeToAnswer))
		defer stopAsking()
	}
	pauses := &backoff.ExponentialBackOff{
		InitialInterval: 20 * time.Millisecond, Multiplier: 1.4, MaxInterval: 5 * time.Second,
	}
	var outage error
	for {
		asked := time.Now()
		finished, err := done(asking)
		cutOff := asking.Err() != nil && errors.Is(err, context.Cause(asking))
		switch {
		case err == nil && finished:
			return nil
		case cutOff && time.Since(asked) < timeToAnswer:
			// The request had too little time to say anything of the server.
		case cutOff:
			outage = network.Unavailable(errors.New("the server was not answering"))
		case err == nil || errors.Is(err, network.ErrUnavailable):
			outage = err
		default:
			return err
		}

		pause := cmp.Or(p.Every, pauses.NextBackOff())
		if p.Due != nil && p.Due().After(asked) {
			pause = min(pause, time.Until(p.Due()))
		}
		if Sleep(waiting, pause) == nil {
			continue
		}
		if ctx.Err() != nil {
			return errors.Join(network.Unavailable(context.Cause(ctx)), outage)
		}
		return errors.Join(fmt.Errorf("%w after %s", ErrTimeout, timeout), outage)
	}
}

// Sleep waits for pause. If ctx ends first, its error matches network.ErrUnavailable.
func Sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return network.Unavailable(context.Cause(ctx))
	}
}
