package gitsource

import (
	"crypto/sha1"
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
// speed; this holds none but what its caller keeps.
type pack struct {
	file *os.File
	size int64

	// The rest are the offsets of entries that each has not read: whole blobs, and deltas by their bases.
	blobs          []int64
	deltasByOffset map[int64][]int64
	deltasByID     map[plumbing.Hash][]int64
}

type object struct {
	kind    plumbing.ObjectType
	content []byte
}

func (o object) hash() (sum plumbing.Hash) {
	hash := sha1.New()
	fmt.Fprintf(hash, "%s %d\x00", o.kind, len(o.content))
	hash.Write(o.content)
	hash.Sum(sum[:0])
	return sum
}

func (p *pack) discard() {
	_ = p.file.Close()
	_ = os.Remove(p.file.Name())
}

// load returns the objects of the given kinds by id.
func (p *pack) load(kinds ...plumbing.ObjectType) (map[string]object, error) {
	objects := map[string]object{}
	return objects, p.each(func(id string, o object) { objects[id] = o }, kinds...)
}

// each visits the objects of the given kinds. Ids are computed from content, so a damaged object is not found.
func (p *pack) each(visit func(id string, o object), kinds ...plumbing.ObjectType) error {
	p.deltasByOffset = map[int64][]int64{}
	p.deltasByID = map[plumbing.Hash][]int64{}
	l := newLoader(p, visit, kinds)
	count, err := l.reader.countEntries()
	if err != nil {
		return err
	}
	for range count {
		if err := l.readNext(); err != nil {
			return err
		}
	}
	return l.readReadyDeltas()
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
func (p *pack) takeDeltas(offset int64, id plumbing.Hash) []int64 {
	deltas := slices.Concat(p.deltasByOffset[offset], p.deltasByID[id])
	delete(p.deltasByOffset, offset)
	delete(p.deltasByID, id)
	return deltas
}
