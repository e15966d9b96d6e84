package soak

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// A repository is a git server in memory, with version 2 of the protocol. The sandbox's own starts a process for each
// request, and a year has a hundred thousand.
type repository struct {
	path, url string
	// overrides is "" if it has no such file.
	overrides string
	tip       *commit
	refs      map[string]string
	commits   map[string]*commit
	// packed has each object as an entry of a pack.
	packed   map[string][]byte
	deflater *zlib.Writer
}

type commit struct {
	id     string
	index  int
	parent *commit
	time   time.Time
	flaws  []flaw
	// builds is false for a change to the docs.
	builds       bool
	files        map[string]string
	trees, blobs []string
}

func (c *commit) String() string { return fmt.Sprintf("commit %d", c.index) }

func newRepository(path, overrides string) *repository {
	r := &repository{
		path: path, url: "https://git.invalid/" + path, overrides: overrides,
		commits: map[string]*commit{}, packed: map[string][]byte{}, deflater: zlib.NewWriter(nil),
	}
	r.tip = r.add(nil, "Start "+path, "main.go", nil)
	r.refs = map[string]string{"refs/heads/main": r.tip.id, "refs/tags/v0.1.0": r.tip.id}
	return r
}

func (r *repository) newestThatBuilds() *commit {
	c := r.tip
	for !c.builds && c.parent != nil {
		c = c.parent
	}
	return c
}

// add stores a commit that changes one file, and moves no ref.
func (r *repository) add(parent *commit, subject, path string, flaws []flaw) *commit {
	c := &commit{parent: parent, time: time.Now(), flaws: flaws, builds: path == "main.go", files: map[string]string{}}
	parentLine := ""
	if parent != nil {
		c.index, c.files, parentLine = parent.index+1, maps.Clone(parent.files), "parent "+parent.id+"\n"
	}
	if c.files[path] = subject; r.overrides != "" {
		c.files[sandbox.OverridesPath] = r.overrides
	}
	if slices.Contains(flaws, breaksOverrides) {
		c.files[sandbox.OverridesPath] = strings.Replace(r.overrides, "cpoImage", "cpoimage", 1)
	}
	const text = "tree %s\n%sauthor %s\ncommitter %[3]s\n\n%s\n"
	signature := fmt.Sprintf("Sandbox <sandbox@example.com> %d +0000", c.time.Unix())
	c.id = r.store(plumbing.CommitObject, fmt.Appendf(nil, text, r.storeTree(c, ""), parentLine, signature, subject))
	r.commits[c.id] = c
	return c
}

func (r *repository) storeTree(c *commit, directory string) string {
	var names []string // A directory's ends in a slash, which gives git's order.
	for path := range c.files {
		if rest, inside := strings.CutPrefix(path, directory); inside {
			names = append(names, strings.SplitAfter(rest, "/")[0])
		}
	}
	var tree []byte
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		var mode, id string
		if strings.HasSuffix(name, "/") {
			mode, id = "40000", r.storeTree(c, directory+name)
		} else {
			mode, id = "100644", r.store(plumbing.BlobObject, []byte(c.files[directory+name]))
			c.blobs = append(c.blobs, id)
		}
		tree = fmt.Appendf(tree, "%s %s\x00%s", mode, strings.TrimSuffix(name, "/"), tasktest.Must(hex.DecodeString(id)))
	}
	id := r.store(plumbing.TreeObject, tree)
	c.trees = append(c.trees, id)
	return id
}

func (r *repository) store(kind plumbing.ObjectType, content []byte) string {
	id := plumbing.ComputeHash(kind, content).String()
	if r.packed[id] == nil {
		// A bit for "the size goes on", three for the kind, and the size, lowest bits first.
		header := []byte{0x80 | byte(kind)<<4 | byte(len(content)&0xf)}
		entry := bytes.NewBuffer(binary.AppendUvarint(header, uint64(len(content)>>4)))
		r.deflater.Reset(entry)
		tasktest.Must(r.deflater.Write(content))
		check(r.deflater.Close())
		r.packed[id] = entry.Bytes()
	}
	return id
}

func (r *repository) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	packet := func(text string) { fmt.Fprintf(w, "%04x%s", len(text)+4, text) }
	defer fmt.Fprint(w, "0000")
	if req.Method == http.MethodGet {
		w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
		packet("version 2\n")
		packet("ls-refs\n")
		packet("fetch=shallow filter\n")
		return
	}
	w.Header().Set("Content-Type", "application/x-git-upload-pack-result")
	arguments := readArguments(string(tasktest.Must(io.ReadAll(req.Body))))
	if arguments["command=ls-refs"] != nil {
		packet(r.refs["refs/heads/main"] + " HEAD\n")
		for _, name := range slices.Sorted(maps.Keys(r.refs)) {
			packet(r.refs[name] + " " + name + "\n")
		}
		return
	}
	packet("packfile\n")
	for chunk := range slices.Chunk(r.pack(r.objectsFor(arguments)), 60000) {
		packet("\x01" + string(chunk))
	}
}

// readArguments returns what follows each first word in a request's packets.
func readArguments(request string) map[string][]string {
	arguments := map[string][]string{}
	for request != "" {
		length := max(tasktest.Must(strconv.ParseUint(request[:4], 16, 16)), 4)
		word, rest, _ := strings.Cut(strings.TrimSpace(request[4:length]), " ")
		arguments[word] = append(arguments[word], rest)
		request = request[length:]
	}
	return arguments
}

func (r *repository) objectsFor(arguments map[string][]string) (ids []string) {
	known := map[*commit]bool{nil: true}
	for _, id := range arguments["have"] {
		for c := r.commits[id]; !known[c]; c = c.parent {
			known[c] = true
		}
	}
	var contents []string
	for _, id := range arguments["want"] {
		if r.commits[id] == nil {
			contents = append(contents, id)
		}
		for c := r.commits[id]; !known[c]; c = c.parent {
			known[c] = true
			ids = append(ids, c.id)
			switch cmp.Or(arguments["filter"]...) {
			case "":
				contents = append(append(contents, c.trees...), c.blobs...)
			case "blob:none":
				contents = append(contents, c.trees...)
			}
			if arguments["deepen"] != nil {
				break
			}
		}
	}
	slices.Sort(contents)
	return append(ids, slices.Compact(contents)...)
}

func (r *repository) pack(ids []string) []byte {
	pack := binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(ids)))
	for _, id := range ids {
		pack = append(pack, r.packed[id]...)
	}
	sum := sha1.Sum(pack)
	return append(pack, sum[:]...)
}

func TestGitClonesTheRepositoryInMemory(t *testing.T) {
	r := newRepository("hypershift", "cpoImage: good")
	r.refs["refs/heads/main"] = r.add(r.add(r.tip, "One", "main.go", nil), "Two", "main.go", []flaw{breaksOverrides}).id
	server, clone := httptest.NewServer(r), t.TempDir()
	defer server.Close()
	tasktest.Command(t, nil, "git", "-c", "transfer.fsckObjects=true", "clone", "--branch=main", server.URL, clone)
	tasktest.Contains(t, tasktest.Command(t, nil, "git", "-C", clone, "describe", "--tags"), "v0.1.0-2-g")
	tasktest.Equal(t, string(tasktest.ReadFile(t, clone, sandbox.OverridesPath)), "cpoimage: good")
}
