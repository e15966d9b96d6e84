package rollout

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/network"
)

// maxLooksPerInterval is how many finished clusters get a look in one interval, beside the first wave.
// Without it, the requests would grow as the square of the fleet.
const maxLooksPerInterval = 50

// earlier returns the clusters that the waves before this one have verified.
func (w *wave) earlier() Clusters { return w.clusters[:w.position].inState(Verified) }

// dueForALook returns the first wave, and the next in turn of the other earlier clusters and of finished.
func (w *wave) dueForALook(finished Clusters) Clusters {
	first := min(w.position, len(w.waves[0].members))
	due, others := w.clusters[:first].inState(Verified), slices.Concat(w.clusters[first:w.position], finished)
	others = others.inState(Verified)
	for range min(maxLooksPerInterval, len(others)) {
		w.nextLook = (w.nextLook + 1) % len(others)
		due = append(due, others[w.nextLook])
	}
	return due
}

// lookAgain waits until each of the clusters is seen to be verified still, or one has failed.
func (w *wave) lookAgain(ctx context.Context, clusters Clusters) error {
	looking, stop := context.WithCancel(ctx)
	defer stop()
	return mostSerious(parallel.Each(clusters, AtOnce, func(c *Cluster) error {
		since := c.result.VerifiedSince
		err := c.verify(looking)
		switch {
		case errors.Is(err, context.Canceled) && ctx.Err() == nil:
			return nil
		case err != nil:
			stop()
		case !c.result.VerifiedSince.Equal(since):
			w.logEvent("%s: did not stay verified, and is so again", c.name)
		}
		return c.conclude(err)
	}))
}

// checkWanted returns nil only on an answer of StillWanted that is younger than an interval.
func (r *run) checkWanted(ctx context.Context) error {
	return r.retryInOutage(ctx, r.askWanted)
}

// checkWantedBriefly is checkWanted for when no cluster is about to begin, so that an outage does not matter.
func (r *run) checkWantedBriefly(ctx context.Context) error {
	briefly, cancel := context.WithTimeout(ctx, r.Interval)
	defer cancel()
	if err := r.askWanted(briefly); !errors.Is(err, network.ErrUnavailable) {
		return err
	}
	return nil
}

func (r *run) askWanted(ctx context.Context) error {
	if r.StillWanted == nil || time.Since(r.wantedAt) < r.Interval {
		return nil
	}
	asked := time.Now()
	err := r.StillWanted(ctx)
	if err == nil {
		r.wantedAt = asked
	}
	return err
}

// reportTenants says which clusters' tenants have shown less than one might think.
func (r *run) reportTenants() {
	var empty []string
	for _, c := range r.clusters {
		if len(c.result.Excused) > 0 {
			c.warn("these tenants say nothing of the image: %s", words.List(c.result.Excused))
		}
		if c.result.State == Verified && c.tenants.note != nil && len(c.tenants.note.Packed) == 0 {
			empty = append(empty, c.name)
		}
	}
	if empty != nil {
		r.log.Infof("There are no tenants to watch on %s", words.List(empty))
	}
}
