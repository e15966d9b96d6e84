package gitsource

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// ErrNoFile says that a commit was read, and its tree lacks the path.
var ErrNoFile = errors.New("the commit has no such file")

// ReadFile returns one file of a commit. From a server with filters it fetches no history and no other file.
func (c Client) ReadFile(ctx context.Context, repository, commit, path string) ([]byte, error) {
	content, err := c.readFile(ctx, repository, commit, path)
	if err != nil {
		return nil, fmt.Errorf("reading %s from %s at %s: %w", path, Canonical(repository), commit, err)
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
	w := wish{objects: []string{commit}, shallow: true}
	// Leaving the files out helps only if one can then be asked for by its id.
	if s.version2 || s.offers("allow-tip-sha1-in-want") && s.offers("allow-reachable-sha1-in-want") {
		w.filter = "blob:none"
	}
	trees, err := s.fetch(ctx, w)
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
	if content, found, err := trees.findBlob(id); found || err != nil {
		return content, err
	}
	blob, err := s.fetch(ctx, wish{objects: []string{id}})
	if err != nil {
		return nil, err
	}
	defer blob.discard()
	if objects, err = blob.load(plumbing.BlobObject); err != nil {
		return nil, err
	}
	if _, sent := objects[id]; !sent {
		return nil, errors.New("the server did not send the file")
	}
	return objects[id].content, nil
}

// lookUp returns the id of the regular file at name.
func lookUp(objects map[string]object, commit, name string) (string, error) {
	if objects[commit].kind != plumbing.CommitObject {
		return "", ErrUnknownCommit
	}
	mode, id := "40000", headerOf(objects[commit].content, "tree")
	for part := range strings.SplitSeq(strings.TrimPrefix(path.Clean("/"+name), "/"), "/") {
		if mode != "40000" {
			return "", errors.New("the path goes through a file, a link or a submodule")
		}
		tree, sent := objects[id]
		if !sent {
			return "", errors.New("the server did not send all of the commit's directories")
		}
		if mode, id = treeEntry(tree.content, part); id == "" {
			return "", ErrNoFile
		}
	}
	if !strings.HasPrefix(mode, "100") {
		return "", errors.New("it is a directory, a link or a submodule, not a file")
	}
	return id, nil
}

// treeEntry searches a tree, which is a run of "MODE NAME", a zero byte, and 20 bytes of id.
func treeEntry(tree []byte, name string) (mode, id string) {
	for {
		entry, rest, _ := bytes.Cut(tree, []byte{0})
		if len(rest) < 20 {
			return "", ""
		}
		if mode, found, _ := strings.Cut(string(entry), " "); found == name {
			return strings.TrimLeft(mode, "0"), hex.EncodeToString(rest[:20])
		}
		tree = rest[20:]
	}
}
