package promote

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/stream"
)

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
	return fmt.Errorf("Snapshot %s does not hold the image that was tested as %s, %s: it has been changed or made anew, so wait for the next nightly", snapshot, n.Tag, n.Image)
}

// checkOrder refuses a nightly that is older than one that was promoted, by its time or by its commit.
func (j Job) checkOrder(ctx context.Context, found *stream.Stream, releases []konflux.Release, n *stream.Nightly) error {
	goingBack := func(newer string) error {
		return fmt.Errorf("%s is older than %s, which has been promoted: nothing need be done, but to go back on purpose use nightshift rollout", n.Tag, newer)
	}
	released, snapshots := map[string]bool{}, map[string]bool{}
	for _, release := range releases {
		tag := release.Annotations[keyTag]
		if name, ok := nightly.Parse(tag); ok && name.Time.After(n.Time) && release.Annotations[keySource] == j.Source.Imagestream.String() {
			return goingBack(tag)
		}
		if released[tag] = true; release.Succeeded() || !release.Finished() {
			snapshots[release.Spec.Snapshot] = true
		}
	}
	i := slices.IndexFunc(found.Nightlies, func(other stream.Nightly) bool {
		return j.promotedAs(&other) != "" || released[other.Tag] || snapshots[nightly.OriginOf(other.Annotations).Snapshot]
	})
	if i < 0 {
		return nil
	}
	last := found.Nightlies[i]
	if last.Time.After(n.Time) {
		return goingBack(last.Tag)
	}
	ours, theirs := nightly.OriginOf(n.Annotations), nightly.OriginOf(last.Annotations)
	if ours.Repository != theirs.Repository || ours.Revision == theirs.Revision || ours.Revision == "" || theirs.Revision == "" {
		return nil
	}
	switch history, err := j.Git.History(ctx, theirs.Repository, theirs.Revision); {
	case errors.Is(err, gitsource.ErrUnknownCommit):
		j.Log.Warnf("the commit of %s is gone, so only their times show that %s is newer", last.Tag, n.Tag)
	case err != nil:
		return fmt.Errorf("finding out whether %s is older than %s: %w", n.Tag, last.Tag, err)
	case history.Contains(theirs.Revision, ours.Revision):
		return goingBack(last.Tag)
	}
	return nil
}
