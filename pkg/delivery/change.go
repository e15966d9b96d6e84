package delivery

import (
	"slices"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/lineage"
	"github.com/nightshift/nightshift/pkg/stream"
)

// Change says how far one pull request or commit has got.
type Change struct {
	// Commit is the one that was named, or else the one that merged the pull request.
	Commit string `json:"commit"`
	// PullRequest is nil for a commit that none brought in.
	PullRequest *changelog.Entry `json:"pullRequest,omitempty"`
	// Counts is false for an issue's backports, for the reverts of its other pull requests, and for one that has
	// landed again.
	Counts bool   `json:"counts"`
	Stage  Stage  `json:"stage"`
	Detail string `json:"detail"`
	// LandedAgainAs is the pull request of the same issue, as #9374, that was merged after this one was reverted.
	LandedAgainAs string `json:"landedAgainAs,omitempty"`
	// Each of these is the first of its kind to arrive that holds the change, or nil.
	FirstNightly  *Sighting `json:"firstNightly,omitempty"`
	FirstAccepted *Sighting `json:"firstAccepted,omitempty"`
	FirstPromoted *Sighting `json:"firstPromoted,omitempty"`
	Reverts       []Revert  `json:"reverts,omitempty"`

	lineage lineage.Change
}

// Sighting is a nightly that holds a change.
type Sighting struct {
	Tag   string       `json:"tag"`
	State stream.State `json:"state"`
	// Oldest is set if the stream has no older nightly of this kind. Old tags are deleted, so the first may be gone.
	Oldest bool `json:"oldest,omitempty"`
	// Promoted is nil if that is not known: only the CI cluster shows it.
	Promoted *bool `json:"promoted"`
	// Releases are the Konflux Releases that promoted it.
	Releases []string `json:"releases,omitempty"`
}

// Revert is one time that a change was taken out.
type Revert struct {
	// By is the revert's pull request, as #9374, or else the start of its commit's id.
	By string `json:"by"`
	// OutFrom is the first nightly with the revert, and BackIn the first in which that is undone. Either may be "".
	OutFrom string `json:"outFrom,omitempty"`
	BackIn  string `json:"backIn,omitempty"`

	lineage lineage.Change
}

func (s *survey) follow(change lineage.Change) Change {
	c := Change{Commit: change.Commit, PullRequest: change.PullRequest, lineage: change}
	c.FirstNightly = s.first(change, func(*build) bool { return true })
	c.FirstAccepted = s.first(change, func(b *build) bool { return b.State == stream.Accepted })
	c.FirstPromoted = s.first(change, func(b *build) bool { return len(b.Promotions()) > 0 })
	for _, later := range []*Sighting{c.FirstAccepted, c.FirstPromoted} {
		// If the nightly before it lacks the change, this is the first of every kind.
		if later != nil && later.Tag == c.FirstNightly.Tag {
			later.Oldest = c.FirstNightly.Oldest
		}
	}
	c.Reverts = s.reverts(change)
	c.Stage, c.Detail = s.stageOf(c)
	return c
}

// first returns the first nightly of a kind that holds a change. Nightlies come out of order, so each one is asked.
func (s *survey) first(change lineage.Change, isOfKind func(*build) bool) *Sighting {
	oldest := true
	for _, b := range s.builds {
		if !b.inGraph || !isOfKind(b) {
			continue
		}
		if change.In(b.commit) != lineage.Held {
			oldest = false
			continue
		}
		sighting := &Sighting{Tag: b.Tag, State: b.State, Oldest: oldest, Releases: b.Promotions()}
		if s.fromCluster {
			sighting.Promoted = new(len(sighting.Releases) > 0)
		}
		return sighting
	}
	return nil
}

// reverts returns those that keep a change out of a nightly, or out of the branch.
func (s *survey) reverts(change lineage.Change) (reverts []Revert) {
	note := func(commit, tag string) {
		isInForce := func(r Revert) bool { return r.lineage.In(commit) == lineage.Held }
		if change.In(commit) == lineage.Reverted && !slices.ContainsFunc(reverts, isInForce) {
			revert, _ := change.RevertIn(commit)
			reverts = append(reverts, Revert{By: revert.String(), OutFrom: tag, lineage: revert})
		}
	}
	for _, b := range s.builds {
		note(b.commit, b.Tag)
	}
	note(s.branch, "")
	for i, r := range reverts {
		// A late build of a commit from before the revert holds the change too, but does not bring it back.
		back := slices.IndexFunc(s.builds, func(b *build) bool {
			return r.lineage.In(b.commit) == lineage.Reverted && change.In(b.commit) == lineage.Held
		})
		if back >= 0 {
			reverts[i].BackIn = s.builds[back].Tag
		}
	}
	return reverts
}
