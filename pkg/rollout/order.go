package rollout

import (
	"context"
	"fmt"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/order"
	"github.com/nightshift/nightshift/pkg/internal/parallel"
)

// nightlyOrder remembers, by tag, whether the image is older than that nightly. Most clusters have the same nightly, so
// this saves asking git for each.
type nightlyOrder struct {
	parallel.Turn
	olderThan map[string]bool
}

// checkOrder returns a skip if the requested image is older than given, the tag of the cluster's nightly.
func (c *Cluster) checkOrder(ctx context.Context, req request, given string) error {
	if req.Force || req.MayGoBack || req.image.Nightly == "" {
		return nil
	}
	if err := req.order.Take(ctx); err != nil {
		return err
	}
	defer req.order.Leave()
	older, known := req.order.olderThan[given]
	if !known {
		var err error
		older, err = order.Older(ctx, req.Git.History, req.buildOf(req.image.Nightly), req.buildOf(given))
		if err != nil && ctx.Err() != nil {
			return err
		}
		// A git server that is down must not stop a rollout.
		if err != nil {
			c.warn("only their times show which of %s and %s is the older: %v", req.image.Nightly, given, err)
		}
		req.order.olderThan[given] = older
	}
	if older {
		return skip(fmt.Sprintf("%s is older than %s, which was rolled out before it", req.image.Nightly, given))
	}
	return nil
}

// buildOf returns what is known of a nightly's age. Of a tag that has been pruned, only the name is left.
func (o Options) buildOf(tag string) order.Build {
	if o.Nightlies != nil {
		if n, err := o.Nightlies.Find(tag); err == nil {
			return order.Of(n.Tag, n.Annotations, n.Arrived)
		}
	}
	return order.ByName(tag, time.Now())
}
