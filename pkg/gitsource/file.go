package gitsource

import (
	"bytes"
	"context"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"path"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/nightshift/nightshift/pkg/internal/reason"
)

// The modes in a tree. A regular file's mode ends in its permissions.
const (
	directoryMode  = "40000"
	fileModePrefix = "100"
)

// ErrNoFile says that a commit was read, and its tree lacks the path.
var ErrNoFile = reason.NotFound.Sentinel("the commit has no such file")

// ReadFile returns one file of a commit. From a server with filters it fetches no history and no other file.
func (c Client) ReadFile(ctx context.Context, repository, commit, path string) ([]byte, error) {
	content, err := c.readFile(ctx, repository, commit, path)
	if err != nil {
		return nil, failed(repository,
			fmt.Errorf("reading %s from %s at %s: %w", path, Canonical(repository), commit, err))
	}
	return content, nil
}

func (c Client) readFile(ctx context.Context, repository, commit, path string) ([]byte, error) {
	if err := checkIDs(commit); err != nil {
		return nil, err
	}
	s, err := c.connect(ctx, repository)
	if err != nil {
		return nil, err
	}
	request := fetchRequest{objects: []string{commit}, shallow: true}
	// Leaving the files out helps only if one can then be asked for by its id.
	if s.version2 || (s.offers("allow-tip-sha1-in-want") && s.offers("allow-reachable-sha1-in-want")) {
		request.filter = "blob:none"
	}
	trees, err := s.fetch(ctx, request)
	if err != nil {
		return nil, err
	}
	defer trees.discard()
	objects, err := trees.load(plumbing.CommitObject, plumbing.TreeObject)
	if err != nil {
		return nil, err
	}
	id, err := lookUp(objects, commit, path)
	if err != nil {
		return nil, err
	}
	content, found, err := trees.findBlob(id)
	if found || err != nil {
		return content, err
	}
	return s.fetchBlob(ctx, id)
}

func (s *session) fetchBlob(ctx context.Context, id string) ([]byte, error) {
	pack, err := s.fetch(ctx, fetchRequest{objects: []string{id}})
	if err != nil {
		return nil, err
	}
	defer pack.discard()
	blobs, err := pack.load(plumbing.BlobObject)
	if err != nil {
		return nil, err
	}
	blob, sent := blobs[id]
	if !sent {
		return nil, errors.New("the server did not send the file")
	}
	return blob.content, nil
}

// lookUp returns the id of the regular file at name.
func lookUp(objects map[string]object, commit, name string) (string, error) {
	if objects[commit].kind != plumbing.CommitObject {
		return "", ErrUnknownCommit
	}
	mode, id := directoryMode, headerOf(objects[commit].content, "tree")
	for part := range strings.SplitSeq(strings.TrimPrefix(path.Clean("/"+name), "/"), "/") {
		if mode != directoryMode {
			return "", errors.New("the path goes through a file, a link or a submodule")
		}
		tree, sent := objects[id]
		if !sent {
			return "", errors.New("the server did not send all of the commit's directories")
		}
		mode, id = treeEntry(tree.content, part)
		if id == "" {
			return "", ErrNoFile
		}
	}
	if !strings.HasPrefix(mode, fileModePrefix) {
		return "", errors.New("it is a directory, a link or a submodule, not a file")
	}
	return id, nil
}

// treeEntry returns the mode and id of name, or "".
func treeEntry(tree []byte, name string) (mode, id string) {
	for entryName, entry := range entriesOf(tree) {
		if entryName == name {
			return entry.mode, entry.id
		}
	}
	return "", ""
}

// entriesOf yields a tree's entries by name. Each is stored as "MODE NAME", a zero byte, and the id.
func entriesOf(tree []byte) iter.Seq2[string, directoryEntry] {
	return func(yield func(string, directoryEntry) bool) {
		for {
			head, rest, _ := bytes.Cut(tree, []byte{0})
			if len(rest) < sha1.Size {
				return
			}
			mode, name, _ := strings.Cut(string(head), " ")
			if !yield(name, directoryEntry{strings.TrimLeft(mode, "0"), hex.EncodeToString(rest[:sha1.Size])}) {
				return
			}
			tree = rest[sha1.Size:]
		}
	}
}
