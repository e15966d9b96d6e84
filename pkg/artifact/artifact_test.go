package artifact_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/nightshift/nightshift/pkg/artifact"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func Example() {
	from, _ := os.MkdirTemp("", "from")
	defer os.RemoveAll(from)
	to, _ := os.MkdirTemp("", "to")
	defer os.RemoveAll(to)
	_ = os.WriteFile(filepath.Join(from, "data.json"), []byte("{}"), 0o600)
	s := sandbox.Start(from)
	defer s.Close()

	client, _ := registry.New(network.Policy{}, registry.Options{})
	uri, _ := artifact.Push(context.Background(), client, from, s.Registry.Host+"/artifacts", "1d")
	err := artifact.Pull(context.Background(), client, uri, to)
	data, _ := os.ReadFile(filepath.Join(to, "data.json"))
	fmt.Println(string(data), err)
	// Output: {} <nil>
}

func start(t *testing.T) (*sandbox.Sandbox, *registry.Client) {
	return tasktest.Sandbox(t), tasktest.Must(registry.New(tasktest.Quick, registry.Options{}))
}

// contents maps each file to its text, and each directory to "/".
func contents(t *testing.T, dir string) map[string]string {
	found := map[string]string{}
	tasktest.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if found[path] = "/"; err == nil && !entry.IsDir() {
			found[path] = string(tasktest.ReadFile(t, dir, path))
		}
		return err
	}))
	return found
}

func TestRoundTrip(t *testing.T) {
	s, client := start(t)
	paths := rapid.StringMatching(`(d[a-c ]{0,60}/){0,3}f[a-zé "$]{0,50}`)
	tasktest.SeedProperties()
	rapid.Check(t, func(r *rapid.T) {
		from, to := tasktest.Dir(t, rapid.MapOfN(paths, rapid.String(), 0, 5).Draw(r, "files")), t.TempDir()
		tasktest.NoError(t, os.Mkdir(filepath.Join(from, "results"), 0o700))
		uri := tasktest.Must(artifact.Push(t.Context(), client, from, s.Registry.Host+"/artifacts", ""))
		if err := artifact.Pull(t.Context(), client, uri, to); err != nil || !maps.Equal(contents(t, from), contents(t, to)) {
			r.Fatalf("got %v, %v", contents(t, to), err)
		}
	})
}

func TestCrossesWithOrasAndTar(t *testing.T) {
	oras := tasktest.Witness(t, "oras")
	s, client := start(t)
	store, work := s.Registry.Host+"/artifacts", t.TempDir()
	from := tasktest.Dir(t, map[string]string{"sub/data.json": "{}", strings.Repeat("long", 40): "name"})
	tasktest.NoError(t, errors.Join(os.Mkdir(filepath.Join(from, "results"), 0o700), os.Symlink("sub/data.json", filepath.Join(from, "link"))))
	archive := filepath.Join(work, "sourceDataArtifact")

	uri := tasktest.Must(artifact.Push(t.Context(), client, from, store+":ours", "1d"))
	theirs := t.TempDir()
	tasktest.Command(t, nil, oras, "blob", "fetch", "--plain-http", "--output", archive, strings.TrimPrefix(uri, "oci:"))
	tasktest.Command(t, nil, "tar", "-C", theirs, "-zxpf", archive)
	tasktest.Equal(t, contents(t, theirs), contents(t, from))

	tasktest.Command(t, nil, "tar", "-C", from, "-zcf", archive, ".")
	tasktest.Command(t, nil, oras, "push", "--plain-http", "--disable-path-validation", "--annotation=quay.expires-after=1d", store+":theirs", archive)
	ours := t.TempDir()
	tasktest.NoError(t, artifact.Pull(t.Context(), client, fmt.Sprintf("oci:%s@sha256:%x", store, sha256.Sum256(tasktest.ReadFile(t, archive))), ours))
	tasktest.Equal(t, contents(t, ours), contents(t, from))

	shape := func(tag string) string {
		manifest := tasktest.Command(t, nil, oras, "manifest", "fetch", "--plain-http", store+":"+tag)
		return gjson.Get(manifest, `[mediaType,artifactType,config.mediaType,config.digest,layers.#.mediaType,annotations.quay\.expires-after]`).Raw
	}
	tasktest.Equal(t, shape("ours"), shape("theirs"))
}

func pushArchive(s *sandbox.Sandbox, entries ...tar.Header) string {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	for _, entry := range append([]tar.Header{{Name: "first", Mode: 0o600}}, entries...) {
		_ = archive.WriteHeader(&entry)
	}
	_, _ = archive.Close(), compressor.Close()
	s.Registry.PushBuilt("artifacts", tasktest.Must(mutate.AppendLayers(empty.Image, static.NewLayer(packed.Bytes(), types.OCILayer))))
	return fmt.Sprintf("oci:%s/artifacts@sha256:%x", s.Registry.Host, sha256.Sum256(packed.Bytes()))
}

func TestRefusesBeforeWriting(t *testing.T) {
	s, client := start(t)
	symlink := func(name, target string) tar.Header {
		return tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeSymlink}
	}
	for name, c := range map[string]struct {
		entries   []tar.Header
		complaint string
	}{
		"parent":         {[]tar.Header{{Name: "a/../../x"}}, "leaves the directory"},
		"absolute":       {[]tar.Header{{Name: "/x"}}, "leaves the directory"},
		"symlink":        {[]tar.Header{symlink("a/b", "../../x")}, "leaves the directory"},
		"link of links":  {[]tar.Header{symlink("a", "."), symlink("b", "a/..")}, "leaves the directory"},
		"hard link":      {[]tar.Header{{Name: "a", Linkname: "../x", Typeflag: tar.TypeLink}}, "leaves the directory"},
		"through a link": {[]tar.Header{symlink("a", "."), symlink("a/b", "..")}, "goes through the link"},
		"device":         {[]tar.Header{{Name: "a", Typeflag: tar.TypeChar}}, "not a file"},
		"too large":      {[]tar.Header{{Name: "a", Size: 2 << 30}}, "limit of 1 GiB"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			tasktest.ErrorContains(t, artifact.Pull(t.Context(), client, pushArchive(s, c.entries...), dir), c.complaint)
			tasktest.Equal(t, contents(t, dir), map[string]string{".": "/"})
		})
	}
}

func TestDigestIsCheckedFirst(t *testing.T) {
	s, client := start(t)
	wanted, other := pushArchive(s, tar.Header{Name: "a"}), pushArchive(s, tar.Header{Name: "b"})
	s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		r.URL.Path = strings.Replace(r.URL.Path, wanted[len(wanted)-64:], other[len(other)-64:], 1)
		next.ServeHTTP(w, r)
	})
	dir := t.TempDir()
	tasktest.ErrorContains(t, artifact.Pull(t.Context(), client, wanted, dir), "checksum")
	tasktest.Equal(t, contents(t, dir), map[string]string{".": "/"})
}
