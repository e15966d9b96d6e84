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
	members := w.members.inState(Verified)
	for unsure := members; ; unsure = nil {
		if w.longestLeft(members) > 0 {
			if err := w.watch(ctx, members); err != nil {
				return err
			}
			unsure = members.where(func(c *Cluster) bool { return c.verification.phase != verified })
		}
		if err := w.lookAgain(ctx, slices.Concat(unsure, w.earlier())); err != nil {
			return err
		}
		if w.longestLeft(members) == 0 { // It is not, if one has just had to be verified anew.
			break
		}
	}
	w.wantedAt = time.Time{}
	if err := cmp.Or(w.checkWantedBriefly(ctx), w.checkNotAllExcused()); err != nil {
		return err
	}
	failures := members.each(func(c *Cluster) error {
		c.verification.soakOver = true
		if c.progress.Soaked && c.progress.WatchedSeconds >= w.Soak.Seconds() {
			return nil
		}
		return w.retryInOutage(ctx, func(ctx context.Context) error { return c.recordWatched(ctx, true) })
	})
	if len(failures) == 0 && w.Soak > 0 {
		w.logEvent("has soaked")
	}
	return mostSerious(failures)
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
	const logEvery = 10 * time.Minute
	var logged time.Time
	for last := time.Now(); w.longestLeft(members) > 0; {
		left := w.longestLeft(members)
		if time.Since(logged) >= logEvery {
			w.logEvent("%s of soak left", left.Round(time.Second))
			logged = time.Now()
		}
		if err := poll.Sleep(ctx, time.Until(last.Add(min(left, w.Interval)))); err != nil {
			return err
		}
		// A longer gap is one in which this process was suspended.
		gap := min(time.Since(last), leaseIntervals*w.Interval)
		last = time.Now()
		due := slices.Concat(members, w.dueForALook(nil))
		failures := due.each(func(c *Cluster) error { return w.watchOnce(ctx, c, gap) })
		if err := cmp.Or(mostSerious(failures), w.checkWantedBriefly(ctx)); err != nil {
			return err
		}
	}
	return nil
}

func (w *wave) watchOnce(ctx context.Context, c *Cluster, gap time.Duration) error {
	was := c.verification
	err := c.checkOnce(ctx)
	if was.wasVerified && !c.verification.wasVerified && err == nil {
		w.logEvent("%s: did not stay verified; waiting for %s", c.name, c.verification.last.text)
	}
	if err != nil || c.result.Wave != w.Name || !was.isStillVerified() || !c.verification.isStillVerified() {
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
