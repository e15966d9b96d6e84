package promote

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/order"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/stream"
)

// errBehindWithdrawn ends a run that has nothing to do. That can last from a withdrawal until the next Accepted
// nightly, so it is no failure.
var errBehindWithdrawn = errors.New("the nightly is older than one that was promoted and then withdrawn")

// checkSnapshot refuses to release anything but the image that was tested.
func (j Job) checkSnapshot(ctx context.Context, plan *konflux.ReleasePlan, name string, n *stream.Nightly) error {
	found, err := konflux.Snapshots.Get(ctx, j.Konflux, kube.Ref{Namespace: plan.Namespace, Name: name})
	if err != nil {
		return fmt.Errorf("reading Snapshot %s/%s, which %s is of: %w", plan.Namespace, name, n.Tag, err)
	}
	if !plan.Covers(found) {
		return fmt.Errorf("ReleasePlan %s is not for the application of Snapshot %s", j.Plan, name)
	}
	if !n.IsOf(found.Spec.Components) {
		return notTested(name, n)
	}
	return nil
}

func notTested(snapshot string, n *stream.Nightly) error {
	return fmt.Errorf("Snapshot %s does not hold the image that was tested as %s, %s: "+
		"it has been changed or made anew, so wait for the next nightly", snapshot, n.Tag, n.Image)
}

// checkOrder refuses a nightly that is older than the last one that was promoted. A tag can outlast its Release, and a
// Release its tag, so both are looked at.
func (j Job) checkOrder(
	ctx context.Context, found *stream.Stream, releases []konflux.Release, n *stream.Nightly,
) error {
	if err := j.checkNotOlder(ctx, found, n, j.promotedAndPruned(found, releases)); err != nil {
		return err
	}
	return j.checkNotOlder(ctx, found, n, j.promotedInStream(found, releases, n))
}

// checkNotOlder compares n with the last of the promoted nightlies.
func (j Job) checkNotOlder(ctx context.Context, found *stream.Stream, n *stream.Nightly, promoted []order.Build) error {
	if len(promoted) == 0 {
		return nil
	}
	last := slices.MaxFunc(promoted, order.ByTime)
	older, err := order.Older(ctx, j.Git.History, order.Of(n.Tag, n.Annotations, n.Arrived), last)
	switch {
	case older && isWithdrawn(found, last.Tag):
		j.Log.Infof("%s is not promoted, as it is older than %s, which was promoted and then withdrawn: "+
			"to go back, use nightshift rollout", n.Tag, last.Tag)
		return errBehindWithdrawn
	case older:
		return fmt.Errorf("%s is older than %s, which has been promoted: "+
			"there is nothing to do, but to go back on purpose use nightshift rollout", n.Tag, last.Tag)
	case errors.Is(err, gitsource.ErrUnknownCommit):
		j.Log.Warnf("the commit of %s is gone, so only their times show that %s is newer", last.Tag, n.Tag)
	case err != nil:
		return fmt.Errorf("finding out whether %s is older than %s: %w", n.Tag, last.Tag, err)
	}
	return nil
}

func isWithdrawn(found *stream.Stream, tag string) bool {
	n, err := found.Find(tag)
	return err == nil && n.Withdrawn()
}

// promotedAndPruned lists the stream's nightlies that have a Release, but whose tags are gone.
func (j Job) promotedAndPruned(found *stream.Stream, releases []konflux.Release) (promoted []order.Build) {
	for _, release := range releases {
		tag := release.Annotations[keyTag]
		if release.Annotations[keySource] == j.Source.Imagestream.String() && found.Imagestream.Find(tag) == nil {
			promoted = append(promoted, order.ByName(tag, release.CreationTimestamp.Time))
		}
	}
	return promoted
}

// promotedInStream lists the component's nightlies, other than next, that are marked as promoted or have a Release.
//
// A Snapshot that was gated again has several tags. Each Release counts once, for the first tag that it marks: a later
// one would pass for the last promotion, though its commit may be an old one.
func (j Job) promotedInStream(
	found *stream.Stream, releases []konflux.Release, next *stream.Nightly,
) (promoted []order.Build) {
	releasedTags, releasedSnapshots := map[string]bool{}, map[string]bool{}
	for _, release := range releases {
		releasedTags[release.Annotations[keyTag]] = true
		if !release.Failed() {
			releasedSnapshots[release.Spec.Snapshot] = true
		}
	}
	counted, countedSnapshots := map[string]bool{}, map[string]bool{}
	for _, n := range slices.Backward(found.Nightlies) {
		if n.Tag == next.Tag || !found.IsMeant(&n) {
			continue
		}
		release, snapshot := j.promotedAs(&n), nightly.OriginOf(n.Annotations).Snapshot
		marked := release != "" && !counted[release]
		byItsSnapshot := releasedSnapshots[snapshot] && !countedSnapshots[snapshot]
		if marked || releasedTags[n.Tag] || byItsSnapshot {
			promoted = append(promoted, order.Of(n.Tag, n.Annotations, n.Arrived))
			counted[release], countedSnapshots[snapshot] = true, true
		}
	}
	return promoted
}
