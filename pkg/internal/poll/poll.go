// Package poll waits for something to happen on a server.
package poll

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/nightshift/nightshift/pkg/network"
)

// Until calls done until it returns true or an error, often at first and then every five seconds. If the context ends
// first, the error is its cause and matches network.ErrUnavailable.
func Until(ctx context.Context, done func() (bool, error)) error {
	pauses := &backoff.ExponentialBackOff{InitialInterval: 20 * time.Millisecond, Multiplier: 1.4, MaxInterval: 5 * time.Second}
	for {
		finished, err := done()
		if finished || err != nil && ctx.Err() == nil {
			return err
		}
		select {
		case <-ctx.Done():
			return network.Unavailable(context.Cause(ctx))
		case <-time.After(pauses.NextBackOff()):
		}
	}
}
