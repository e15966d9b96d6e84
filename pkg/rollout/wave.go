package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/internal/words"
)

// A wave is a Wave under way.
type wave struct {
	*run
	Wave
	members Clusters
	// position is that of the first member among the run's clusters.
	position int
	// done counts the members that have been verified, skipped or only requested.
	done atomic.Int32
}

// roll takes how each of the run's clusters stands on the hub.
func (w *wave) roll(ctx context.Context, statuses []Status) error {
	if w.StillWanted != nil {
		if err := w.StillWanted(ctx); err != nil {
			return err
		}
	}
	for _, earlier := range statuses[:w.position] {
		if !earlier.requests(w.image) {
			return fmt.Errorf("%w of %s to %s", ErrOverwritten, earlier.Cluster, cmp.Or(earlier.Requested, "none"))
		}
	}
	statuses = statuses[w.position:][:len(w.members)]
	soakedBefore := !slices.ContainsFunc(statuses, func(s Status) bool {
		return !w.isVerified(s) || time.Since(s.Verified) < w.Soak
	})
	w.tell("begins, %d at a time", w.Parallel)
	err := w.changeAll(ctx, statuses)
	if err == nil {
		err = w.checkShownEnough()
	}
	if err == nil {
		err = w.soak(ctx, soakedBefore)
	}
	if err != nil && w.policy.tellsWaves {
		return fmt.Errorf("wave %s: %w", w.Name, err)
	}
	return err
}

// tell logs one event.
func (w *wave) tell(format string, args ...any) {
	if w.policy.tellsWaves {
		w.log.Infof("Wave %s, %d of %d done: %s", w.Name, w.done.Load(), len(w.members), fmt.Sprintf(format, args...))
	}
}

func (w *wave) isVerified(s Status) bool { return s.requests(w.image) && !s.Verified.IsZero() }

// An ending is how the change of one cluster has ended.
type ending struct {
	cluster *Cluster
	err     error
}

// changeAll takes each member as far as verified. After a failure it starts no more. It waits for those that are under
// way, unless they are about to be undone.
func (w *wave) changeAll(ctx context.Context, statuses []Status) error {
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	var finished, waiting Clusters
	for i, c := range w.members {
		if w.isVerified(statuses[i]) {
			finished = append(finished, c)
		} else {
			waiting = append(waiting, c)
		}
	}
	// Those that an earlier run has finished only need a look, so many can have theirs at once.
	failures := parallel.Each(finished, AtOnce, func(c *Cluster) error { return w.change(ctx, c) })

	endings, running, looked := make(chan ending, len(waiting)), 0, time.Now()
	for running > 0 || (len(waiting) > 0 && len(failures) == 0) {
		mayStart := len(waiting) > 0 && len(failures) == 0 && running < w.Parallel && len(endings) == 0
		switch {
		case mayStart && w.policy.soaks && time.Since(looked) >= w.Interval:
			failures, looked = w.lookAgain(ctx, finished), time.Now()
		case mayStart:
			go func(c *Cluster) { endings <- ending{c, w.change(ctx, c)} }(waiting[0])
			waiting, running = waiting[1:], running+1
		default:
			end := <-endings
			running--
			if end.err != nil {
				failures = append(failures, end.err)
			} else {
				finished = append(finished, end.cluster)
			}
		}
		if w.undoes(gravest(failures)) {
			abandon()
		}
	}
	return gravest(failures)
}

// gravest puts replaced nodes first, since they forbid an undo, and then a bad image, since that calls for one.
func gravest(failures []error) error {
	if i := slices.IndexFunc(failures, replacesNodes); i >= 0 {
		return failures[i]
	}
	if i := slices.IndexFunc(failures, func(err error) bool { return errors.Is(err, ErrBadImage) }); i >= 0 {
		return failures[i]
	}
	return cmp.Or(failures...)
}

func (w *wave) change(ctx context.Context, c *Cluster) error {
	if err := w.lease.hold(ctx); err != nil {
		return err
	}
	if err := c.conclude(c.request(ctx, w.request)); err != nil {
		return err
	}
	if c.result.Diff != "" {
		w.tell("%s: requested", c.name)
		if err := w.yieldToUndo(ctx, c); err != nil {
			return err
		}
	}
	if err := w.verify(ctx, c); err != nil {
		w.tell("%s: failed", c.name)
		return err
	}
	w.done.Add(1)
	if c.result.State == Verified && w.Soak > 0 {
		w.tell("%s: verified; %s of soak left", c.name, w.soakLeft(c).Round(time.Second))
	} else {
		w.tell("%s: %s", c.name, c.result.State)
	}
	return nil
}

// verify can do without the hub's record that a cluster was verified, unless a soak counts from that.
func (w *wave) verify(ctx context.Context, c *Cluster) error {
	if c.goal == nil {
		return nil
	}
	err := c.verify(ctx)
	if _, isWell := errors.AsType[unrecorded](err); isWell && !w.policy.soaks {
		if !errors.Is(err, ErrOverwritten) {
			c.warn("the record does not say that the rollout was verified: %v", err)
		}
		return nil
	}
	if err == nil && !w.policy.soaks && c.progress.Wave == "" && c.progress.Tenants != nil && c.result.State == Verified {
		_ = c.updateProgress(ctx, func(_ *record, p *progress) { p.Tenants = nil }) // The next rollout compares it again.
	}
	return c.conclude(err)
}

// checkShownEnough refuses to go on from a wave that has shown too little.
func (w *wave) checkShownEnough() error {
	var skipped, unverified, unchecked []string
	for _, c := range w.members {
		switch {
		case c.result.State == Skipped:
			skipped = append(skipped, c.name)
		case c.result.State != Verified:
			unverified = append(unverified, c.name)
		case !c.result.TenantsChecked && !w.AllowUncheckedTenants:
			unchecked = append(unchecked, c.name)
		}
	}
	const stays = "so the next wave does not start"
	switch {
	case len(skipped) == len(w.members) && w.position == 0 && w.policy.soaks:
		return fmt.Errorf("%w to %s, so nothing was changed", ErrSuperseded, words.List(skipped))
	case w == w.waves[len(w.waves)-1]:
		return nil
	case skipped != nil:
		return fmt.Errorf("%s skipped, %s", words.List(skipped), stays)
	case unverified != nil:
		return fmt.Errorf("%s: %w, %s", words.List(unverified), ErrUnverified, stays)
	case unchecked != nil:
		return fmt.Errorf("on %s %w, %s: grant list on hostedclusters and nodepools before the next rollout",
			words.List(unchecked), ErrTenantsUnchecked, stays)
	}
	return nil
}
