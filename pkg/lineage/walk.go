package lineage

import (
	"maps"
	"slices"
)

// A set says of each commit of the graph, by position, whether it is a member. Since parents come before their
// children, each set takes one pass.
type set []bool

func (s set) hasAny(positions []int) bool {
	return slices.ContainsFunc(positions, func(i int) bool { return s[i] })
}

// descendants includes the commit itself.
func (g *Graph) descendants(root int) set {
	found := make(set, len(g.commits))
	found[root] = true
	for i := root + 1; i < len(g.commits); i++ {
		found[i] = found.hasAny(g.commits[i].parents)
	}
	return found
}

// An ancestry tells the ancestors of one commit. It walks back only as far as it is asked, so that a question about
// nearby commits costs the same in a history of any length.
type ancestry struct {
	graph *Graph
	tip   int
	// found is by distance from the tip. It is complete up to the distance walked.
	found  []bool
	walked int
}

func (g *Graph) ancestryOf(tip int) *ancestry {
	return &ancestry{graph: g, tip: tip, found: []bool{true}}
}

// has is true of the tip itself.
func (a *ancestry) has(position int) bool {
	distance := a.tip - position
	for ; a.walked < min(distance, len(a.found)); a.walked++ {
		if !a.found[a.walked] {
			continue
		}
		for _, parent := range a.graph.commits[a.tip-a.walked].parents {
			a.found = append(a.found, make([]bool, max(a.tip-parent+1-len(a.found), 0))...)
			a.found[a.tip-parent] = true
		}
	}
	return distance >= 0 && distance < len(a.found) && a.found[distance]
}

// precedes is has, but for the tip.
func (a *ancestry) precedes(position int) bool { return position != a.tip && a.has(position) }

// contents returns a commit and, if it is a merge, the commits that it brought in. The oldest is first.
func (g *Graph) contents(position int) []int {
	c := g.commits[position]
	if !c.IsMerge {
		return []int{position}
	}
	before, brought := g.ancestryOf(c.parents[0]), map[int]bool{}
	for stack := []int{position}; len(stack) > 0; {
		next := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; !brought[next] && !before.has(next) {
			brought[next], stack = true, append(stack, g.commits[next].parents...)
		}
	}
	return slices.Sorted(maps.Keys(brought))
}

// mergesOf returns the merges that brought a commit in, oldest first. It looks at the commits before end.
func (g *Graph) mergesOf(position, end int) (merges []int) {
	after := make([]bool, max(end-position, 1)) // by distance from position
	after[0] = true
	isAfter := func(i int) bool { return i >= position && after[i-position] }
	for i := position + 1; i < end; i++ {
		parents := g.commits[i].parents
		if after[i-position] = slices.ContainsFunc(parents, isAfter); isAfter(i) && !isAfter(parents[0]) {
			merges = append(merges, i)
		}
	}
	return merges
}

// heldBy returns the commits that tip holds.
func (g *Graph) heldBy(tip int) set {
	held, ancestors := make(set, len(g.commits)), g.ancestryOf(tip)
	for i := tip; i >= 0; i-- {
		held[i] = ancestors.has(i) && !held.hasAny(g.commits[i].reverts)
	}
	return held
}

// holders returns the commits that hold a change. known keeps that set for the change and for each of its reverts.
func (g *Graph) holders(change int, known map[int]set) set {
	if known[change] != nil {
		return known[change]
	}
	holders := g.descendants(change)
	for _, revert := range g.commits[change].reverts {
		for i, reverted := range g.holders(revert, known) {
			holders[i] = holders[i] && !reverted
		}
	}
	known[change] = holders
	return holders
}
