package lineage

import (
	"errors"
	"fmt"
	"slices"

	"github.com/nightshift/nightshift/pkg/changelog"
)

var (
	// ErrNotMerged matches a pull request or an issue that no merge on any branch names. Git cannot tell one that is
	// open from one that does not exist, or was merged by rebase.
	ErrNotMerged = errors.New("no merged pull request has it")
	// ErrOtherRepository matches a link to a pull request of another repository.
	ErrOtherRepository = errors.New("it is a pull request of another repository")
)

// State says whether a commit holds a change.
type State string

// The states.
const (
	Held State = "held"
	// Absent is the state in a commit that does not descend from the change.
	Absent State = "absent"
	// Reverted is the state in a commit that holds a revert of the change, or of one of its commits.
	Reverted State = "reverted"
	// Unknown is the state in a commit that the graph lacks.
	Unknown State = "unknown"
)

// Change is a pull request or a commit, as Find returns it. It knows every commit that holds it, so asking is cheap.
type Change struct {
	// Commit is the one that was named, or else the one that merged the pull request.
	Commit string
	// PullRequest is the one that was named, or that brought the commit in. It is nil if none did.
	PullRequest *changelog.Entry

	graph       *Graph
	position    int
	descendants set
	// holders has the commits that hold the change, and those that hold each of its reverts.
	holders map[int]set
}

// Find returns the changes that a name means: one, except for an issue, which means each pull request whose title
// gives its key, oldest first. Those may be on any branch, so ask In about the branch that matters. An error
// matches ErrNotMerged, ErrOtherRepository or gitsource.ErrUnknownCommit.
func (g *Graph) Find(name Name) (changes []Change, err error) {
	if name.Commit != "" {
		id, err := g.Resolve(name.Commit)
		if err != nil {
			return nil, err
		}
		return []Change{g.change(g.positions[id])}, nil
	}
	if name.isElsewhere(g.repository) || name.isNoneOf(g.remotes) {
		return nil, fmt.Errorf("looking for %s of %s in %s: %w", name, name.Repository, g.repository, ErrOtherRepository)
	}
	for i, c := range g.commits {
		if p := c.pullRequest; p != nil && (p.Number == name.PullRequest || slices.Contains(p.Issues, name.Issue)) {
			changes = append(changes, g.change(i))
		}
	}
	if len(changes) == 0 {
		return nil, fmt.Errorf("looking for %s in %s: %w", name, g.repository, ErrNotMerged)
	}
	return changes, nil
}

func (g *Graph) change(position int) Change {
	c := Change{
		Commit: g.commits[position].ID,
		graph:  g, position: position, descendants: g.descendants(position), holders: map[int]set{},
	}
	g.holders(position, c.holders)
	for _, merge := range append([]int{position}, g.mergesOf(position, len(g.commits))...) {
		if found := g.commits[merge].pullRequest; found != nil {
			entry := *found
			c.PullRequest = &entry
			break
		}
	}
	return c
}

// In says whether a revision holds the change.
func (c Change) In(revision string) State {
	position, found := c.graph.position(revision)
	switch {
	case !found:
		return Unknown
	case !c.descendants[position]:
		return Absent
	case !c.holders[c.position][position]:
		return Reverted
	}
	return Held
}

// RevertIn returns the commit that keeps the change out of a revision. found is false unless the state is Reverted.
func (c Change) RevertIn(revision string) (revert Change, found bool) {
	position, known := c.graph.position(revision)
	for _, candidate := range slices.Backward(c.graph.commits[c.position].reverts) {
		if known && c.holders[candidate][position] {
			return c.graph.change(candidate), true
		}
	}
	return Change{}, false
}

// Undoes reports whether the change is a revert of another, or brought one in.
func (c Change) Undoes(other Change) bool {
	reverts := c.graph.commits[other.position].reverts
	return len(reverts) > 0 && slices.ContainsFunc(c.graph.contents(c.position), func(position int) bool {
		return slices.Contains(reverts, position)
	})
}

// String returns the pull request as #9374 or, if there is none, the start of the commit's id.
func (c Change) String() string {
	if c.PullRequest != nil {
		return Name{PullRequest: c.PullRequest.Number}.String()
	}
	return fmt.Sprintf("%.10s", c.Commit)
}
