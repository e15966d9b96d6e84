package publish

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/poll"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
)

// release-service names a run on its Release within seconds of starting it.
const timeToBeNamed = 30 * time.Second

var errCannotTell = errors.New("cannot tell whether this is the Release's own run")

// findWhoseRun notes why this is not the Release's own run, if it is not. Whether that matters depends on the streams.
func (r *run) findWhoseRun(ctx context.Context) error {
	current, err := r.currentRelease(ctx)
	switch {
	case ctx.Err() != nil:
		return network.Unavailable(context.Cause(ctx))
	case err == nil:
		r.notOwnRun = r.whyNotOwnRun(current)
	case r.Release.Finished() || r.Release.PipelineRun() == r.PipelineRun:
		r.notOwnRun = r.whyNotOwnRun(r.Release) // The saved copy is enough to decide.
	default:
		r.notOwnRun = fmt.Errorf("%w: %w", errCannotTell, err)
	}
	return nil
}

// currentRelease reads the Release again. release-service names a run only after it has started, so the copy from
// collect-data may name none, or an earlier attempt.
func (r *run) currentRelease(ctx context.Context) (*konflux.Release, error) {
	if r.Konflux == nil {
		return r.Release, nil
	}
	ref := kube.RefOf(r.Release)
	current, err := konflux.Releases.Get(ctx, r.Konflux, ref)
	isSettled := func() bool { return current.PipelineRun() == r.PipelineRun || !current.BetweenAttempts() }
	if err == nil && !isSettled() {
		err = poll.Until(ctx, timeToBeNamed, func(ctx context.Context) (_ bool, err error) {
			current, err = konflux.Releases.Get(ctx, r.Konflux, ref)
			return err == nil && isSettled(), err
		})
	}
	if errors.Is(err, poll.ErrTimeout) {
		return nil, network.Unavailable(fmt.Errorf("waiting for Release %s to name its next attempt: %w", ref, err))
	}
	if err != nil {
		return nil, fmt.Errorf("reading Release %s: %w", ref, err)
	}
	return current, nil
}

func (r *run) whyNotOwnRun(release *konflux.Release) error {
	own, snapshot := release.PipelineRun(), release.Spec.Snapshot
	switch {
	case release.UID != r.Release.UID:
		return fmt.Errorf("Release %s was deleted and made again since this run began", release.Name)
	case release.Finished() || r.Release.Finished():
		return fmt.Errorf("Release %s has already finished", release.Name)
	case own != "" && r.PipelineRun == "":
		return fmt.Errorf("%w, %s, as the param pipelineRun is empty", errCannotTell, own)
	case own != "" && own != r.PipelineRun:
		return fmt.Errorf("Release %s has its own PipelineRun, %s, but this is %s", release.Name, own, r.PipelineRun)
	case snapshot != "" && r.Snapshot != "" && snapshot != r.Snapshot:
		return fmt.Errorf("Release %s is for Snapshot %s, not %s", release.Name, snapshot, r.Snapshot)
	}
	return nil
}

// isTestRun reports whether this is known not to be the Release's own run.
func (r *run) isTestRun() bool { return r.notOwnRun != nil && !errors.Is(r.notOwnRun, errCannotTell) }
