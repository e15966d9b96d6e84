package nightly_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/zstd"

	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

var (
	built       = nightly.Source{Repository: "https://git.invalid/operator", Commit: strings.Repeat("1", 40)}
	otherCommit = strings.Repeat("2", 40)
)

func referencesTo(at nightly.Source) []byte {
	return tasktest.Must(nightly.EncodeReferences("operator", "registry.invalid/operator:1", at, time.Unix(1e9, 0)))
}

// files are the content of a layer.
type files = map[string][]byte

// referencesWith is a layer with the references to built, in which every old is replaced.
func referencesWith(old, replacement string) files {
	return files{nightly.ReferencesPath: bytes.ReplaceAll(referencesTo(built), []byte(old), []byte(replacement))}
}

var goodLayer = files{nightly.ReferencesPath: referencesTo(built)}

// images is a registry and a client for it.
type images struct {
	*sandbox.Sandbox
	client *registry.Client
}

func newImages(t *testing.T) images {
	return images{tasktest.Sandbox(t), tasktest.Must(registry.New(tasktest.Quick, registry.Options{}))}
}

func (i images) push(layers ...files) name.Reference {
	return tasktest.Must(registry.ParseReference(i.Registry.Push("operator", sandbox.Image{Layers: layers})))
}

func (i images) pushLayer(layer v1.Layer, labels map[string]string) name.Reference {
	image := tasktest.Must(mutate.AppendLayers(sandbox.Image{Labels: labels}.Build("linux/amd64"), layer))
	return tasktest.Must(registry.ParseReference(i.Registry.PushBuilt("operator", image)))
}

// onDownload answers the requests for a layer.
func (i images) onDownload(layer v1.Layer, answer func(http.ResponseWriter, *http.Request, http.Handler)) {
	i.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, tasktest.Must(layer.Digest()).String()) {
			answer(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

func (i images) flaw(t *testing.T, ref name.Reference, want nightly.Source) string {
	image := tasktest.Must(i.client.Inspect(t.Context(), ref))
	return nightly.ChangelogFlaw(t.Context(), i.client, ref.Context(), image, want)
}

func tarOf(content files) []byte {
	return tasktest.Must(io.ReadAll(tasktest.Must(tasktest.Must(crane.Layer(content)).Uncompressed())))
}

// largeLayer has the references beside a binary, as Konflux builds it.
func largeLayer(references []byte) v1.Layer {
	binary := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(binary)
	archive := tarOf(files{nightly.ReferencesPath: references, "usr/bin/operator": binary})
	return static.NewLayer(archive, types.OCIUncompressedLayer)
}

func TestFlaws(t *testing.T) {
	t.Parallel()
	i := newImages(t)
	const notAStream = "is not an ImageStream whose tag has"
	for _, c := range []struct {
		flaw   string
		layers []files
	}{
		{"", []files{{"other": nil}, goodLayer}},
		{"", []files{referencesWith(built.Commit, built.Commit[:7])}},
		{"last layer lacks", nil},
		{"last layer lacks", []files{goodLayer, {"other": nil}}},
		{"last layer lacks", []files{{"./" + nightly.ReferencesPath: referencesTo(built)}}},
		{"is unreadable: yaml: ", []files{{nightly.ReferencesPath: []byte("{")}}},
		{"put it in quotes", []files{referencesWith(`"`+built.Commit+`"`, built.Commit)}},
		{notAStream, []files{referencesWith("ImageStream", "List")}},
		{notAStream, []files{referencesWith("image.openshift.io/v1", "v1")}},
		{notAStream, []files{referencesWith(`"from"`, `"to"`)}},
		{notAStream, []files{referencesWith("source-location", "location")}},
		{notAStream, []files{referencesWith("commit.id", "id")}},
		{"gives a wrong changelog", []files{referencesWith(built.Commit, otherCommit)}},
		{"gives a wrong changelog", []files{referencesWith(built.Commit, built.Commit[:6])}},
	} {
		flaw := i.flaw(t, i.push(c.layers...), built)
		tasktest.Contains(t, flaw, c.flaw)
		tasktest.Equal(t, flaw == "", c.flaw == "")
	}
}

func TestWhatWasNotCheckedIsNoFlaw(t *testing.T) {
	t.Parallel()
	i := newImages(t)
	tasktest.Equal(t, i.flaw(t, i.push(goodLayer), nightly.Source{}), "")

	large := largeLayer([]byte("wrong"))
	i.onDownload(large, func(http.ResponseWriter, *http.Request, http.Handler) { t.Error("the layer was downloaded") })
	tasktest.Equal(t, i.flaw(t, i.pushLayer(large, nil), built), "")

	denied := tasktest.Must(crane.Layer(files{"other": nil}))
	i.onDownload(denied, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(http.StatusForbidden)
	})
	tasktest.Equal(t, i.flaw(t, i.pushLayer(denied, nil), built), "")
}

func TestALargeLayerIsFetchedOnlyForAnUnknownCommit(t *testing.T) {
	t.Parallel()
	const source, revision = "org.opencontainers.image.source", "org.opencontainers.image.revision"
	i := newImages(t)
	layer := largeLayer(referencesTo(built))
	var fetched atomic.Bool
	for _, c := range []struct {
		labels map[string]string
		fetch  bool
	}{
		{map[string]string{source: built.Repository, "vcs-ref": built.Commit}, false},
		{map[string]string{source: built.Repository, revision: built.Commit}, false},
		{map[string]string{source: built.Repository, revision: built.Commit, "vcs-ref": built.Commit}, false},
		{map[string]string{source: built.Repository, revision: built.Commit, "vcs-ref": otherCommit}, true},
		{map[string]string{source: built.Repository, "vcs-ref": "main"}, true},
		{map[string]string{source: built.Repository, "vcs-ref": built.Commit[:7]}, true},
		{map[string]string{source: built.Repository}, true},
		{map[string]string{"vcs-ref": built.Commit}, true},
	} {
		i.onDownload(layer, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			fetched.Store(true)
			next.ServeHTTP(w, r)
		})
		tasktest.Equal(t, tasktest.Must(nightly.SourceOf(t.Context(), i.client, i.pushLayer(layer, c.labels))), built)
		if fetched.Swap(false) != c.fetch {
			t.Errorf("with the labels %v, want a fetch: %t", c.labels, c.fetch)
		}
	}
}

