package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

// findSnapshots sets d.snapshots and d.snapshot, or else returns the link that says why it cannot.
func (d *diagnosis) findSnapshots(ctx context.Context) Link {
	if d.plan == nil {
		return unknownWithout("plan")
	}
	snapshots, err := d.plan.PushSnapshots(ctx, d.Konflux)
	if err != nil {
		return unknown("%v", err)
	}
	if len(snapshots) == 0 {
		return broken("the plan's application has no Snapshot of a push").
			withRemedy("check that the component builds on a push to its branch, and that the plan names its application")
	}
	// If none is of a mapped component, all are kept, and the admission's link says what is wrong.
	mapped := filter(snapshots, func(s *konflux.Snapshot) bool { return d.mayBeMapped(s.Component()) })
	if len(mapped) > 0 {
		snapshots = mapped
	}
	d.snapshots, d.snapshot = snapshots, newestForRelease(snapshots)
	released, refusal := d.snapshot.AutoReleased()
	d.expectRelease = (released || d.snapshot.Ineligible() == "") && refusal == ""
	return Link{}
}

// newestForRelease returns the last Snapshot that no later build of its own component has superseded.
func newestForRelease(snapshots []konflux.Snapshot) *konflux.Snapshot {
	left := slices.Clone(snapshots)
	for {
		last := madeLast(left)
		if last.SupersededBy(snapshots) == nil {
			return last
		}
		left = slices.DeleteFunc(left, func(s konflux.Snapshot) bool { return s.Name == last.Name })
	}
}

// checkSnapshot sets d.snapshot to the newest that a build of the stream's component made, if one is left.
func (d *diagnosis) checkSnapshot() Link {
	own := d.snapshots
	if len(d.followed) > 1 {
		own = filter(own, func(s *konflux.Snapshot) bool { return d.isOurs(s.Component()) })
	}
	if len(own) > 0 {
		d.snapshot = newestForRelease(own)
	}
	newest := cmp.Or(madeLast(own), d.snapshot)
	if d.build != nil && d.build.Succeeded() && d.build.CreationTimestamp.After(newest.CreationTimestamp.Time) {
		return d.explainNoSnapshot()
	}
	if len(own) == 0 {
		return expectedGap("no Snapshot of a build of %s is left on the cluster", words.List(d.components))
	}
	link := d.judgeSnapshot(own)
	if carrier := d.releasedByAnother(); link.State == Broken && carrier != nil {
		return ok("Snapshot %s, of another component's build, holds the same image and is eligible", carrier.Name)
	}
	return link
}

// releasedByAnother returns a later, eligible Snapshot of another component that has the image of d.snapshot, or nil.
func (d *diagnosis) releasedByAnother() *konflux.Snapshot {
	built := d.ourComponent(d.snapshot)
	return madeLast(filter(d.snapshots, func(s *konflux.Snapshot) bool {
		isLater := !d.isOurs(s.Component()) && s.CreationTimestamp.After(d.snapshot.CreationTimestamp.Time)
		return isLater && s.Ineligible() == "" && built.ContainerImage != "" &&
			d.ourComponent(s).ContainerImage == built.ContainerImage
	}))
}

// ourComponent returns the Snapshot's entry for the stream's component. It is empty if there is none.
func (d *diagnosis) ourComponent(s *konflux.Snapshot) snapshot.Component {
	if s != nil {
		for _, component := range s.Spec.Components {
			if d.isOurs(component.Name) {
				return component
			}
		}
	}
	return snapshot.Component{}
}

// explainNoSnapshot is for a build that has succeeded, and is newer than every Snapshot.
func (d *diagnosis) explainNoSnapshot() Link {
	finished := cmp.Or(d.build.Status.CompletionTime, d.build.CreationTimestamp)
	if d.since(finished.Time) < gracePeriod {
		return waiting("build %s has no Snapshot yet", d.build.Name)
	}
	return broken("build %s has no Snapshot", d.build.Name).
		withRemedy("see the build's annotations for integration-service's error, then start it again")
}

func (d *diagnosis) judgeSnapshot(all []konflux.Snapshot) Link {
	s := d.snapshot
	subject := fmt.Sprintf("Snapshot %s, made %s,", s.Name, d.ago(s.CreationTimestamp.Time))
	released, _ := s.AutoReleased()
	eligible := released || s.Ineligible() == ""
	switch {
	case eligible && s.WasSuperseded():
		return broken("%s was superseded by one that is gone", subject).
			withRemedy("%s", d.releaseCommand(s.Name))
	case eligible:
		return ok("%s is eligible", subject)
	case s.Testing() && d.since(s.CreationTimestamp.Time) < d.StuckAfter:
		// On a busy branch some Snapshot is always being tested, so the last finished one counts too.
		lastTested := madeLast(filter(all, func(other *konflux.Snapshot) bool { return !other.Testing() }))
		if lastTested == nil || lastTested.Ineligible() == "" {
			return waiting("%s is being tested", subject)
		}
		return broken("Snapshot %s is not eligible: %s; %s is being tested",
			lastTested.Name, lastTested.Ineligible(), s.Name).
			withRemedy("unless the newer one passes, fix that and push")
	}
	if good := eligibleButSuperseded(all, s); good != nil {
		return broken("%s is not eligible: %s; and it superseded %s, which is eligible", subject, s.Ineligible(), good.Name).
			withRemedy("fix that and push, or release the superseded one: %s", d.releaseCommand(good.Name))
	}
	return broken("%s is not eligible: %s", subject, s.Ineligible()).
		withRemedy("fix that and push, or release it anyway: %s", d.releaseCommand(s.Name))
}

// eligibleButSuperseded returns the last Snapshot that newer superseded, if it is eligible and was not released.
func eligibleButSuperseded(all []konflux.Snapshot, newer *konflux.Snapshot) *konflux.Snapshot {
	isSuperseded := func(s *konflux.Snapshot) bool { return s.SupersededBy([]konflux.Snapshot{*newer}) != nil }
	last := madeLast(filter(all, isSuperseded))
	if last == nil || last.Ineligible() != "" {
		return nil
	}
	if released, _ := last.AutoReleased(); released {
		return nil
	}
	return last
}

// madeLast returns nil if there are no Snapshots.
func madeLast(snapshots []konflux.Snapshot) *konflux.Snapshot {
	if len(snapshots) == 0 {
		return nil
	}
	last := slices.MaxFunc(snapshots, func(a, b konflux.Snapshot) int {
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	})
	return &last
}
