package lineage

import "slices"

// A set says of each commit of the graph, by position, whether it is a member. Since parents come before their
// children, each set takes one pass.
type set []bool

func (s set) hasAny(positions []int) bool {
	return slices.ContainsFunc(positions, func(i int) bool { return s[i] })
}

// ancestors includes the commit itself.
func (g *Graph) ancestors(tip int) set {
	found := make(set, len(g.commits))
	found[tip] = true
	for i := tip; i >= 0; i-- {
		if found[i] {
			for _, parent := range g.commits[i].parents {
				found[parent] = true
			}
		}
	}
	return found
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

// contents returns a commit and, if it is a merge, the commits that it brought in.
func (g *Graph) contents(position int) (positions []int) {
	c := g.commits[position]
	if !c.IsMerge {
		return []int{position}
	}
	before := g.ancestors(c.parents[0])
	for i, isAncestor := range g.ancestors(position) {
		if isAncestor && !before[i] {
			positions = append(positions, i)
		}
	}
	return positions
}

// mergesOf returns the merges that brought a commit in, oldest first.
func (g *Graph) mergesOf(position int) (merges []int) {
	after := g.descendants(position)
	for i := position + 1; i < len(g.commits); i++ {
		if after[i] && !after[g.commits[i].parents[0]] {
			merges = append(merges, i)
		}
	}
	return merges
}

// heldBy returns the commits that tip holds.
func (g *Graph) heldBy(tip int) set {
	held := g.ancestors(tip)
	for i := tip; i >= 0; i-- {
		held[i] = held[i] && !held.hasAny(g.commits[i].reverts)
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
