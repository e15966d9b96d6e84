package fleet

import (
	"cmp"
	"context"
	"fmt"

	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/stream"
)

// ErrNoLongerAccepted matches a rollout that has stopped because its nightly may no longer ship.
var ErrNoLongerAccepted = reason.New(reason.NoLongerAccepted, "is no longer Accepted")

// stillAccepted returns a check that stops the rollout of a nightly which has been withdrawn, or whose verdict cannot
// be read. A rollout takes hours.
func stillAccepted(source stream.Source, tag string) func(context.Context) error {
	return func(ctx context.Context) error {
		nightlies, err := source.Read(ctx)
		var n *stream.Nightly
		if err == nil {
			n, err = nightlies.Find(tag)
		}
		switch {
		case err != nil:
			return fmt.Errorf("cannot tell whether %s is still Accepted: %w", tag, err)
		case n.State == stream.Accepted:
			return nightlies.CheckNotWithdrawn(n.Image)
		case n.State == stream.Rejected:
			return fmt.Errorf("%s %w (%s)", tag, ErrNoLongerAccepted, cmp.Or(n.Detail, "it has been Rejected"))
		}
		return network.Unavailable(fmt.Errorf("cannot tell whether %s is still Accepted: its state is %s", tag, n.State))
	}
}
