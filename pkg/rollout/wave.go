package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/network"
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

// roll changes the wave's clusters and soaks them. statuses has one for each cluster of the whole run.
func (w *wave) roll(ctx context.Context, statuses []Status) error {
	for i, earlier := range statuses[:w.position] {
		if w.clusters[i].result.State != Skipped && !earlier.requests(w.image) {
			return fmt.Errorf("%w of %s to %s", ErrOverwritten, earlier.Cluster, cmp.Or(earlier.Requested, "none"))
		}
	}
	w.wantedAt = time.Time{}
	w.logEvent("begins, %d at a time", w.Parallel)
	err := w.changeAll(ctx, statuses[w.position:][:len(w.members)])
	if err == nil {
		err = w.checkShownEnough()
	}
	if err == nil && w.policy.soaks {
		err = w.soak(ctx)
	}
	if err != nil && w.policy.logsWaves {
		return fmt.Errorf("wave %s: %w", w.Name, err)
	}
	return err
}

// logEvent logs one event.
func (w *wave) logEvent(format string, args ...any) {
	if w.policy.logsWaves {
		w.log.Infof("Wave %s, %d of %d done: %s", w.Name, w.done.Load(), len(w.members), fmt.Sprintf(format, args...))
	}
}

func (w *wave) isVerified(s Status) bool { return s.requests(w.image) && !s.Verified.IsZero() }

// A finishedChange is the outcome of changing one cluster.
type finishedChange struct {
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
	if err := w.checkWanted(ctx); err != nil {
		return err
	}
	// Those that an earlier run has finished only need a look, so many can have theirs at once.
	failures := parallel.Each(finished, AtOnce, func(c *Cluster) error { return w.change(ctx, c) })
	outcomes, running, looked := make(chan finishedChange, len(waiting)), 0, time.Now()
	for running > 0 || (len(waiting) > 0 && len(failures) == 0) {
		var err error
		mayStart := len(waiting) > 0 && len(failures) == 0 && running < w.Parallel && len(outcomes) == 0
		switch {
		case mayStart && w.policy.soaks && time.Since(looked) >= w.Interval:
			err, looked = w.lookAgain(ctx, w.dueForALook(finished)), time.Now()
		case mayStart:
			if err = w.checkWanted(ctx); err == nil {
				go func(c *Cluster) { outcomes <- finishedChange{c, w.change(ctx, c)} }(waiting[0])
				waiting, running = waiting[1:], running+1
			}
		default:
			end := <-outcomes
			if err, running = end.err, running-1; err == nil {
				finished = append(finished, end.cluster)
			}
		}
		if err != nil {
			failures = append(failures, err)
		}
		if w.undoes(mostSerious(failures)) {
			abandon()
		}
	}
	if ctx.Err() != nil { // Those under way have then failed together, in no order.
		slices.SortFunc(failures, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	}
	return mostSerious(failures)
}

// mostSerious puts replaced nodes first, since they forbid an undo, and then a bad image, since that calls for one.
func mostSerious(failures []error) error {
	if i := slices.IndexFunc(failures, replacesNodes); i >= 0 {
		return failures[i]
	}
	if i := slices.IndexFunc(failures, func(err error) bool { return errors.Is(err, ErrBadImage) }); i >= 0 {
		return failures[i]
	}
	return cmp.Or(failures...)
}

func (w *wave) change(ctx context.Context, c *Cluster) error {
	err := w.retryIfStarted(ctx, func(ctx context.Context) error {
		if err := w.lease.hold(ctx); err != nil {
			return err
		}
		return w.requestOrRevert(ctx, c)
	})
	if err = c.conclude(err); err != nil {
		return err
	}
	if c.result.Diff != "" {
		w.logEvent("%s: requested", c.name)
	}
	if err := w.verify(ctx, c); err != nil {
		w.logEvent("%s: failed", c.name)
		return err
	}
	w.done.Add(1)
	if c.result.State == Verified && w.Soak > 0 {
		w.logEvent("%s: verified; %s of soak left", c.name, w.soakLeft(c).Round(time.Second))
	} else {
		w.logEvent("%s: %s", c.name, c.result.State)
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
	if errors.Is(err, network.ErrUnavailable) && c.verification.phase == verified {
		err = w.retryInOutage(ctx, c.markVerified)
	}
	return c.conclude(err)
}

func (w *wave) isLast() bool { return w == w.waves[len(w.waves)-1] }

const noNextWave = "so the next wave does not start"

// checkShownEnough refuses to go on from a wave that has shown too little.
func (w *wave) checkShownEnough() error {
	held, unverified := w.members.inState(Skipped), w.members.inState(Requested)
	unchecked := w.members.inState(Verified).where(func(c *Cluster) bool { return !c.result.TenantsChecked })
	hotfixed := held.where(func(c *Cluster) bool { return !c.result.Hold.Newer })
	switch allHeld := len(held) == len(w.members); {
	case allHeld && len(hotfixed) == 0 && w.position == 0 && w.policy.soaks:
		return fmt.Errorf("%w to %s, so nothing was changed", ErrSuperseded, words.List(held.names()))
	case w.isLast():
		return nil
	case allHeld:
		return fmt.Errorf("%w, %s: %s: %s", ErrHeld, noNextWave, held[0].name, held[0].result.Hold.Error())
	case len(unverified) > 0:
		return fmt.Errorf("%s: %w, %s", words.List(unverified.names()), ErrUnverified, noNextWave)
	case len(unchecked) > 0 && !w.AllowUncheckedTenants:
		return fmt.Errorf("on %s %w, as they were not noted before the change, %s: wait for the next nightly",
			words.List(unchecked.names()), ErrTenantsUnchecked, noNextWave)
	}
	return nil
}

// checkNotAllExcused refuses to go on if the wave has tenants, and none of them says anything of the image.
func (w *wave) checkNotAllExcused() error {
	var excused []string
	for _, c := range w.members.inState(Verified) {
		if c.tenants.compared > 0 {
			return nil
		}
		excused = append(excused, c.result.Excused...)
	}
	if excused == nil || w.isLast() || w.AllowUncheckedTenants {
		return nil
	}
	return fmt.Errorf("%w, as every one is excused: %s; %s: wait for the next nightly",
		ErrTenantsUnchecked, words.List(excused), noNextWave)
}
