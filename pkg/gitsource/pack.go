package gitsource

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

const (
	maxObject = 16 << 20
	maxLoaded = 256 << 20
)

var errTooLarge = errors.New("the repository is past the limit of 16 MiB for one object, or 256 MiB for the commits or trees that are read")

// A pack is a downloaded packfile. go-git's parser would hold every object of it in memory; this holds only the
// kinds that are asked for.
type pack struct {
	file    *os.File
	size    int64
	scanner *packfile.Scanner
	blobs   []int64 // offsets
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
	p.scanner = packfile.NewScanner(io.NewSectionReader(p.file, 0, p.size))
	_, count, err := p.scanner.Header()
	if err != nil {
		return nil, fmt.Errorf("reading the pack: %w", err)
	}
	byID, byOffset, loaded := map[string]object{}, map[int64]object{}, 0
	for range count {
		header, err := p.scanner.NextObjectHeader()
		if err != nil {
			return nil, fmt.Errorf("reading the pack: %w", err)
		}
		o := object{kind: header.Type}
		switch header.Type {
		case plumbing.OFSDeltaObject:
			o = byOffset[header.OffsetReference]
		case plumbing.REFDeltaObject:
			return nil, errors.New("the server sent a pack without the offset deltas that were asked for")
		default:
		}
		if o.kind == plumbing.BlobObject {
			p.blobs = append(p.blobs, header.Offset)
		}
		if slices.Contains(kinds, o.kind) {
			if o.content, err = p.inflate(header, o.content); err != nil {
				return nil, err
			}
			if loaded += len(o.content); loaded > maxLoaded {
				return nil, errTooLarge
			}
			byID[o.id()] = o
		}
		byOffset[header.Offset] = o
	}
	return byID, nil
}

// inflate reads the entry whose header was just read, and applies it to base if it is a delta.
func (p *pack) inflate(header *packfile.ObjectHeader, base []byte) ([]byte, error) {
	if header.Length < 0 || header.Length > maxObject {
		return nil, errTooLarge
	}
	content := exactWriter(make([]byte, 0, header.Length))
	if _, _, err := p.scanner.NextObject(&content); err != nil {
		return nil, fmt.Errorf("reading the pack: %w", err)
	}
	if !header.Type.IsDelta() {
		return content, nil
	}
	sizes := bytes.NewReader(content)
	_, _ = binary.ReadUvarint(sizes)
	if size, _ := binary.ReadUvarint(sizes); size > maxObject {
		return nil, errTooLarge
	}
	return packfile.PatchDelta(base, content)
}

type exactWriter []byte

func (w *exactWriter) Write(p []byte) (int, error) {
	if len(p) > cap(*w)-len(*w) {
		return 0, errors.New("an object is longer than its header says")
	}
	*w = append(*w, p...)
	return len(p), nil
}

// findBlob looks through the blobs that load passed over, one at a time.
func (p *pack) findBlob(id string) (content []byte, found bool, err error) {
	missing := error(nil)
	for _, offset := range p.blobs {
		content, err := p.readAt(offset)
		if errors.Is(err, errTooLarge) {
			missing = err
		} else if err != nil {
			return nil, false, err
		} else if (object{plumbing.BlobObject, content}).id() == id {
			return content, true, nil
		}
	}
	return nil, false, missing
}

func (p *pack) readAt(offset int64) ([]byte, error) {
	header, err := p.scanner.SeekObjectHeader(offset)
	var base []byte
	if err == nil && header.Type == plumbing.OFSDeltaObject {
		if base, err = p.readAt(header.OffsetReference); err == nil {
			header, err = p.scanner.SeekObjectHeader(offset)
		}
	}
	if err != nil {
		return nil, err
	}
	return p.inflate(header, base)
}