func TestASmallLayerIsReadInAnyFormatAndOutranksLabels(t *testing.T) {
	t.Parallel()
	i := newImages(t)
	labels := map[string]string{"org.opencontainers.image.source": built.Repository, "vcs-ref": otherCommit}
	for _, layer := range []v1.Layer{
		tasktest.Must(crane.Layer(goodLayer)),
		static.NewLayer(tarOf(goodLayer), types.OCIUncompressedLayer),
		static.NewLayer(tasktest.Must(zstd.NewWriter(nil)).EncodeAll(tarOf(goodLayer), nil), types.OCILayerZStd),
	} {
		tasktest.Equal(t, tasktest.Must(nightly.SourceOf(t.Context(), i.client, i.pushLayer(layer, labels))), built)
	}
}

func TestPointOfRefusesWhatItCannotRead(t *testing.T) {
	t.Parallel()
	i := newImages(t)
	good := tarOf(goodLayer)
	swapped := static.NewLayer(good, types.OCIUncompressedLayer)
	i.onDownload(swapped, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		_, _ = w.Write(tarOf(referencesWith(built.Commit, otherCommit)))
	})
	for name, ref := range map[string]name.Reference{
		"a missing image":   i.push().Context().Tag("missing"),
		"not gzip":          i.pushLayer(static.NewLayer([]byte("plain"), types.OCILayer), nil),
		"not an archive":    i.pushLayer(static.NewLayer([]byte("plain"), types.OCIUncompressedLayer), nil),
		"a file cut off":    i.pushLayer(static.NewLayer(good[:600], types.OCIUncompressedLayer), nil),
		"of another digest": i.pushLayer(swapped, nil),
	} {
		_, err := nightly.SourceOf(t.Context(), i.client, ref)
		if err == nil || errors.Is(err, nightly.ErrNoReferences) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	_, err := nightly.SourceOf(t.Context(), i.client, i.push(files{"other": nil}))
	tasktest.Equal(t, errors.Is(err, nightly.ErrNoReferences), true)
}

func TestOcRefusesAFlawedImage(t *testing.T) {
	t.Parallel()
	oc := tasktest.Witness(t, "oc")
	i := newImages(t)
	for _, layers := range [][]files{
		{goodLayer, {"other": nil}},
		{{"./" + nightly.ReferencesPath: referencesTo(built)}},
		{{nightly.ReferencesPath: []byte("kind: List")}},
	} {
		ref := i.push(layers...)
		tasktest.Contains(t, i.flaw(t, ref, built), "gives no changelog")
		out, _ := exec.CommandContext(t.Context(), oc, "adm", "release", "info", "--insecure", ref.String()).CombinedOutput()
		tasktest.Contains(t, string(out), "error:", "image-references")
	}
}
