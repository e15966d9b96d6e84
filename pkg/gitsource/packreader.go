package gitsource

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	gitbinary "github.com/go-git/go-git/v5/utils/binary"
	"github.com/klauspost/compress/zlib"
)

var errDamaged = errors.New("the server sent a damaged pack")

// A packReader reads a pack's entries in turn.
type packReader struct {
	file *io.SectionReader
	// Given a bufio.Reader, the inflater takes its fast path and reads no byte past an entry's end.
	in       *bufio.Reader
	inflater io.ReadCloser
}

// An entry's content is size bytes long. That of a delta applies to the entry at base.
type entry struct {
	kind               plumbing.ObjectType
	offset, size, base int64
}

func (p *pack) readerAt(offset int64) *packReader {
	file := io.NewSectionReader(p.file, 0, p.size)
	_, _ = file.Seek(offset, io.SeekStart)
	return &packReader{file: file, in: bufio.NewReaderSize(file, 1<<15)}
}

// next reads an entry's header. Call content or skip after it.
func (r *packReader) next() (e entry, err error) {
	first, err := r.in.ReadByte()
	position, _ := r.file.Seek(0, io.SeekCurrent)
	e = entry{offset: position - int64(r.in.Buffered()) - 1, kind: plumbing.ObjectType(first >> 4 & 7), size: int64(first & 15)}
	if err == nil && first&0x80 != 0 {
		var high uint64
		high, err = binary.ReadUvarint(r.in)
		e.size |= int64(min(high, 1<<40)) << 4
	}
	if err == nil && e.kind == plumbing.OFSDeltaObject {
		var distance int64
		distance, err = gitbinary.ReadVariableWidthInt(r.in)
		if e.base = e.offset - distance; distance <= 0 || e.base < 0 {
			err = errDamaged
		}
	}
	switch {
	case e.kind == plumbing.REFDeltaObject:
		return e, errors.New("the server sent a pack without the offset deltas that were asked for")
	case err == nil && r.inflater == nil:
		r.inflater, err = zlib.NewReader(r.in)
	case err == nil:
		err = r.inflater.(zlib.Resetter).Reset(r.in, nil)
	}
	if err != nil {
		return e, errDamaged
	}
	return e, nil
}

func (r *packReader) skip(e entry) error {
	if n, err := io.Copy(io.Discard, io.LimitReader(r.inflater, e.size+1)); err != nil || n != e.size {
		return errDamaged
	}
	return nil
}

// content inflates the entry, and applies it to base if it is a delta.
func (r *packReader) content(e entry, base []byte) ([]byte, error) {
	if e.size > maxObject {
		return nil, errTooLarge
	}
	content := make([]byte, e.size)
	if _, err := io.ReadFull(r.inflater, content); err != nil || r.skip(entry{}) != nil {
		return nil, errDamaged
	}
	if e.kind != plumbing.OFSDeltaObject {
		return content, nil
	}
	sizes := bytes.NewReader(content)
	_, _ = binary.ReadUvarint(sizes)
	if size, _ := binary.ReadUvarint(sizes); size > maxObject {
		return nil, errTooLarge
	}
	return packfile.PatchDelta(base, content)
}
