package parallel

import (
	"context"

	"github.com/nightshift/nightshift/pkg/network"
)

// Turn is a lock to hold across a request. Unlike the wait for a sync.Mutex, the wait for it ends with a context, and
// lets a simulated clock move on.
type Turn chan struct{}

// NewTurn returns one that is free.
func NewTurn() Turn { return make(Turn, 1) }

// Take waits until it is free. Unless that fails, call Leave afterwards.
func (t Turn) Take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return network.Unavailable(context.Cause(ctx))
	}
}

// Leave frees it.
func (t Turn) Leave() { <-t }
