package delivery

import (
	"errors"
	"fmt"
	"slices"

	"github.com/nightshift/nightshift/pkg/lineage"
)

var (
	// ErrNotIn matches the error of a report in which the newest Accepted nightly lacks something.
	ErrNotIn = errors.New("is not in the newest Accepted nightly")
	// ErrUnknown matches the error of a report that cannot tell.
	ErrUnknown = errors.New("cannot tell whether the newest Accepted nightly holds")
)

// Stage is how far a change has come.
type Stage string

// The stages. Only Accepted means that the newest Accepted nightly holds the change.
const (
	Reverted  Stage = "reverted"
	NotMerged Stage = "not merged"
	// OtherBranch is the stage of a pull request that was merged, but not into the nightlies' branch.
	OtherBranch Stage = "merged into another branch"
	NotBuilt    Stage = "merged, but not built yet"
	// NotAdopted stands for NotBuilt where only the controller was asked, which lists no candidate.
	NotAdopted  Stage = "merged, but not adopted yet"
	NotAccepted Stage = "built, but not accepted yet"
	// Displaced is the stage of a change that was Accepted, before a build of an older commit or another branch was.
	Displaced Stage = "accepted, but displaced"
	Unknown   Stage = "unknown"
	Accepted  Stage = "accepted"
)

// The first of these that any change is at is the stage of them all. A certain no comes before a doubt.
var worstFirst = []Stage{
	Reverted, NotMerged, OtherBranch, NotBuilt, NotAdopted, NotAccepted, Displaced, Unknown, Accepted,
}

// Report says where the changes that one name means stand.
type Report struct {
	Name string `json:"name"`
	// Stage is that of the change which is furthest behind, among those that count. Detail gives the reason.
	Stage  Stage  `json:"stage"`
	Detail string `json:"detail"`
	// NewestAccepted is a tag. It is "" if there is none, or if that is not known.
	NewestAccepted string `json:"newestAccepted,omitempty"`
	// Changes are oldest first.
	Changes []Change `json:"changes"`
	// Clusters has one entry for each of Tracker.Clusters. They play no part in Stage.
	Clusters []Cluster `json:"clusters,omitempty"`
	// Unseen says what could not be read.
	Unseen []string `json:"unseen,omitempty"`
}

func (r *Report) add(s *survey, found []lineage.Change) {
	for _, c := range found {
		r.Changes = append(r.Changes, s.follow(c))
	}
	// An issue's key is also in the titles of its backports and of its reverts, which no nightly needs to hold.
	onOurBranch := slices.ContainsFunc(r.Changes, func(c Change) bool { return c.Stage != OtherBranch })
	var counted []*Change
	for i := range r.Changes {
		c := &r.Changes[i]
		isBackport := onOurBranch && c.Stage == OtherBranch
		c.Counts = !isBackport && !slices.ContainsFunc(found, c.lineage.Undoes)
		if c.Counts {
			counted = append(counted, c)
		}
	}
	if len(counted) == 0 { // The oldest undoes none of the others.
		r.Changes[0].Counts = true
		counted = append(counted, &r.Changes[0])
	}
	counted = withoutReplaced(counted)
	worst := slices.MinFunc(counted, func(a, b *Change) int {
		return slices.Index(worstFirst, a.Stage) - slices.Index(worstFirst, b.Stage)
	})
	r.Stage, r.Detail = worst.Stage, worst.Detail
	if len(r.Changes) > 1 && r.Stage != Accepted {
		r.Detail = fmt.Sprintf("for %s, %s", worst.lineage, worst.Detail)
	}
}

// withoutReplaced stops counting each change that was out when a later one of the same issue was merged.
func withoutReplaced(changes []*Change) (left []*Change) {
	for i, c := range changes {
		for _, later := range changes[i+1:] {
			if c.Counts && c.lineage.In(later.Commit) == lineage.Reverted {
				c.Counts, c.LandedAgainAs = false, later.lineage.String()
			}
		}
		if c.Counts {
			left = append(left, c)
		}
	}
	return left
}

// Err is nil only if the newest Accepted nightly holds every change that counts. Otherwise it matches ErrNotIn or
// ErrUnknown.
func (r *Report) Err() error {
	switch r.Stage {
	case Accepted:
		return nil
	case Unknown:
		return fmt.Errorf("%w %s: %s", ErrUnknown, r.Name, r.Detail)
	}
	return fmt.Errorf("%s %w, as it is %s: %s", r.Name, ErrNotIn, r.Stage, r.Detail)
}

// In says whether a commit, such as the one that a cluster runs, holds every change that counts. A commit that is on
// no branch is known only if Track was given it.
func (r *Report) In(commit string) lineage.State {
	if len(r.Changes) == 0 && r.Stage == NotMerged {
		return lineage.Absent
	}
	var states []lineage.State
	for _, c := range r.Changes {
		if c.Counts {
			states = append(states, c.lineage.In(commit))
		}
	}
	for _, state := range []lineage.State{lineage.Reverted, lineage.Absent, lineage.Held} {
		if slices.Contains(states, state) {
			return state
		}
	}
	return lineage.Unknown
}
