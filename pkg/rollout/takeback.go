package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/kube"
)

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
	for _, c := range r.clusters.inState(Failed) {
		// This lets a rerun finish the undo. Without it, that finds the fault again.
		_ = c.updateProgress(ctx, func(_ *record, p *progress) { p.Blamed = digestOf(p.Image) })
	}
	var changed Clusters
	err := r.retryInOutage(ctx, func(ctx context.Context) (err error) {
		changed, err = r.changedClusters(ctx)
		return err
	})
	switch {
	case replacesNodes(err):
		return err
	case errors.Is(err, ErrReplacesNodes):
		return fmt.Errorf("%w; nothing was undone, as %w: decide which image stays", cause, err)
	case err != nil:
		return fmt.Errorf("%w; nothing was undone, as it is not known whether that is safe (%s): run again",
			cause, err.Error())
	case len(changed) == 0:
		return fmt.Errorf("%w; nothing was undone, as this rollout has changed no cluster: "+
			"nightshift rollout status shows what an undo would give", cause)
	}
	r.log.Infof("The image is at fault, so it is taken back from %s", words.Count(len(changed), "cluster"))
	undone, err := r.undo(ctx, changed)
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
func (r *run) changedClusters(ctx context.Context) (Clusters, error) {
	changed, failures := r.clusters.matching(func(own *Cluster) (bool, error) {
		c := r.config.newCluster(own.name) // The result of the run's own must stay as it is.
		current, err := c.readHub(ctx)
		if err != nil {
			return false, err
		}
		status, err := statusOf(current)
		switch {
		case err != nil || !status.requests(r.image):
			return false, err
		case status.Harm != nil && status.Harm.ReplacesNodes:
			return false, status.Harm
		case status.ReplacedNodes:
			return false, ErrReplacesNodes
		}
		c.progress = current.progress
		c.tenants.note, _ = current.tenantNote()
		if err := c.findHosting(ctx); err != nil {
			return false, err
		}
		return r.changed(status), c.checkNodes(ctx)
	})
	return changed, mostSerious(failures)
}

// undo also puts the outcome in the clusters' results, and returns their names.
func (r *run) undo(ctx context.Context, clusters Clusters) ([]string, error) {
	names := clusters.names()
	undo := Undo{Override: r.config, Image: r.image.Digest}
	undo.Override.Settle = min(r.config.Settle, DefaultSettleBack)
	results, err := undo.Run(ctx, names...)
	for i, undone := range results {
		result := &clusters[i].result
		result.State, result.Image, result.VerifiedSince = Failed, undone.Image, time.Time{}
		if undone.State == Verified {
			result.State = Undone
		}
	}
	return names, err
}

// requestOrRevert requests the image for a cluster, and reverts that if an undo or a clear has run meanwhile.
// Those change the run's first cluster before they read this one for the last time, so one side sees the other's write.
func (r *run) requestOrRevert(ctx context.Context, c *Cluster) error {
	if err := c.request(ctx, r.request); err != nil {
		return err
	}
	if r.first.CompareAndSwap(nil, c) || r.first.Load() == c || !c.progress.Verified.IsZero() {
		return nil
	}
	// Losing the Lease must not come between the write and this.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), probeTimeout)
	defer cancel()
	first := r.first.Load()
	ofFirst, err := first.readHub(ctx)
	backedOut := slices.Contains(ofFirst.record.BackedOut, r.image.Digest)
	if err != nil || (!backedOut && !ofFirst.record.Undone) {
		return err
	}
	cause := fmt.Errorf("%w: %s was cleared meanwhile", ErrOverwritten, first.name)
	if backedOut {
		cause = fmt.Errorf("cluster %s: %s %w meanwhile", first.name, r.image, ErrBackedOut)
	}
	return errors.Join(cause, kube.RetryOnConflict(func() error {
		current, err := c.readHub(ctx)
		if err != nil || !current.hasLastRollout() || !sameImage(current.record.Image, r.image.String()) {
			return err
		}
		return c.restore(ctx, current, backedOut)
	}))
}
