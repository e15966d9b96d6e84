package delivery

import (
	"fmt"
	"slices"

	"github.com/nightshift/nightshift/pkg/lineage"
)

// stageOf judges a change whose sightings are filled in. The newest Accepted nightly decides, where it can.
func (s *survey) stageOf(c Change) (stage Stage, detail string) {
	if newest := s.newestAccepted; newest != nil {
		switch c.lineage.In(newest.commit) {
		case lineage.Held:
			return Accepted, newest.Tag + " holds it"
		case lineage.Reverted:
			revert, _ := c.lineage.RevertIn(newest.commit)
			return Reverted, fmt.Sprintf("%s takes it out of %s", revert, newest.Tag)
		case lineage.Unknown:
			return Unknown, newest.Tag + " names no commit that the repository has"
		case lineage.Absent:
		}
	}
	if s.verdictErr != nil && c.FirstNightly != nil {
		return Unknown, s.verdictErr.Error()
	}
	switch c.lineage.In(s.branch) {
	case lineage.Held:
		return s.stageOnBranch(c)
	case lineage.Reverted:
		revert, _ := c.lineage.RevertIn(s.branch)
		return Reverted, fmt.Sprintf("%s takes it out of the branch", revert)
	default:
		if c.PullRequest != nil {
			return OtherBranch, "the branch from which the nightlies are built lacks it"
		}
		return NotMerged, "the branch from which the nightlies are built lacks it"
	}
}

// stageOnBranch judges a change that the branch holds, and the newest Accepted nightly does not.
func (s *survey) stageOnBranch(c Change) (stage Stage, detail string) {
	if c.FirstAccepted != nil && s.newestAccepted != nil {
		return Displaced, fmt.Sprintf("%s holds it, but %s came later and is of an older commit or another branch",
			c.FirstAccepted.Tag, s.newestAccepted.Tag)
	}
	for _, b := range slices.Backward(s.builds) {
		if c.lineage.In(b.commit) == lineage.Held {
			return NotAccepted, fmt.Sprintf("the newest nightly that holds it, %s, is in the state %s", b.Tag, b.State)
		}
	}
	for _, b := range slices.Backward(s.builds) {
		cameBefore := c.PullRequest != nil && !b.Time.IsZero() && b.Time.Before(c.PullRequest.Time)
		if !b.inGraph && !cameBefore {
			return Unknown, b.Tag + " may hold it, but names no commit that the repository has"
		}
	}
	if !s.fromCluster {
		return NotAdopted, "no nightly that the release controller lists holds it, and only the CI cluster shows the rest"
	}
	return NotBuilt, "no nightly in the stream holds it"
}
