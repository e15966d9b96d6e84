package gitsource

import (
	"bytes"
	"compress/zlib"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	gitbinary "github.com/go-git/go-git/v5/utils/binary"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// A testEntry stores content whole, or as a delta from base. An offset delta's base must come before it.
type testEntry struct {
	delta         plumbing.ObjectType
	base, content string
}

func whole(content string) testEntry { return testEntry{content: content} }

func referenceDelta(base, content string) testEntry {
	return testEntry{delta: plumbing.REFDeltaObject, base: base, content: content}
}

func offsetDelta(base, content string) testEntry {
	return testEntry{delta: plumbing.OFSDeltaObject, base: base, content: content}
}

func idOf(kind plumbing.ObjectType, content string) string {
	return plumbing.ComputeHash(kind, []byte(content)).String()
}

// buildPack writes objects of one kind, in orders and mixtures that git's own packs do not have.
func buildPack(kind plumbing.ObjectType, entries []testEntry) []byte {
	out := bytes.NewBuffer(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(entries))))
	offsets := map[string]int{}
	deflater := tasktest.Must(zlib.NewWriterLevel(out, zlib.BestSpeed))
	for _, e := range entries {
		offset := out.Len()
		entryKind, data := kind, []byte(e.content)
		if e.delta.IsDelta() {
			entryKind, data = e.delta, packfile.DiffDelta([]byte(e.base), data)
		}
		out.WriteByte(0x80 | byte(entryKind)<<4 | byte(len(data)&0b1111))
		out.Write(binary.AppendUvarint(nil, uint64(len(data)>>4)))
		switch e.delta {
		case plumbing.OFSDeltaObject:
			_ = gitbinary.WriteVariableWidthInt(out, int64(offset-offsets[e.base]))
		case plumbing.REFDeltaObject:
			out.Write(tasktest.Must(hex.DecodeString(idOf(kind, e.base))))
		}
		deflater.Reset(out)
		_, _ = deflater.Write(data)
		_ = deflater.Close()
		offsets[e.content] = offset
	}
	return out.Bytes()
}

func packOf(t *testing.T, content []byte) *pack {
	file := tasktest.Must(os.Create(filepath.Join(t.TempDir(), "pack")))
	p := &pack{file: file, size: int64(tasktest.Must(file.Write(content)))}
	t.Cleanup(p.discard)
	return p
}

// search returns a blob as findBlob reads it, or "" if it is not found.
func search(t *testing.T, content []byte, blob string) (string, error) {
	p := packOf(t, content)
	tasktest.Must(p.load(plumbing.TreeObject))
	found, _, err := p.findBlob(idOf(plumbing.BlobObject, blob))
	return string(found), err
}

// wantBlobs checks that a pack has just these blobs, by both ways of reading it.
func wantBlobs(t *testing.T, entries []testEntry, blobs ...string) {
	t.Helper()
	content := buildPack(plumbing.BlobObject, entries)
	loaded := tasktest.Must(packOf(t, content).load(plumbing.BlobObject))
	tasktest.Equal(t, len(loaded), len(blobs))
	for _, blob := range blobs {
		tasktest.Equal(t, string(loaded[idOf(plumbing.BlobObject, blob)].content), blob)
		tasktest.Equal(t, tasktest.Must(search(t, content, blob)), blob)
	}
	tasktest.Equal(t, tasktest.Must(search(t, content, "absent")), "")
}

func TestDeltasInAnyOrder(t *testing.T) {
	t.Parallel()
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		blobs := []string{"a text that is long enough to be copied"}
		entries := []testEntry{whole(blobs[0])}
		for i := range 12 {
			base := blobs[random.IntN(len(blobs))]
			blob := fmt.Sprint(base, " and ", i)
			blobs = append(blobs, blob)
			entries = slices.Insert(entries, random.IntN(len(entries)+1), referenceDelta(base, blob))
		}
		for i, e := range entries {
			baseIsEarlier := slices.ContainsFunc(entries[:i], func(other testEntry) bool { return other.content == e.base })
			if baseIsEarlier && random.IntN(2) == 0 {
				entries[i] = offsetDelta(e.base, e.content)
			}
		}
		wantBlobs(t, entries, blobs...)
	}
}

func TestDeltasThatLeadNowhere(t *testing.T) {
	t.Parallel()
	wantBlobs(t, []testEntry{referenceDelta("a", "a"), whole("a")}, "a")
	wantBlobs(t, []testEntry{referenceDelta("a", "b"), referenceDelta("b", "a"), whole("c")}, "c")
	wantBlobs(t, []testEntry{referenceDelta("unsent", "a"), offsetDelta("a", "b")})
}

func TestLongChainWithEveryBaseAfterItsDelta(t *testing.T) {
	t.Parallel()
	const length = 10_000
	var entries []testEntry
	for i := range length {
		entries = append(entries, referenceDelta(fmt.Sprint(i+1), fmt.Sprint(i)))
	}
	content := buildPack(plumbing.BlobObject, append(entries, whole(fmt.Sprint(length))))
	tasktest.Equal(t, len(tasktest.Must(packOf(t, content).load(plumbing.BlobObject))), length+1)
	tasktest.Equal(t, tasktest.Must(search(t, content, "0")), "0")
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got the error %v, want %v", got, want)
	}
}

func TestLimitOfOneObject(t *testing.T) {
	t.Parallel()
	large := strings.Repeat("x", maxObject+1)
	base := large[:1<<16]
	for _, e := range []testEntry{whole(large), referenceDelta(base, large)} {
		content := buildPack(plumbing.BlobObject, []testEntry{e, whole(base), whole("small")})
		_, err := packOf(t, content).load(plumbing.BlobObject)
		wantError(t, err, errTooLarge)
		_, err = search(t, content, large)
		wantError(t, err, errTooLarge)
		tasktest.Equal(t, tasktest.Must(search(t, content, "small")), "small")
	}
}

