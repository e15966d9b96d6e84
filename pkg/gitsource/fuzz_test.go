package gitsource

import (
	"bytes"
	"errors"
	"testing"
)

func FuzzPackets(f *testing.F) {
	f.Add([]byte(packets("version 2", "fetch=filter") + flush))
	f.Add([]byte("0009ERR x"))
	f.Fuzz(func(t *testing.T, answer []byte) {
		s := &session{tags: map[string]tagRef{}}
		err := readPackets(bytes.NewReader(answer), func(packet []byte) error {
			s.noteRef(string(packet))
			return nil
		})
		if err == nil && !bytes.HasSuffix(answer, []byte(flush)) {
			t.Error("an answer without a final flush was taken for whole")
		}
	})
}

func FuzzObjects(f *testing.F) {
	f.Add([]byte("tree 1\nparent self\ncommitter A <a> 1 +0000\n\nMerge"))
	f.Add([]byte("100644 name\x0001234567890123456789"))
	f.Fuzz(func(t *testing.T, content []byte) {
		if _, id := treeEntry(content, "name"); id != "" && len(id) != 40 {
			t.Errorf("got the id %q", id)
		}
		history := History{commits: linkCommits(map[string]object{"self": {1, content}})}
		if _, err := history.Describe("self"); !errors.Is(err, ErrNoTag) {
			t.Errorf("got %v, want ErrNoTag", err)
		}
	})
}
