package gitsource

import (
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
)

const (
	maxObject = 16 << 20
	maxLoaded = 256 << 20
)

var errTooLarge = errors.New("the repository is past the limit of 16 MiB for one object, " +
	"or 256 MiB for the commits or trees that are read")

// A pack is a downloaded packfile. go-git's parser would hold every object of it in memory, and inflates at half the
// speed; this holds only the kinds that are asked for.
type pack struct {
	file *os.File
	size int64

	// The rest are the offsets of entries that load has not read: whole blobs, and deltas by their bases.
	blobs          []int64
	deltasByOffset map[int64][]int64
	deltasByID     map[string][]int64
}

type object struct {
	kind    plumbing.ObjectType
	content []byte
}

func (o object) id() string {
	hash := sha1.New()
	fmt.Fprintf(hash, "%s %d\x00", o.kind, len(o.content))
	hash.Write(o.content)
	return hex.EncodeToString(hash.Sum(nil))
}

func (p *pack) discard() {
	_ = p.file.Close()
	_ = os.Remove(p.file.Name())
}

// load returns the objects of the given kinds by id. Ids are computed from content, so a damaged object is not found.
func (p *pack) load(kinds ...plumbing.ObjectType) (map[string]object, error) {
	p.deltasByOffset = map[int64][]int64{}
	p.deltasByID = map[string][]int64{}
	l := &loader{
		pack:     p,
		reader:   newPackReader(p.file, p.size),
		kinds:    kinds,
		byID:     map[string]object{},
		byOffset: map[int64]object{},
	}
	count, err := l.reader.countEntries()
	if err != nil {
		return nil, err
	}
	for range count {
		if err := l.readNext(); err != nil {
			return nil, err
		}
	}
	if err := l.readReadyDeltas(); err != nil {
		return nil, err
	}
	return l.byID, nil
}

// putAside notes where an unread entry is, in case it is needed later.
func (p *pack) putAside(e entry) {
	switch e.kind {
	case plumbing.BlobObject:
		p.blobs = append(p.blobs, e.offset)
	case plumbing.OFSDeltaObject:
		p.deltasByOffset[e.baseOffset] = append(p.deltasByOffset[e.baseOffset], e.offset)
	case plumbing.REFDeltaObject:
		p.deltasByID[e.baseID] = append(p.deltasByID[e.baseID], e.offset)
	}
}

// takeDeltas returns the unread deltas whose base is the object with this offset and id. It returns each only once,
// so that a delta which makes its own base again is no endless loop.
func (p *pack) takeDeltas(offset int64, id string) []int64 {
	deltas := slices.Concat(p.deltasByOffset[offset], p.deltasByID[id])
	delete(p.deltasByOffset, offset)
	delete(p.deltasByID, id)
	return deltas
}

// A loader reads a pack from start to end. A reference delta can come before its base, and its kind is unknown until
// then, so the loader goes back for such deltas afterwards.
type loader struct {
	pack   *pack
	reader *packReader
	kinds  []plumbing.ObjectType

	byID     map[string]object
	byOffset map[int64]object
	bytes    int
	// ready has the deltas that were put aside, and whose bases have been loaded since.
	ready []readyDelta
}

type readyDelta struct {
	offset int64
	base   object
}

func (l *loader) readNext() error {
	e, err := l.reader.next()
	if err != nil {
		return err
	}
	// A delta has the kind of its base. If that is not loaded, the kind is none of those that are wanted.
	base := object{kind: e.kind}
	switch e.kind {
	case plumbing.OFSDeltaObject:
		base = l.byOffset[e.baseOffset]
	case plumbing.REFDeltaObject:
		base = l.byID[e.baseID]
	}
	if !slices.Contains(l.kinds, base.kind) {
		l.pack.putAside(e)
		return l.reader.skip(e.size)
	}
	content, err := l.reader.content(e, base.content)
	if err != nil {
		return err
	}
	return l.add(e.offset, object{base.kind, content})
}

func (l *loader) readReadyDeltas() error {
	for len(l.ready) > 0 {
		delta := l.ready[0]
		l.ready = l.ready[1:]
		content, err := l.reader.contentAt(delta.offset, delta.base.content)
		if err != nil {
			return err
		}
		if err := l.add(delta.offset, object{delta.base.kind, content}); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) add(offset int64, o object) error {
	l.bytes += len(o.content)
	if l.bytes > maxLoaded {
		return errTooLarge
	}
	id := o.id()
	l.byID[id] = o
	l.byOffset[offset] = o
	for _, delta := range l.pack.takeDeltas(offset, id) {
		l.ready = append(l.ready, readyDelta{offset: delta, base: o})
	}
	return nil
}
