package gitsource

import (
	"cmp"
	"crypto/sha1"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
)

const (
	maxObject = 16 << 20
	maxLoaded = 256 << 20
)

var errTooLarge = errors.New("the repository is past the limit of 16 MiB for one object, or 256 MiB for the commits or trees that are read")

// A pack is a downloaded packfile. go-git's parser would hold every object of it in memory, and inflates at half the
// speed; this holds only the kinds that are asked for.
type pack struct {
	file  *os.File
	size  int64
	blobs []int64 // offsets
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
	r := p.readerAt(0)
	var header [12]byte
	if _, err := io.ReadFull(r.in, header[:]); err != nil || string(header[:4]) != "PACK" {
		return nil, errors.New("the server did not send a pack")
	}
	byID, byOffset, loaded := map[string]object{}, map[int64]object{}, 0
	for range binary.BigEndian.Uint32(header[8:]) {
		e, err := r.next()
		if err != nil {
			return nil, err
		}
		o := object{kind: e.kind}
		if e.kind == plumbing.OFSDeltaObject {
			o = byOffset[e.base]
		}
		if o.kind == plumbing.BlobObject {
			p.blobs = append(p.blobs, e.offset)
		}
		if slices.Contains(kinds, o.kind) {
			o.content, err = r.content(e, o.content)
			byID[o.id()] = o
		} else {
			err = r.skip(e)
		}
		if loaded += len(o.content); err != nil || loaded > maxLoaded {
			return nil, cmp.Or(err, errTooLarge)
		}
		byOffset[e.offset] = o
	}
	return byID, nil
}

// findBlob looks through the blobs that load passed over, one at a time.
func (p *pack) findBlob(id string) (content []byte, found bool, missing error) {
	for _, offset := range p.blobs {
		switch content, err := p.readAt(offset); {
		case errors.Is(err, errTooLarge):
			missing = err
		case err != nil:
			return nil, false, err
		case object{plumbing.BlobObject, content}.id() == id:
			return content, true, nil
		}
	}
	return nil, false, missing
}

func (p *pack) readAt(offset int64) (base []byte, err error) {
	r := p.readerAt(offset)
	e, err := r.next()
	if err == nil && e.kind == plumbing.OFSDeltaObject {
		base, err = p.readAt(e.base)
	}
	if err != nil {
		return nil, err
	}
	return r.content(e, base)
}
