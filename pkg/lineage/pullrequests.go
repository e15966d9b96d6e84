package lineage

import "github.com/nightshift/nightshift/pkg/changelog"

// How likely it is that a commit which names a pull request is the one that merged it. A cherry-pick keeps the
// message of its original, and a contributor's branch can hold the merges of a fork, which has numbers of its own.
const (
	onSideBranch = iota
	mergeOnSideBranch
	onMainLine
	mergeOnMainLine
)

// findPullRequests gives each pull request its one commit: the likeliest, and among equals the first. The main lines
// are the first parents of the tips.
func (g *Graph) findPullRequests(tips []string) {
	mainLine := g.firstParents(tips)
	g.merged = map[int]int{}
	best := map[int]int{}
	entries := map[int]*changelog.Entry{}
	for i, c := range g.commits {
		entry, found := changelog.EntryOf(*c.Commit)
		if rank := likelihood(c, mainLine[i]); found && rank > best[entry.Number] {
			best[entry.Number] = rank
			entries[entry.Number] = &entry
			g.merged[entry.Number] = i
		}
	}
	for number, position := range g.merged {
		g.commits[position].pullRequest = entries[number]
	}
}

func likelihood(c commit, isOnMainLine bool) int {
	switch {
	case isOnMainLine && c.IsMerge:
		return mergeOnMainLine
	case isOnMainLine:
		return onMainLine
	case c.IsMerge:
		return mergeOnSideBranch
	}
	return onSideBranch
}

func (g *Graph) firstParents(tips []string) set {
	found := make(set, len(g.commits))
	for _, tip := range tips {
		if position, known := g.position(tip); known {
			found[position] = true
		}
	}
	for i := len(g.commits) - 1; i >= 0; i-- {
		if parents := g.commits[i].parents; found[i] && len(parents) > 0 {
			found[parents[0]] = true
		}
	}
	return found
}
