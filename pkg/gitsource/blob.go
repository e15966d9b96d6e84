package gitsource

import (
	"errors"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
)

// A packedBlob is the place of a blob in a pack. Its base is nil unless it is a delta.
type packedBlob struct {
	offset int64
	base   *packedBlob
}

// findBlob searches the blobs that load passed over. It can be called once for a pack. If the blob is not found and
// some were too large to read, the error is errTooLarge.
func (p *pack) findBlob(id string) (content []byte, found bool, err error) {
	reader := blobReader{entries: newPackReader(p.file, p.size)}
	var stack []*packedBlob
	for _, offset := range slices.Backward(p.blobs) {
		stack = append(stack, &packedBlob{offset: offset})
	}
	var tooLarge error
	for len(stack) > 0 {
		blob := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		content, err := reader.read(blob)
		if errors.Is(err, errTooLarge) {
			tooLarge = err
			continue
		}
		if err != nil {
			return nil, false, err
		}
		blobID := object{plumbing.BlobObject, content}.hash()
		if blobID.String() == id {
			return content, true, nil
		}
		for _, offset := range p.takeDeltas(blob.offset, blobID) {
			stack = append(stack, &packedBlob{offset: offset, base: blob})
		}
	}
	return nil, false, tooLarge
}

// A blobReader keeps only the last blob that it read, so its memory does not grow with the pack. In a search that goes
// depth first, that blob is often the base of the next.
type blobReader struct {
	entries     *packReader
	last        *packedBlob
	lastContent []byte
}

func (r *blobReader) read(blob *packedBlob) (content []byte, err error) {
	var chain []int64
	for link := blob; link != nil; link = link.base {
		if link == r.last {
			content = r.lastContent
			break
		}
		chain = append(chain, link.offset)
	}
	for _, offset := range slices.Backward(chain) {
		content, err = r.entries.contentAt(offset, content)
		if err != nil {
			return nil, err
		}
	}
	r.last, r.lastContent = blob, content
	return content, nil
}
