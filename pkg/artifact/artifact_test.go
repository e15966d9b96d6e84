package artifact_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/nightshift/nightshift/pkg/artifact"
	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func start(t *testing.T) (*sandbox.Sandbox, *registry.Client) {
	return tasktest.Sandbox(t), tasktest.Must(registry.New(tasktest.Quick, registry.Options{}))
}

// contents maps each file to its text, and each directory to "/".
func contents(t *testing.T, dir string) map[string]string {
	found := map[string]string{}
	tasktest.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			found[path] = "/"
		} else {
			found[path] = string(tasktest.ReadFile(t, dir, path))
		}
		return nil
	}))
	return found
}

func TestRoundTrip(t *testing.T) {
	s, client := start(t)
	paths := rapid.StringMatching(`(d[a-c ]{0,60}/){0,3}f[a-zé "$]{0,50}`)
	tasktest.SeedProperties()
	rapid.Check(t, func(r *rapid.T) {
		files := rapid.MapOfN(paths, rapid.String(), 0, 5).Draw(r, "files")
		from, to := tasktest.Dir(t, files), t.TempDir()
		tasktest.NoError(t, os.Mkdir(filepath.Join(from, "results"), 0o700))
		uri := tasktest.Must(artifact.Push(t.Context(), client, from, s.Registry.Host+"/artifacts", ""))
		err := artifact.Pull(t.Context(), client, uri, to)
		if err != nil || !maps.Equal(contents(t, from), contents(t, to)) {
			r.Fatalf("got %v, %v", contents(t, to), err)
		}
	})
}

func TestCrossesWithOrasAndTar(t *testing.T) {
	t.Parallel()
	oras := tasktest.Witness(t, "oras")
	s, client := start(t)
	store, work := s.Registry.Host+"/artifacts", t.TempDir()
	from := tasktest.Dir(t, map[string]string{"sub/data.json": "{}", strings.Repeat("long", 40): "name"})
	tasktest.NoError(t, os.Mkdir(filepath.Join(from, "results"), 0o700))
	tasktest.NoError(t, os.Symlink("sub/data.json", filepath.Join(from, "link")))
	archive := filepath.Join(work, "sourceDataArtifact")

	uri := tasktest.Must(artifact.Push(t.Context(), client, from, store+":ours", "1d"))
	theirs := t.TempDir()
	tasktest.Command(t, nil, oras, "blob", "fetch", "--plain-http", "--output", archive, strings.TrimPrefix(uri, "oci:"))
	tasktest.Command(t, nil, "tar", "-C", theirs, "-zxpf", archive)
	tasktest.Equal(t, contents(t, theirs), contents(t, from))

	tasktest.Command(t, nil, "tar", "-C", from, "-zcf", archive, ".")
	tasktest.Command(t, nil, oras, "push", "--plain-http", "--disable-path-validation",
		"--annotation=quay.expires-after=1d", store+":theirs", archive)
	ours := t.TempDir()
	uri = fmt.Sprintf("oci:%s@sha256:%x", store, sha256.Sum256(tasktest.ReadFile(t, archive)))
	tasktest.NoError(t, artifact.Pull(t.Context(), client, uri, ours))
	tasktest.Equal(t, contents(t, ours), contents(t, from))

	shape := func(tag string) string {
		manifest := tasktest.Command(t, nil, oras, "manifest", "fetch", "--plain-http", store+":"+tag)
		return gjson.Get(manifest, `[mediaType,artifactType,config.mediaType,config.digest,`+
			`layers.#.mediaType,annotations.quay\.expires-after]`).Raw
	}
	tasktest.Equal(t, shape("ours"), shape("theirs"))
}

// pushBlob returns the URI of an artifact with this content.
func pushBlob(s *sandbox.Sandbox, content []byte) string {
	layer := static.NewLayer(content, types.OCILayer)
	s.Registry.PushBuilt("artifacts", tasktest.Must(mutate.AppendLayers(empty.Image, layer)))
	return fmt.Sprintf("oci:%s/artifacts@sha256:%x", s.Registry.Host, sha256.Sum256(content))
}

// pushArchive pushes a good file and then the entries. The archive is cut short at an entry that has a size.
func pushArchive(s *sandbox.Sandbox, entries ...tar.Header) string {
	var packed bytes.Buffer
	compressor := tasktest.Must(gzip.NewWriterLevel(&packed, gzip.BestSpeed))
	archive := tar.NewWriter(compressor)
	_ = archive.WriteHeader(&tar.Header{Name: "first", Mode: 0o600, Size: 2})
	_, _ = archive.Write([]byte("hi"))
	for _, entry := range entries {
		_ = archive.WriteHeader(&entry)
	}
	_ = archive.Close()
	_ = compressor.Close()
	return pushBlob(s, packed.Bytes())
}

func symlink(name, target string) tar.Header {
	return tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeSymlink}
}

func hardLink(name, target string) tar.Header {
	return tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeLink}
}

