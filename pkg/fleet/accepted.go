package fleet

import (
	"cmp"
	"context"
	"fmt"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/internal/jobspec"
	"github.com/nightshift/nightshift/pkg/stream"
)

// stillAccepted returns a check that stops the rollout of a nightly which has been withdrawn. A rollout takes
// hours. If the stream or the verdict cannot be read, it only warns.
func stillAccepted(source stream.Source, tag string, log logrus.FieldLogger) func(context.Context) error {
	return func(ctx context.Context) error {
		nightlies, err := source.Read(ctx)
		var n *stream.Nightly
		if err == nil {
			n, err = nightlies.Find(tag)
		}
		switch {
		case err != nil:
			jobspec.Logger(log).Warnf("cannot tell whether %s is still Accepted: %v", tag, err)
		case n.State == stream.Accepted:
			return nightlies.CheckNotWithdrawn(n.Image)
		case n.State == stream.Rejected:
			return fmt.Errorf("%s is no longer Accepted (%s)", tag, cmp.Or(n.Detail, "it has been Rejected"))
		default:
			jobspec.Logger(log).Warnf("cannot tell whether %s is still Accepted: its state is %s", tag, n.State)
		}
		return nil
	}
}
