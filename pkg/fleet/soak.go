package fleet

import (
	"context"
	"slices"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/internal/poll"
	"github.com/nightshift/nightshift/pkg/rollout"
)

// soak ends with a look at every member that began after the last one's time was up. If that was so before the wave
// began, it has just had that look.
func (w *wave) soak(ctx context.Context, soakedBefore bool) error {
	left := func() (longest time.Duration) {
		for _, result := range w.verified().Results() {
			longest = max(longest, w.soakLeft(result))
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
		if err := gravest(w.lookAgain(ctx)); err != nil {
			return err
		}
		over = over && left() == 0
	}
	failures := parallel.Each(w.verified(), AtOnce, func(c *rollout.Cluster) error { return c.EndSoak(ctx) })
	if len(failures) == 0 && w.Soak.Duration > 0 {
		w.tell("has soaked")
	}
	return gravest(failures)
}

func (w *wave) soakLeft(result rollout.Result) time.Duration {
	return max(time.Until(result.VerifiedSince.Add(w.Soak.Duration)), 0)
}

// lookAgain verifies the members that have been verified before.
func (w *wave) lookAgain(ctx context.Context) []error {
	return parallel.Each(w.verified(), AtOnce, func(cluster *rollout.Cluster) error {
		since := cluster.Result().VerifiedSince
		err := cluster.Verify(ctx)
		if result := cluster.Result(); err == nil && !result.VerifiedSince.Equal(since) {
			w.tell("%s: did not stay verified, and is so again; %s of soak left", result.Cluster, w.Soak.Duration)
		}
		return err
	})
}

func (w *wave) verified() rollout.Clusters {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	isOther := func(c *rollout.Cluster) bool { return c.Result().State != rollout.Verified }
	return slices.DeleteFunc(slices.Clone(w.done), isOther)
}
