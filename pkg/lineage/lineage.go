// Package lineage answers "does this commit hold that change?" from git alone, with one fetch and no forge.
//
// A change is a pull request or a commit. A commit holds it if it descends from it and it has not been reverted since.
// A revert can itself be reverted. Only commit messages are read, so a pull request that was merged by rebase has no
// number, a backport is a pull request of its own, and a change that was undone by hand still counts as held.
package lineage

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/words"
)

// Graph is the commits of a repository, and the pull requests and reverts among them. It is safe for concurrent use.
//
// Wherever it takes a revision, that is a commit's id or its first seven or more digits, a branch, a tag or HEAD.
type Graph struct {
	repository string
	// remotes are those of a checkout.
	remotes []string
	// Parents come before their children. Elsewhere a commit is known by its position here.
	commits   []commit
	positions map[string]int
	sortedIDs []string
	heads     map[string]string
	// merged has the commit that merged each pull request, by number.
	merged map[int]int
}

type commit struct {
	*gitsource.Commit
	parents []int
	// pullRequest is nil unless the commit merged one.
	pullRequest *changelog.Entry
	// reverts are the later commits that undo this one, or a part of it.
	reverts []int
}

// Fetch reads every branch and tag of a repository, without trees or files. commits are those that will be asked
// about: given by full id, one is fetched even if it is on no branch. One that the repository lacks is no error here.
func Fetch(ctx context.Context, git gitsource.Client, repository string, commits ...string) (*Graph, error) {
	history, err := git.WholeHistory(ctx, repository, mayRevert, commits...)
	if err != nil {
		return nil, err
	}
	g := &Graph{repository: gitsource.Canonical(repository), positions: map[string]int{}, heads: history.Heads()}
	g.remotes = git.Remotes(ctx, repository)
	for summary, parentIDs := range history.All() {
		c := commit{Commit: summary}
		for _, id := range parentIDs {
			c.parents = append(c.parents, g.positions[id])
		}
		g.positions[c.ID] = len(g.commits)
		g.commits = append(g.commits, c)
	}
	g.sortedIDs = slices.Sorted(maps.Keys(g.positions))
	g.findPullRequests(slices.AppendSeq(slices.Clone(commits), maps.Values(g.heads)))
	g.findReverts()
	return g, nil
}

// Resolve returns the full id of a revision, or an error that matches gitsource.ErrUnknownCommit.
func (g *Graph) Resolve(revision string) (string, error) {
	position, found := g.position(revision)
	if !found {
		return "", fmt.Errorf("looking for %q in %s: %w", revision, g.repository, gitsource.ErrUnknownCommit)
	}
	return g.commits[position].ID, nil
}

// position does not find an abbreviation that fits two commits.
func (g *Graph) position(revision string) (position int, found bool) {
	if position, found := g.positions[revision]; found {
		return position, true
	}
	// An id comes before a ref, so that a branch which is named like one cannot stand in for it.
	if words.IsCommitPrefix(revision) {
		first, _ := slices.BinarySearch(g.sortedIDs, revision)
		fits := func(i int) bool { return i < len(g.sortedIDs) && strings.HasPrefix(g.sortedIDs[i], revision) }
		if !fits(first) || fits(first+1) {
			return 0, false
		}
		return g.positions[g.sortedIDs[first]], true
	}
	position, found = g.positions[cmp.Or(g.heads[revision], g.heads["refs/tags/"+revision],
		g.heads["refs/heads/"+revision], g.heads["refs/remotes/"+revision], g.heads["refs/remotes/origin/"+revision])]
	return position, found
}

// IsAncestor is `git merge-base --is-ancestor`, and knows nothing of reverts. It is false for an unknown revision.
func (g *Graph) IsAncestor(ancestor, descendant string) bool {
	older, foundOlder := g.position(ancestor)
	newer, foundNewer := g.position(descendant)
	return foundOlder && foundNewer && g.ancestryOf(newer).has(older)
}

// Lost returns the pull requests that the revision from holds and the revision to does not, newest first. An error
// matches gitsource.ErrUnknownCommit.
func (g *Graph) Lost(from, to string) (lost []changelog.Entry, err error) {
	var held [2]set
	for i, revision := range []string{from, to} {
		id, err := g.Resolve(revision)
		if err != nil {
			return nil, err
		}
		held[i] = g.heldBy(g.positions[id])
	}
	for i, c := range slices.Backward(g.commits) {
		if c.pullRequest != nil && held[0][i] && !held[1][i] {
			lost = append(lost, *c.pullRequest)
		}
	}
	return lost, nil
}