func TestRefusesBeforeWriting(t *testing.T) {
	t.Parallel()
	s, client := start(t)
	const leaves, through, tooLarge = "leaves the directory", "goes through the link", "limit of 1 GiB or 100000 files"
	directory := tar.Header{Name: "a", Typeflag: tar.TypeDir}
	for name, c := range map[string]struct{ uri, complaint string }{
		"parent":                   {pushArchive(s, tar.Header{Name: "a/../../x"}), leaves},
		"absolute":                 {pushArchive(s, tar.Header{Name: "/x"}), leaves},
		"symlink":                  {pushArchive(s, symlink("a/b", "../../x")), leaves},
		"absolute symlink":         {pushArchive(s, symlink("a/b", "/x")), leaves},
		"link of links":            {pushArchive(s, symlink("a", "."), symlink("b", "a/..")), leaves},
		"hard link":                {pushArchive(s, hardLink("a", "../x")), leaves},
		"hard link to a symlink":   {pushArchive(s, symlink("a/b", "../x"), hardLink("c", "a/b")), leaves},
		"through a link":           {pushArchive(s, symlink("a", "."), symlink("a/b", "..")), through},
		"hard link through a link": {pushArchive(s, symlink("a", "."), hardLink("b", "a/first")), through},
		"device":                   {pushArchive(s, tar.Header{Name: "a", Typeflag: tar.TypeChar}), "not a file"},
		"too large in all":         {pushArchive(s, tar.Header{Name: "a", Size: 1<<30 - 1}), tooLarge},
		"too many":                 {pushArchive(s, slices.Repeat([]tar.Header{directory}, 100_000)...), tooLarge},
		"cut short":                {pushArchive(s, tar.Header{Name: "a", Size: 10}), "unexpected EOF"},
		"not an archive":           {pushBlob(s, []byte("some other blob")), "not a gzipped tar"},
		"another scheme":           {"file:archive.tgz", "Unsupported archive type: file"},
		"by tag":                   {"oci:" + s.Registry.Host + "/artifacts:latest", "is not oci:REPOSITORY@sha256:HEX"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			tasktest.ErrorContains(t, artifact.Pull(t.Context(), client, c.uri, dir), c.complaint)
			tasktest.Equal(t, contents(t, dir), map[string]string{".": "/"})
		})
	}
}

func TestUnpacksOverWhatIsThere(t *testing.T) {
	t.Parallel()
	s, client := start(t)
	dir := tasktest.Dir(t, map[string]string{"kept": "old"})
	tasktest.NoError(t, os.Symlink("kept", filepath.Join(dir, "first")))
	uri := pushArchive(s,
		hardLink("hard", "first"),
		symlink("a/b/soft", "./../../a/run"),
		tar.Header{Name: "a/run", Mode: 0o777},
		tar.Header{Name: "empty", Typeflag: tar.TypeDir},
		tar.Header{Name: "comment", Typeflag: tar.TypeXGlobalHeader})

	tasktest.NoError(t, artifact.Pull(t.Context(), client, uri, dir))
	tasktest.Equal(t, contents(t, dir), map[string]string{
		".": "/", "kept": "old", "first": "hi", "hard": "hi", "empty": "/",
		"a": "/", "a/b": "/", "a/b/soft": "", "a/run": "",
	})
	tasktest.Equal(t, tasktest.Must(os.Stat(filepath.Join(dir, "a/run"))).Mode(), 0o777)
}

func TestDigestIsCheckedFirst(t *testing.T) {
	t.Parallel()
	s, client := start(t)
	wanted := pushArchive(s, tar.Header{Name: "a"})
	_, wantedDigest, _ := strings.Cut(wanted, "@")
	_, otherDigest, _ := strings.Cut(pushArchive(s, tar.Header{Name: "b"}), "@")
	s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		r.URL.Path = strings.Replace(r.URL.Path, wantedDigest, otherDigest, 1)
		next.ServeHTTP(w, r)
	})
	dir := t.TempDir()
	expect.Reason(t, artifact.Pull(t.Context(), client, wanted, dir), reason.RequestFailed, "checksum")
	tasktest.Equal(t, contents(t, dir), map[string]string{".": "/"})
}

func TestPushRefuses(t *testing.T) {
	t.Parallel()
	s, client := start(t)
	store := s.Registry.Host + "/artifacts"
	// The store is checked before the directory, which is missing.
	missing := filepath.Join(t.TempDir(), "missing")
	for _, c := range []struct{ store, complaint string }{
		{"artifacts", "is not a repository"},
		{store + " and more", "is not a repository"},
		{store, "packing " + missing},
	} {
		_, err := artifact.Push(t.Context(), client, missing, c.store, "")
		tasktest.ErrorContains(t, err, c.complaint)
	}

	s.Registry.RequireLogin("user", "secret")
	_, err := artifact.Push(t.Context(), client, t.TempDir(), store, "")
	expect.Is(t, err, registry.ErrDenied, store)
}
