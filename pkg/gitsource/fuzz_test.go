package gitsource

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func FuzzPackets(f *testing.F) {
	f.Add([]byte(packets("version 2", "fetch=filter") + flush))
	f.Add([]byte("0009ERR x"))
	f.Fuzz(func(t *testing.T, answer []byte) {
		s := &session{tags: map[string]tagRef{}, heads: map[string]string{}}
		err := readPackets(bytes.NewReader(answer), func(packet []byte) error {
			s.noteAdvertisement(string(packet))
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
		history := History{commits: map[string]*commit{}}
		history.add("self", content, messages(nil))
		history.dropUnsent()
		if _, err := history.Describe("self"); !errors.Is(err, ErrNoTag) {
			t.Errorf("got %v, want ErrNoTag", err)
		}
	})
}

func FuzzPack(f *testing.F) {
	repository := tasktest.Must(sandbox.NewRepository(f.TempDir(), sandbox.Commit{
		Files: map[string]string{"a": strings.Repeat("text\n", 50), "b": strings.Repeat("text\n", 51)},
	}))
	f.Add(tasktest.ReadFile(f, tasktest.Must(filepath.Glob(repository.Dir + "/objects/pack/*.pack"))[0]))
	f.Add(buildPack(plumbing.BlobObject, []testEntry{referenceDelta("base", "base+"), whole("base")}))
	file := tasktest.Must(os.Create(filepath.Join(f.TempDir(), "pack")))
	defer file.Close()
	f.Fuzz(func(t *testing.T, content []byte) {
		size := int64(tasktest.Must(file.WriteAt(content, 0)))
		blobs, _ := (&pack{file: file, size: size}).load(plumbing.BlobObject)
		for id, blob := range blobs {
			p := &pack{file: file, size: size}
			_, _ = p.load()
			if found, ok, _ := p.findBlob(id); !ok || !bytes.Equal(found, blob.content) {
				t.Errorf("the two ways of reading %s disagree", id)
			}
		}
	})
}
