package gitsource

import (
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
)

// A loader reads a pack from start to end. A reference delta can come before its base, and its kind is unknown until
// then, so the loader goes back for such deltas afterwards.
type loader struct {
	pack   *pack
	reader *packReader
	kinds  []plumbing.ObjectType
	visit  func(id string, o object)

	// Any object that has been read may be the base of a later delta, so all are kept in bases.
	bases    spool
	byOffset map[int64]base
	offsetOf map[plumbing.Hash]int64
	// ready has the deltas that were put aside, and whose bases have been loaded since.
	ready []readyDelta
}

// A base is an object, and its place in the spool.
type base struct {
	start, end int32
	kind       plumbing.ObjectType
}

type readyDelta struct {
	offset int64
	base   base
}

func newLoader(p *pack, visit func(string, object), kinds []plumbing.ObjectType) *loader {
	return &loader{
		pack: p, reader: newPackReader(p.file, p.size), kinds: kinds, visit: visit,
		bases: spool{file: p.file, origin: p.size}, byOffset: map[int64]base{}, offsetOf: map[plumbing.Hash]int64{},
	}
}

func (l *loader) readNext() error {
	e, err := l.reader.next()
	if err != nil {
		return err
	}
	// A delta has the kind of its base. If that is not loaded, the kind is none of those that are wanted.
	from := base{kind: e.kind}
	switch e.kind {
	case plumbing.OFSDeltaObject:
		from = l.byOffset[e.baseOffset]
	case plumbing.REFDeltaObject:
		from = l.byOffset[l.offsetOf[e.baseID]]
	}
	if !slices.Contains(l.kinds, from.kind) {
		l.pack.putAside(e)
		return l.reader.skip(e.size)
	}
	content, err := l.bases.read(from.start, from.end)
	if err == nil {
		content, err = l.reader.content(e, content)
	}
	if err != nil {
		return err
	}
	return l.add(e.offset, object{from.kind, content})
}

func (l *loader) readReadyDeltas() error {
	for len(l.ready) > 0 {
		delta := l.ready[0]
		l.ready = l.ready[1:]
		content, err := l.bases.read(delta.base.start, delta.base.end)
		if err == nil {
			content, err = l.reader.contentAt(delta.offset, content)
		}
		if err == nil {
			err = l.add(delta.offset, object{delta.base.kind, content})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) add(offset int64, o object) error {
	start := l.bases.size()
	if int(start)+len(o.content) > maxLoaded {
		return errTooLarge
	}
	if err := l.bases.write(o.content); err != nil {
		return err
	}
	id, added := o.hash(), base{start, l.bases.size(), o.kind}
	l.byOffset[offset], l.offsetOf[id] = added, offset
	for _, delta := range l.pack.takeDeltas(offset, id) {
		l.ready = append(l.ready, readyDelta{delta, added})
	}
	l.visit(id.String(), o)
	return nil
}
