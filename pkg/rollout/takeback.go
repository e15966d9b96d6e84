package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/words"
)

// errReplacedNodes is for harm that has been acknowledged. That lets the rollout go on, but not go back.
var errReplacedNodes = errors.New("the image has replaced its nodes, and going back would do so again")

func replacesNodes(err error) bool {
	harm, hurt := errors.AsType[*Harm](err)
	return hurt && harm.ReplacesNodes
}

// undoes reports whether a failure calls for taking the rollout back.
func (r *run) undoes(err error) bool { return r.UndoOnFailure && errors.Is(err, ErrBadImage) }

// wasUndoing reports whether an earlier run found the image at fault, and was stopped before it had taken it all back.
func (r *run) wasUndoing(statuses []Status) bool {
	blames := func(s Status) bool {
		hurtBy := s.Harm != nil && errors.Is(s.Harm, ErrBadImage) && s.Harm.Image == r.image.String()
		return s.Blamed == r.image.Digest || hurtBy
	}
	replacedNodes := func(s Status) bool { return s.requests(r.image) && s.ReplacedNodes }
	return r.UndoOnFailure && !r.Force && !slices.ContainsFunc(statuses, replacedNodes) &&
		slices.ContainsFunc(statuses, blames) && slices.ContainsFunc(statuses, r.changed)
}

// changed reports whether this rollout, in this run or an earlier one, gave a cluster the image that it still has.
func (r *run) changed(s Status) bool { return s.requests(r.image) && s.Wave != "" && s.Undo != "" }

// takeBack undoes what the rollout has changed, in every wave. It returns cause, with what became of that.
func (r *run) takeBack(ctx context.Context, cause error) error {
	for _, c := range r.clusters.where(func(c *Cluster) bool { return c.result.State == Failed }) {
		// This lets a rerun finish the undo. Without it, that finds the fault again.
		_ = c.updateProgress(ctx, func(_ *record, p *progress) { p.Blamed = digestOf(p.Image) })
	}
	changed, err := r.changedClusters(ctx)
	switch {
	case replacesNodes(err):
		return err
	case errors.Is(err, errReplacedNodes):
		return fmt.Errorf("%w; nothing was undone, as %w: decide which image stays", cause, err)
	case err != nil:
		return fmt.Errorf("%w; nothing was undone, as it is not known whether that is safe (%s): run again", cause, err.Error())
	case len(changed) == 0:
		return fmt.Errorf("%w; nothing was undone, as this rollout has changed no cluster: "+
			"nightshift rollout status shows what an undo would give", cause)
	}
	r.log.Infof("The image is at fault, so it is taken back from %s", words.Count(len(changed), "cluster"))
	undone, err := r.undo(ctx, changed...)
	if err != nil {
		return fmt.Errorf("%w; the undo did not finish (%s): nightshift rollout undo %s --image %s",
			cause, err.Error(), r.policy.scope(changed.names()), r.image.Digest)
	}
	why := reason.Reason{Code: reason.BackedOut}
	if earlier := reason.Of(cause); earlier.Code == reason.Harm {
		why = reason.Reason{Code: reason.HarmUndone, Subject: earlier.Subject}
	}
	return reason.With(
		fmt.Errorf("%w; the rollout was undone on %s, so wait for a nightly with a fix", cause, words.List(undone)), why)
}

// changedClusters looks at the nodes of each once more: an undo would replace a second time any that the image has.
func (r *run) changedClusters(ctx context.Context) (changed Clusters, _ error) {
	// These are new, so that the results of the run's own stay as they are.
	fresh, _ := r.way.Clusters(r.clusters.names()...)
	isChanged, failures := gather(fresh, func(c *Cluster) (bool, error) {
		current, last, err := c.readOverride(ctx)
		if err != nil {
			return false, err
		}
		status, err := statusOf(current, last)
		switch {
		case err != nil || !status.requests(r.image):
			return false, err
		case status.Harm != nil && status.Harm.ReplacesNodes:
			return false, status.Harm
		case status.ReplacedNodes:
			return false, errReplacedNodes
		}
		c.progress, _ = current.progress()
		if err := c.findHosting(ctx); err != nil {
			return false, err
		}
		return r.changed(status), c.checkNodes(ctx)
	})
	for i, c := range r.clusters {
		if isChanged[i] {
			changed = append(changed, c)
		}
	}
	return changed, gravest(failures)
}

// undo also puts the outcome in the clusters' results, and returns their names.
func (r *run) undo(ctx context.Context, clusters ...*Cluster) ([]string, error) {
	names := Clusters(clusters).names()
	results, err := Undo{Override: r.way, Image: r.image.Digest}.Run(ctx, names...)
	for i, undone := range results {
		result := &clusters[i].result
		result.State, result.Image, result.VerifiedSince = Failed, undone.Image, time.Time{}
		if undone.State == Verified {
			result.State = Undone
		}
	}
	return names, err
}

// yieldToUndo follows a write. An undo of the fleet begins with its first cluster, so if that has been backed out, the
// undo may have passed this one just before the write, and this run takes its own write back.
func (r *run) yieldToUndo(ctx context.Context, written *Cluster) error {
	first := r.clusters[0]
	if written == first {
		return nil
	}
	status, err := first.hubStatus(ctx)
	if err != nil || !slices.Contains(status.BackedOut, r.image.Digest) {
		return err
	}
	// With Force, a first cluster that is written at the same time still has its old record.
	if r.Force && slices.Contains(r.waves[0].members, written) {
		return nil
	}
	_, err = r.undo(ctx, written)
	return errors.Join(fmt.Errorf("cluster %s: %s %w meanwhile", first.name, r.image, ErrBackedOut), err)
}
