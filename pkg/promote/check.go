package promote

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/order"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/releasecontroller"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/stream"
)

// ErrNotTested matches the refusal of a Snapshot whose image is not the nightly's.
var ErrNotTested = reason.NotTested.Sentinel("does not hold the image that was tested")

// checkSnapshot refuses to release anything but the images that were tested.
func (p promotion) checkSnapshot(ctx context.Context) error {
	ref := kube.Ref{Namespace: p.Plan.Namespace, Name: p.Snapshot}
	found, err := konflux.Snapshots.Get(ctx, p.Konflux, ref)
	if err != nil {
		return fmt.Errorf("reading Snapshot %s, which %s is of: %w", ref, p.Proofs[0].Tag, err)
	}
	if !p.plan.Covers(found) {
		return fmt.Errorf("ReleasePlan %s is not for the application of Snapshot %s", p.Plan, p.Snapshot)
	}
	if p.mappingHidden != nil && len(found.Spec.Components) > 1 {
		return fmt.Errorf("Snapshot %s is not promoted: %w", p.Snapshot, p.mappingHidden)
	}
	for _, proof := range p.Proofs {
		if !proof.IsOf(found.Spec.Components) {
			return notTested(p.Snapshot, proof.Nightly)
		}
	}
	return nil
}

// checkStillAccepted reads the verdicts again, since asking git took time in which a nightly may have been withdrawn.
func (p promotion) checkStillAccepted(ctx context.Context) error {
	var gates []Gate
	for _, proof := range p.Proofs {
		gates = append(gates, proof.Gate)
	}
	gates, err := readAll(ctx, gates)
	if err != nil {
		return err
	}
	for i, proof := range p.Proofs {
		_, err := gates[i].Stream.Accepted(proof.Tag)
		if errors.Is(err, stream.ErrWithdrawn) {
			p.Log.Infof("Nothing is promoted, as %v", err)
			return errNothingToDo
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func notTested(snapshot string, n *stream.Nightly) error {
	return fmt.Errorf("Snapshot %s %w as %s, %s: "+
		"it has been changed or made anew, so wait for the next nightly", snapshot, ErrNotTested, n.Tag, n.Image)
}

// checkOrder passes over a nightly that is older than one that was promoted. A tag can outlast its Release,
// and a Release its tag, so both are looked at.
func (j Job) checkOrder(ctx context.Context, proof Proof, releases []konflux.Release) error {
	found, n := proof.Gate.Stream, proof.Nightly
	if err := j.checkNotOlder(ctx, n, promotedAndPruned(found, releases)); err != nil {
		return err
	}
	return j.checkNotOlder(ctx, n, j.promotedInStream(found, releases, n))
}

func (j Job) checkNotOlder(ctx context.Context, n *stream.Nightly, promoted []order.Build) error {
	if len(promoted) == 0 {
		return nil
	}
	last := slices.MaxFunc(promoted, order.ByTime)
	switch newer, err := order.FindNewer(ctx, j.Git, n.Age(), promoted); {
	case newer != "":
		j.Log.Infof("%s is not promoted, as it is older than %s, which was: to go back on purpose, use nightshift rollout",
			n.Tag, newer)
		return errNothingToDo
	case errors.Is(err, gitsource.ErrUnknownCommit):
		j.Log.Warnf("the commit of %s is gone, so only their times show that %s is newer", last.Tag, n.Tag)
	case err != nil:
		return fmt.Errorf("finding out whether %s is older than %s or an earlier promotion: %w", n.Tag, last.Tag, err)
	}
	return nil
}

// promotedAndPruned lists the stream's nightlies that have a Release, but whose tags are gone.
func promotedAndPruned(found *stream.Stream, releases []konflux.Release) (promoted []order.Build) {
	for _, release := range releases {
		tag, source := release.Annotations[releasecontroller.TagKey], release.Annotations[releasecontroller.SourceKey]
		if source == found.Imagestream.String() && found.Imagestream.Find(tag) == nil {
			promoted = append(promoted, order.ByName(tag, release.CreationTimestamp.Time))
		}
	}
	return promoted
}

// promotedInStream lists the component's nightlies of other images than next's that are marked as promoted or have a
// Release.
//
// A Snapshot that was gated again has several tags. Each Release counts once, for the first tag that it marks: a later
// one would pass for the last promotion, though its commit may be an old one.
func (j Job) promotedInStream(
	found *stream.Stream, releases []konflux.Release, next *stream.Nightly,
) (promoted []order.Build) {
	releasedTags, releasedSnapshots := map[string]bool{}, map[string]bool{}
	for _, release := range releases {
		releasedTags[release.Annotations[releasecontroller.TagKey]] = true
		if !release.Failed() {
			releasedSnapshots[release.Spec.Snapshot] = true
		}
	}
	counted, countedSnapshots := map[string]bool{}, map[string]bool{}
	for _, n := range slices.Backward(found.Nightlies) {
		if n.Digest() == next.Digest() || !found.MatchesComponent(&n) {
			continue
		}
		release, snapshot := j.promotedAs(&n), snapshotOf(&n)
		marked := release != "" && !counted[release]
		byItsSnapshot := releasedSnapshots[snapshot] && !countedSnapshots[snapshot]
		if marked || releasedTags[n.Tag] || byItsSnapshot {
			promoted = append(promoted, n.Age())
			counted[release], countedSnapshots[snapshot] = true, true
		}
	}
	return promoted
}
