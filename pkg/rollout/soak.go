package rollout

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/poll"
)

// soak watches the members until each has had its time, and then looks at every cluster of the earlier waves.
func (w *wave) soak(ctx context.Context) error {
	members := w.members.having(Verified)
	for unsure := members; ; unsure = nil {
		if w.longestLeft(members) > 0 {
			if err := w.watch(ctx, members); err != nil {
				return err
			}
			unsure = members.where(func(c *Cluster) bool { return c.standing.phase != verified })
		}
		if err := w.lookAgain(ctx, slices.Concat(unsure, w.earlier())); err != nil {
			return err
		}
		if w.longestLeft(members) == 0 { // It is not, if one has just had to be verified anew.
			break
		}
	}
	w.wantedAt = time.Time{}
	if err := cmp.Or(w.glanceAtVerdict(ctx), w.checkNotAllExcused()); err != nil {
		return err
	}
	failures := members.each(func(c *Cluster) error {
		c.standing.late = true
		if c.progress.Soaked && c.progress.WatchedSeconds >= w.Soak.Seconds() {
			return nil
		}
		return w.outlast(ctx, func(ctx context.Context) error { return c.recordWatched(ctx, true) })
	})
	if len(failures) == 0 && w.Soak > 0 {
		w.tell("has soaked")
	}
	return gravest(failures)
}

func (w *wave) soakLeft(c *Cluster) time.Duration { return max(w.Soak-c.watched, 0) }

func (w *wave) longestLeft(members Clusters) (longest time.Duration) {
	for _, c := range members {
		longest = max(longest, w.soakLeft(c))
	}
	return longest
}

// watch counts the time between two looks that both found a cluster's operator verified. It waits for no single
// cluster, since the others would go unwatched meanwhile.
func (w *wave) watch(ctx context.Context, members Clusters) error {
	const tellEvery = 10 * time.Minute
	var told time.Time
	for last := time.Now(); w.longestLeft(members) > 0; {
		left := w.longestLeft(members)
		if time.Since(told) >= tellEvery {
			w.tell("%s of soak left", left.Round(time.Second))
			told = time.Now()
		}
		if err := poll.Sleep(ctx, time.Until(last.Add(min(left, w.Interval)))); err != nil {
			return err
		}
		// A longer gap is one in which this process stood still.
		gap := min(time.Since(last), leaseIntervals*w.Interval)
		last = time.Now()
		failures := slices.Concat(members, w.dueForALook(nil)).each(func(c *Cluster) error { return w.glance(ctx, c, gap) })
		if err := cmp.Or(gravest(failures), w.glanceAtVerdict(ctx)); err != nil {
			return err
		}
	}
	return nil
}

func (w *wave) glance(ctx context.Context, c *Cluster, gap time.Duration) error {
	was := c.standing
	err := c.glance(ctx)
	if was.wasVerified && !c.standing.wasVerified && err == nil {
		w.tell("%s: did not stay verified; waiting for %s", c.name, c.standing.last.text)
	}
	if err != nil || c.result.Wave != w.Name || !was.isInSight() || !c.standing.isInSight() {
		return err
	}
	c.watched += gap
	if c.watched.Seconds()-c.progress.WatchedSeconds >= leaseIntervals*w.Interval.Seconds() {
		_ = c.recordWatched(ctx, c.progress.Soaked) // Without it, a rerun only soaks for longer.
	}
	return nil
}

func (c *Cluster) recordWatched(ctx context.Context, soaked bool) error {
	return c.updateProgress(ctx, func(_ *record, p *progress) { p.WatchedSeconds, p.Soaked = c.watched.Seconds(), soaked })
}
