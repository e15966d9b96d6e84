package gitsource

import (
	"container/heap"
	"errors"
	"fmt"
	"slices"
)

const (
	maxCandidates = 10
	abbreviation  = 10
)

// ErrNoTag says that no tag is reachable from a commit.
var ErrNoTag = errors.New("no tag is reachable from the commit")

// Description is a commit's name in terms of the nearest tag.
type Description struct {
	Tag string
	// Distance is the number of commits that the tag lacks.
	Distance int
	// hash is the start of the commit's id, or empty if the tag alone names the commit.
	hash string
}

// String is what `git describe --tags --abbrev=10` prints.
func (d Description) String() string { return d.Padded(0) }

// Padded is String with the distance padded by zeros to digits, so that descriptions sort correctly as text.
func (d Description) Padded(digits int) string {
	if d.hash == "" {
		return d.Tag
	}
	return fmt.Sprintf("%s-%0*d-g%s", d.Tag, digits, d.Distance, d.hash)
}

// Describe names a commit as git 2.39 does. It follows git's walk step by step instead of counting exactly, because
// the two differ when commit dates are skewed. It returns ErrNoTag if no tag is reachable.
func (h *History) Describe(id string) (Description, error) {
	start := h.commits[id]
	if start == nil {
		return Description{}, fmt.Errorf("%w: %s", ErrUnknownCommit, id)
	}
	tags := h.chooseTags()
	if own, tagged := tags[id]; tagged {
		if own.name != own.ref {
			// Git adds the hash, because no ref has that name.
			return Description{Tag: own.name, hash: id[:abbreviation]}, nil
		}
		return Description{Tag: own.name}, nil
	}
	w := &walk{marks: map[*commit]uint{start: 0}}
	w.enqueue(start)
	candidates := w.findCandidates(tags)
	if len(candidates) == 0 {
		return Description{}, ErrNoTag
	}
	best := nearest(candidates)
	return Description{Tag: best.name, Distance: best.depth + w.countRest(best.mark), hash: id[:abbreviation]}, nil
}

// OnlyTags returns the history with only the tags that usable accepts, as `git describe --exclude` sees it. An
// annotated tag whose own name differs from its ref's stays only if usable accepts both names.
func (h *History) OnlyTags(usable func(tag string) bool) *History {
	narrowed := *h
	narrowed.tags = map[string][]tag{}
	for id, tags := range h.tags {
		for _, t := range tags {
			if h.commits[id] != nil && usable(t.ref) && usable(t.name) {
				narrowed.tags[id] = append(narrowed.tags[id], t)
			}
		}
	}
	return &narrowed
}

// chooseTags returns one tag for each commit that has any. Like git, it prefers an annotated tag to a
// lightweight one, then the later annotated tag, then the first in byte order.
func (h *History) chooseTags() map[string]tag {
	chosen := map[string]tag{}
	for id, tags := range h.tags {
		if h.commits[id] == nil {
			continue
		}
		for _, t := range tags {
			if best, found := chosen[id]; !found || t.outranks(best) {
				chosen[id] = t
			}
		}
	}
	return chosen
}

func (t tag) outranks(other tag) bool {
	if t.annotated && other.annotated {
		return t.time > other.time
	}
	return t.annotated
}

// A candidate is a tag that the walk has met. Its depth counts the visited commits that it lacks.
type candidate struct {
	name  string
	depth int
	// mark is set on the commits known to be the tag's ancestors.
	mark uint
}

func (w *walk) findCandidates(tags map[string]tag) (candidates []candidate) {
	anyAnnotated := false
	for visited := 0; w.Len() > 0; visited++ {
		c := w.next()
		if t, tagged := tags[c.id]; tagged {
			if len(candidates) == maxCandidates {
				w.enqueue(c)
				break
			}
			mark := uint(1) << len(candidates)
			candidates = append(candidates, candidate{name: t.name, depth: visited, mark: mark})
			w.marks[c] |= mark
			anyAnnotated = anyAnnotated || t.annotated
		}
		for i := range candidates {
			if w.marks[c]&candidates[i].mark == 0 {
				candidates[i].depth++
			}
		}
		if anyAnnotated && w.Len() == 0 && hasMarksOfNearest(w.marks[c], candidates) {
			break
		}
		w.visitParents(c)
	}
	return candidates
}

// nearest returns the first candidate of the least depth.
func nearest(candidates []candidate) candidate {
	return slices.MinFunc(candidates, func(a, b candidate) int { return a.depth - b.depth })
}

// hasMarksOfNearest reports whether marks includes the mark of every candidate of the least depth.
func hasMarksOfNearest(marks uint, candidates []candidate) bool {
	leastDepth := nearest(candidates).depth
	for _, c := range candidates {
		if c.depth == leastDepth && marks&c.mark == 0 {
			return false
		}
	}
	return true
}

// countRest goes on until everything queued has the mark, and counts the commits that lack it.
func (w *walk) countRest(mark uint) (count int) {
	for w.Len() > 0 {
		c := w.next()
		if w.marks[c]&mark == 0 {
			count++
		} else if !slices.ContainsFunc(w.queue, func(q queued) bool { return w.marks[q.commit]&mark == 0 }) {
			break
		}
		w.visitParents(c)
	}
	return count
}

// A walk visits commits newest first, and in order of arrival among equals.
type walk struct {
	queue    []queued
	arrivals int
	marks    map[*commit]uint // has a key for each commit that was ever queued
}

type queued struct {
	*commit
	arrival int
}

func (w *walk) visitParents(c *commit) {
	for _, parent := range c.parents {
		if _, seen := w.marks[parent]; !seen {
			w.enqueue(parent)
		}
		w.marks[parent] |= w.marks[c]
	}
}

func (w *walk) enqueue(c *commit) {
	w.arrivals++
	heap.Push(w, queued{c, w.arrivals})
}

func (w *walk) next() *commit { return heap.Pop(w).(queued).commit }

func (w *walk) Len() int      { return len(w.queue) }
func (w *walk) Swap(i, j int) { w.queue[i], w.queue[j] = w.queue[j], w.queue[i] }
func (w *walk) Push(x any)    { w.queue = append(w.queue, x.(queued)) }

func (w *walk) Less(i, j int) bool {
	a, b := w.queue[i], w.queue[j]
	if a.time != b.time {
		return a.time > b.time
	}
	return a.arrival < b.arrival
}

func (w *walk) Pop() any {
	last := w.queue[len(w.queue)-1]
	w.queue = w.queue[:len(w.queue)-1]
	return last
}
