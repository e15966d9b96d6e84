package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/rollout"
)

// A wave is a Wave under way.
type wave struct {
	*run
	Wave
	members rollout.Clusters
	isLast  bool

	mutex sync.Mutex
	// done are the members that have been verified, skipped or only requested.
	done     rollout.Clusters
	failures []error
}

func (w *wave) roll(ctx context.Context) error {
	if w.BeforeWave != nil {
		if err := w.BeforeWave(ctx); err != nil {
			return err
		}
	}
	statuses, err := w.admit(ctx)
	if err != nil {
		return err
	}
	soakedBefore := !slices.ContainsFunc(statuses, func(s rollout.Status) bool {
		return !w.isVerified(s) || time.Since(s.Verified) < w.Soak.Duration
	})
	w.tell("begins, %d at a time", w.Parallel)
	err = w.changeAll(ctx, statuses)
	if err == nil {
		err = w.checkOpensNext()
	}
	if err == nil {
		err = w.soak(ctx, soakedBefore)
	}
	if err != nil {
		return fmt.Errorf("wave %s: %w", w.Name, err)
	}
	return nil
}

// tell logs one event.
func (w *wave) tell(format string, args ...any) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.log.Infof("Wave %s, %d of %d done: %s", w.Name, len(w.done), len(w.members), fmt.Sprintf(format, args...))
}

// admit finds what has happened on the hub since the run began: an undo, harm, or another image in an earlier wave. It
// returns the members' statuses.
func (w *wave) admit(ctx context.Context) ([]rollout.Status, error) {
	statuses, err := w.clusters.Admit(ctx, w.image)
	if err != nil {
		return nil, err
	}
	earlier := slices.Index(w.clusters, w.members[0])
	for _, status := range statuses[:earlier] {
		if !status.Requests(w.image) {
			return nil, fmt.Errorf("someone else changed the override of %s to %s",
				status.Cluster, cmp.Or(status.Requested, "none"))
		}
	}
	return statuses[earlier:][:len(w.members)], nil
}

func (w *wave) isVerified(s rollout.Status) bool { return s.Requests(w.image) && !s.Verified.IsZero() }

// changeAll takes each member as far as verified. After a failure it starts no more. It waits for those that are under
// way, unless they are about to be undone.
func (w *wave) changeAll(ctx context.Context, statuses []rollout.Status) error {
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	fail := func(err error) {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		w.failures = append(w.failures, err)
		if w.undoes(err) {
			abandon()
		}
	}
	var running sync.WaitGroup
	changing, looking := make(chan struct{}, w.Parallel), make(chan struct{}, AtOnce)
	looked := time.Now()
	for i, cluster := range w.members {
		// A cluster that an earlier run has finished only needs a look, so many can have theirs at once.
		slots := changing
		if w.isVerified(statuses[i]) {
			slots = looking
		} else {
			drain(looking)
		}
		slots <- struct{}{}
		if slots == changing && w.failure() == nil && time.Since(looked) >= w.Interval {
			for _, err := range w.lookAgain(ctx) {
				fail(err)
			}
			looked = time.Now()
		}
		if w.failure() != nil {
			break
		}
		running.Go(func() {
			defer func() { <-slots }()
			if err := w.change(ctx, cluster); err != nil {
				fail(err)
			}
		})
	}
	running.Wait()
	return w.failure()
}

// drain waits until no slot is in use.
func drain(slots chan struct{}) {
	for range cap(slots) {
		slots <- struct{}{}
	}
	for range cap(slots) {
		<-slots
	}
}

// failure returns the one that matters most, or nil.
func (w *wave) failure() error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return gravest(w.failures)
}

// gravest puts replaced nodes first, since they forbid an undo, and then a bad image, since that calls for one.
func gravest(failures []error) error {
	if i := slices.IndexFunc(failures, replacesNodes); i >= 0 {
		return failures[i]
	}
	if i := slices.IndexFunc(failures, func(err error) bool { return errors.Is(err, rollout.ErrBadImage) }); i >= 0 {
		return failures[i]
	}
	return cmp.Or(failures...)
}

func (w *wave) change(ctx context.Context, cluster *rollout.Cluster) error {
	if err := w.lease.hold(ctx); err != nil {
		return err
	}
	if err := cluster.Request(ctx, w.image, w.Name); err != nil {
		return err
	}
	if result := cluster.Result(); result.Diff != "" {
		w.tell("%s: requested", result.Cluster)
		if err := w.yieldToUndo(ctx, cluster); err != nil {
			return err
		}
	}
	if err := cluster.Verify(ctx); err != nil {
		w.tell("%s: failed", cluster.Result().Cluster)
		return err
	}
	result := cluster.Result()
	w.mutex.Lock()
	w.done = append(w.done, cluster)
	w.mutex.Unlock()
	if result.State == rollout.Verified && w.Soak.Duration > 0 {
		w.tell("%s: verified; %s of soak left", result.Cluster, w.soakLeft(result).Round(time.Second))
	} else {
		w.tell("%s: %s", result.Cluster, result.State)
	}
	return nil
}

// checkOpensNext refuses to go on from a wave that has shown too little.
func (w *wave) checkOpensNext() error {
	var skipped, unverified, unchecked []string
	for _, result := range w.members.Results() {
		switch {
		case result.State == rollout.Skipped:
			skipped = append(skipped, result.Cluster)
		case result.State != rollout.Verified:
			unverified = append(unverified, result.Cluster)
		case !result.TenantsChecked && !w.AllowUncheckedTenants:
			unchecked = append(unchecked, result.Cluster)
		}
	}
	const stays = "so the next wave does not begin"
	switch {
	case len(skipped) == len(w.members) && w.members[0] == w.clusters[0]:
		return fmt.Errorf("%w to %s, so nothing was changed", ErrSuperseded, words.List(skipped))
	case w.isLast:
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