func TestLimitOfAllObjects(t *testing.T) {
	t.Parallel()
	l := newLoader(&pack{}, func(string, object) {}, nil)
	l.bases.written = maxLoaded - 1
	tasktest.NoError(t, l.add(1, object{plumbing.CommitObject, []byte("a")}))
	wantError(t, l.add(2, object{plumbing.CommitObject, []byte("b")}), errTooLarge)
}

func TestADeltaFindsItsBaseOnDisk(t *testing.T) {
	t.Parallel()
	first, filler := strings.Repeat("the first base ", 9), strings.Repeat("x", spoolBuffer)
	second := strings.Repeat("the second base ", 9)
	wantBlobs(t, []testEntry{
		whole(first), whole(filler), whole(second), whole(filler + "y"),
		offsetDelta(first, first+"!"), referenceDelta(second, second+"!"), offsetDelta(first+"!", first+"!!"),
	}, first, filler, second, filler+"y", first+"!", second+"!", first+"!!")
}

func TestPackWithAWrongHeader(t *testing.T) {
	t.Parallel()
	content := buildPack(plumbing.BlobObject, []testEntry{whole("text")})
	const firstEntry = 12
	content[firstEntry]++ // Its size.
	_, err := packOf(t, content).load(plumbing.TreeObject)
	wantError(t, err, errDamaged)

	copy(content, "JUNK")
	_, err = packOf(t, content).load(plumbing.TreeObject)
	tasktest.ErrorContains(t, err, "did not send a pack")
}

func TestPackThatIsCutShort(t *testing.T) {
	t.Parallel()
	content := buildPack(plumbing.BlobObject, []testEntry{referenceDelta("a", "b"), whole("a"), offsetDelta("a", "c")})
	p := packOf(t, content)
	for size := int64(12); size < int64(len(content)); size++ {
		_, err := (&pack{file: p.file, size: size}).load(plumbing.BlobObject)
		wantError(t, err, errDamaged)
	}
}

// servePack makes the sandbox answer every fetch with one pack.
func servePack(s *sandbox.Sandbox, content []byte) {
	s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "application/x-git-upload-pack-result")
		if r.Method == http.MethodGet {
			fmt.Fprint(w, packets("id HEAD\x00side-band-64k"), flush)
			return
		}
		fmt.Fprint(w, packets("\x01"+string(content)), flush)
	})
}

func TestHistoryRefusesAParentWhoseBaseWasNotSent(t *testing.T) {
	t.Parallel()
	const parent = "tree 1\n\nParent"
	child := "tree 1\nparent " + idOf(plumbing.CommitObject, parent) + "\n\nChild"
	s := tasktest.Sandbox(t)
	history := func(entries ...testEntry) error {
		servePack(s, buildPack(plumbing.CommitObject, entries))
		_, err := Client{}.History(t.Context(), s.Git.URL+"/any", idOf(plumbing.CommitObject, child))
		return err
	}
	tasktest.NoError(t, history(referenceDelta(parent, child), whole(parent)))
	tasktest.NoError(t, history(whole(child))) // A shallow repository.
	wantError(t, history(whole(child), referenceDelta("unsent", parent)), errDamaged)
}

// deltasOfClone counts the deltas in a pack of all of a commit's history.
func deltasOfClone(ctx context.Context, url, commit string) map[plumbing.ObjectType]int {
	s := tasktest.Must(Client{}.connect(ctx, url))
	p := tasktest.Must(s.fetch(ctx, fetchRequest{objects: []string{commit}}))
	defer p.discard()
	reader, counts := newPackReader(p.file, p.size), map[plumbing.ObjectType]int{}
	for range tasktest.Must(reader.countEntries()) {
		e := tasktest.Must(reader.next())
		_ = reader.skip(e.size)
		if e.kind.IsDelta() {
			counts[e.kind]++
		}
	}
	return counts
}

func TestSandboxSendsReferenceDeltasOnlyIfTold(t *testing.T) {
	t.Parallel()
	text := strings.Repeat("a line of the file\n", 200)
	repository := tasktest.Must(sandbox.NewRepository(t.TempDir(), sandbox.Commit{
		Files: map[string]string{"a": text, "b": text + "more"},
	}))
	s := tasktest.Sandbox(t)
	for options, want := range map[sandbox.GitOptions]plumbing.ObjectType{
		{}:                                      plumbing.OFSDeltaObject,
		{Version0: true}:                        plumbing.OFSDeltaObject,
		{ReferenceDeltas: true}:                 plumbing.REFDeltaObject,
		{ReferenceDeltas: true, Version0: true}: plumbing.REFDeltaObject,
	} {
		url := s.Git.Serve("similar", repository.Dir, options)
		tasktest.Equal(t, deltasOfClone(t.Context(), url, repository.Tip()), map[plumbing.ObjectType]int{want: 1})
	}
}

func TestReadFileRefusesWhatTheServerLeftOut(t *testing.T) {
	t.Parallel()
	onlyCommit := map[string]object{"id": {plumbing.CommitObject, []byte("tree unsent\n")}}
	_, err := lookUp(onlyCommit, "id", "file")
	tasktest.ErrorContains(t, err, "did not send all of the commit's directories")

	s := tasktest.Sandbox(t)
	servePack(s, buildPack(plumbing.BlobObject, []testEntry{whole("another")}))
	session := tasktest.Must(Client{}.connect(t.Context(), s.Git.URL+"/any"))
	_, err = session.fetchBlob(t.Context(), idOf(plumbing.BlobObject, "text"))
	tasktest.ErrorContains(t, err, "did not send the file")
}
