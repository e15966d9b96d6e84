package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/rollout"
)

// errReplacedNodes is for harm that has been acknowledged. That lets the rollout go on, but not go back.
var errReplacedNodes = errors.New("going back would replace them again")

func replacesNodes(err error) bool {
	harm, hurt := errors.AsType[*rollout.Harm](err)
	return hurt && harm.ReplacesNodes
}

// undoes reports whether a failure calls for taking the rollout back.
func (r *run) undoes(err error) bool {
	return r.Layout.OnFailure == Undo && errors.Is(err, rollout.ErrBadImage)
}

// wasUndoing reports whether an earlier run found the image at fault, and was stopped before it had taken it all back.
func (r *run) wasUndoing(statuses []rollout.Status) bool {
	blames := func(s rollout.Status) bool {
		hurtBy := s.Harm != nil && !s.Harm.ReplacesNodes && s.Harm.Image == r.image.String()
		return s.Blamed == r.image.Digest || hurtBy
	}
	replacedNodes := func(s rollout.Status) bool { return s.Requests(r.image) && s.ReplacedNodes }
	return r.Layout.OnFailure == Undo && !r.Override.Force && !slices.ContainsFunc(statuses, replacedNodes) &&
		slices.ContainsFunc(statuses, blames) && slices.ContainsFunc(statuses, r.changed)
}

// changed reports whether this rollout, in this run or an earlier one, gave a cluster the image that it still has.
func (r *run) changed(s rollout.Status) bool {
	return s.Requests(r.image) && s.Wave != "" && s.Undo != ""
}

// takeBack undoes what the rollout has changed, in every wave. It returns cause, with what became of that.
func (r *run) takeBack(ctx context.Context, cause error) ([]rollout.Result, error) {
	for _, cluster := range r.clusters {
		if cluster.Result().State == rollout.Failed {
			_ = cluster.Blame(ctx) // Without it, a rerun finds the fault again.
		}
	}
	results, _ := r.results(nil)
	changed, err := r.changedClusters(ctx)
	if replacesNodes(err) {
		return results, err
	}
	if errors.Is(err, errReplacedNodes) {
		return results, fmt.Errorf("%w; nothing was undone, as %w: decide which image stays", cause, err)
	}
	if err != nil {
		return results, fmt.Errorf("%w; nothing was undone, as it is not known whether that is safe (%s): run again",
			cause, err.Error())
	}
	if len(changed) == 0 {
		return results, fmt.Errorf("%w; nothing was undone, as this rollout has changed no cluster: "+
			"nightshift rollout status shows what an undo would give", cause)
	}
	r.log.Infof("The image is at fault, so it is taken back from %s", words.Count(len(changed), "cluster"))
	undone, err := r.undo(ctx, changed...)
	for _, undo := range undone {
		result := &results[slices.IndexFunc(results, func(r rollout.Result) bool { return r.Cluster == undo.Cluster })]
		result.State, result.Image, result.VerifiedSince = rollout.Failed, undo.Image, time.Time{}
		if undo.State == rollout.Verified {
			result.State = rollout.Undone
		}
	}
	if err != nil {
		return results, fmt.Errorf("%w; the undo did not finish (%s): nightshift rollout undo --waves FILE --image %s",
			cause, err.Error(), r.image.Digest)
	}
	return results, fmt.Errorf("%w; the rollout was undone on %s, so wait for a nightly with a fix",
		cause, words.List(changed))
}

// changedClusters looks at the nodes of each once more: an undo would replace a second time any that the image has.
func (r *run) changedClusters(ctx context.Context) (names []string, _ error) {
	clusters, err := r.Override.Clusters(r.Layout.Clusters()...)
	if err != nil {
		return nil, err
	}
	changed := make([]bool, len(clusters))
	failures := parallel.Each(clusters, AtOnce, func(c *rollout.Cluster) error {
		status, err := c.HubStatus(ctx)
		switch {
		case err != nil || !status.Requests(r.image):
			return err
		case status.Harm != nil && status.Harm.ReplacesNodes:
			return status.Harm
		case status.ReplacedNodes:
			return fmt.Errorf("the image has replaced nodes on %s, and %w", status.Cluster, errReplacedNodes)
		}
		changed[slices.Index(clusters, c)] = r.changed(status)
		return c.CheckNodes(ctx)
	})
	for i, name := range r.Layout.Clusters() {
		if changed[i] {
			names = append(names, name)
		}
	}
	return names, gravest(failures)
}

func (r *run) undo(ctx context.Context, clusters ...string) ([]rollout.Result, error) {
	override := r.Override
	override.UndoOnly = r.image.Digest
	return override.Undo(ctx, clusters...)
}

// yieldToUndo follows a write. An undo of the fleet begins with its first cluster, so if that has been backed out, the
// undo may have passed this one just before the write, and this run takes its own write back.
func (r *run) yieldToUndo(ctx context.Context, written *rollout.Cluster) error {
	first := r.clusters[0]
	if written == first {
		return nil
	}
	status, err := first.HubStatus(ctx)
	if err != nil || !slices.Contains(status.BackedOut, r.image.Digest) {
		return err
	}
	// With Force, a first cluster that is written at the same time still has its old record.
	if r.Override.Force && slices.Contains(r.Layout.Waves[0].Clusters, written.Result().Cluster) {
		return nil
	}
	_, err = r.undo(ctx, written.Result().Cluster)
	return errors.Join(fmt.Errorf("cluster %s: %s %w meanwhile", status.Cluster, r.image, rollout.ErrBackedOut), err)
}
