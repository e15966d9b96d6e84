package rollout

import (
	"context"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/internal/poll"
)

func isVerified(c *Cluster) bool { return c.result.State == Verified }

// soak ends with a look at every member that began after the last one's time was up. If that was so before the wave
// began, it has just had that look.
func (w *wave) soak(ctx context.Context, soakedBefore bool) error {
	if !w.policy.soaks {
		return nil
	}
	members := w.members.where(isVerified)
	left := func() (longest time.Duration) {
		for _, c := range members {
			longest = max(longest, w.soakLeft(c))
		}
		return longest
	}
	const tellEvery = 10 * time.Minute
	var told time.Time
	for over := soakedBefore && left() == 0; !over; {
		if remaining := left(); remaining > 0 && time.Since(told) >= tellEvery {
			w.tell("%s of soak left", remaining.Round(time.Second))
			told = time.Now()
		}
		if err := poll.Sleep(ctx, min(left(), w.Interval)); err != nil {
			return err
		}
		over = left() == 0
		if err := gravest(w.lookAgain(ctx, members)); err != nil {
			return err
		}
		over = over && left() == 0
	}
	failures := members.where(func(c *Cluster) bool { return !c.progress.Soaked }).each(func(c *Cluster) error {
		return c.updateProgress(ctx, func(_ *record, p *progress) { p.Soaked, p.Tenants = true, nil })
	})
	if len(failures) == 0 && w.Soak > 0 {
		w.tell("has soaked")
	}
	return gravest(failures)
}

func (w *wave) soakLeft(c *Cluster) time.Duration {
	return max(time.Until(c.result.VerifiedSince.Add(w.Soak)), 0)
}

// lookAgain verifies those of the clusters that have been verified before.
func (w *wave) lookAgain(ctx context.Context, clusters Clusters) []error {
	return parallel.Each(clusters.where(isVerified), AtOnce, func(c *Cluster) error {
		since := c.result.VerifiedSince
		err := c.Verify(ctx)
		if err == nil && !c.result.VerifiedSince.Equal(since) {
			w.tell("%s: did not stay verified, and is so again; %s of soak left", c.name, w.Soak)
		}
		return err
	})
}
