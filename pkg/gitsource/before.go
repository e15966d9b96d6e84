package gitsource

// Earlier is a commit that came before another.
type Earlier struct {
	ID string
	// Tag is "" if the commit was not chosen for a tag.
	Tag string
}

// TaggedBefore returns the nearest ancestor of a commit that has a tag. The commit's own tags do not count.
func (h *History) TaggedBefore(id string) (_ Earlier, found bool) {
	start := h.commits[id]
	if start == nil {
		return Earlier{}, false
	}
	tags := h.chooseTags()
	delete(tags, id)
	w := &walk{marks: map[*commit]uint{start: 0}}
	w.enqueue(start)
	candidates := w.findCandidates(tags)
	if len(candidates) == 0 {
		return Earlier{}, false
	}
	name := nearest(candidates).name
	for tagged, t := range tags {
		if t.name == name {
			return Earlier{ID: tagged, Tag: name}, true
		}
	}
	return Earlier{}, false
}

// Parent returns a commit's first parent. A root has none.
func (h *History) Parent(id string) (_ Earlier, found bool) {
	if c := h.commits[id]; c != nil && c.firstParent() != nil {
		return Earlier{ID: c.firstParent().id}, true
	}
	return Earlier{}, false
}
