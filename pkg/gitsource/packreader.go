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

// A packReader reads a pack's entries.
type packReader struct {
	file *io.SectionReader
	// Given a bufio.Reader, the inflater takes its fast path and reads no byte past an entry's end.
	in       *bufio.Reader
	inflater io.ReadCloser
}

// An entry is a whole object, or a delta that makes an object out of another, its base.
type entry struct {
	kind   plumbing.ObjectType
	offset int64
	// size is that of the entry's data, once inflated.
	size int64
	// An offset delta has a baseOffset, and a reference delta a baseID.
	baseOffset int64
	baseID     plumbing.Hash
}

func newPackReader(pack io.ReaderAt, size int64) *packReader {
	file := io.NewSectionReader(pack, 0, size)
	return &packReader{file: file, in: bufio.NewReaderSize(file, 1<<15)}
}

// countEntries reads the header at the start of the pack.
func (r *packReader) countEntries() (uint32, error) {
	var header [12]byte
	if _, err := io.ReadFull(r.in, header[:]); err != nil || string(header[:4]) != "PACK" {
		return 0, errors.New("the server did not send a pack")
	}
	return binary.BigEndian.Uint32(header[8:]), nil
}

// next reads an entry's header. Call content or skip after it.
func (r *packReader) next() (entry, error) {
	e, err := r.readHeader()
	if err != nil {
		return e, errDamaged
	}
	if r.inflater == nil {
		r.inflater, err = zlib.NewReader(r.in)
	} else {
		err = r.inflater.(zlib.Resetter).Reset(r.in, nil)
	}
	if err != nil {
		return e, errDamaged
	}
	return e, nil
}

func (r *packReader) readHeader() (entry, error) {
	position, _ := r.file.Seek(0, io.SeekCurrent)
	e := entry{offset: position - int64(r.in.Buffered())}

	// The first byte has one bit for "the size goes on", three for the kind, and the lowest four of the size.
	first, err := r.in.ReadByte()
	if err != nil {
		return e, err
	}
	e.kind = plumbing.ObjectType(first >> 4 & 0b111)
	e.size = int64(first & 0b1111)
	if first&0x80 != 0 {
		high, err := binary.ReadUvarint(r.in)
		if err != nil {
			return e, err
		}
		e.size |= int64(min(high, 1<<40)) << 4
	}

	switch e.kind {
	case plumbing.OFSDeltaObject:
		distance, err := gitbinary.ReadVariableWidthInt(r.in)
		if err != nil || distance <= 0 || distance > e.offset {
			return e, errDamaged
		}
		e.baseOffset = e.offset - distance
	case plumbing.REFDeltaObject:
		var id plumbing.Hash
		if _, err := io.ReadFull(r.in, id[:]); err != nil {
			return e, err
		}
		e.baseID = id
	}
	return e, nil
}

// skip passes over the rest of an entry's data, which must be size bytes long.
func (r *packReader) skip(size int64) error {
	if n, err := io.Copy(io.Discard, io.LimitReader(r.inflater, size+1)); err != nil || n != size {
		return errDamaged
	}
	return nil
}

// content inflates the entry, and applies it to base if it is a delta.
func (r *packReader) content(e entry, base []byte) ([]byte, error) {
	if e.size > maxObject {
		return nil, errTooLarge
	}
	data := make([]byte, e.size)
	if _, err := io.ReadFull(r.inflater, data); err != nil {
		return nil, errDamaged
	}
	if err := r.skip(0); err != nil {
		return nil, err
	}
	if !e.kind.IsDelta() {
		return data, nil
	}
	// A delta begins with the size of its base, and then that of its result.
	sizes := bytes.NewReader(data)
	_, _ = binary.ReadUvarint(sizes)
	if size, _ := binary.ReadUvarint(sizes); size > maxObject {
		return nil, errTooLarge
	}
	content, err := packfile.PatchDelta(base, data)
	if err != nil {
		return nil, errDamaged
	}
	return content, nil
}

// contentAt is content for the entry at an offset.
func (r *packReader) contentAt(offset int64, base []byte) ([]byte, error) {
	if _, err := r.file.Seek(offset, io.SeekStart); err != nil {
		return nil, err
	}
	r.in.Reset(r.file)
	e, err := r.next()
	if err != nil {
		return nil, err
	}
	return r.content(e, base)
}
