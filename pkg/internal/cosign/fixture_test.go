package cosign_test

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

var update = flag.Bool("update", false, "write testdata again, with the cosign on PATH")

// TestWhatRealCosignSigns has cosign make a fixture like the one in testdata, and checks it in the same way.
func TestWhatRealCosignSigns(t *testing.T) {
	program, s := tasktest.Witness(t, "cosign"), tasktest.Sandbox(t)
	// cosign is told to use no public service, and the proxy would stop it if it tried.
	nowhere := httptest.NewServer(http.NotFoundHandler())
	defer nowhere.Close()
	env := []string{"COSIGN_PASSWORD=", "HTTPS_PROXY=" + nowhere.URL, "HTTP_PROXY=" + nowhere.URL}

	private, dir := t.TempDir(), t.TempDir()
	if *update {
		dir = "testdata"
	}
	save := func(file string, content []byte) {
		tasktest.NoError(t, os.WriteFile(filepath.Join(dir, file), content, 0o666))
	}
	for _, key := range []string{"right", "wrong"} {
		tasktest.Command(t, env, program, "generate-key-pair", "--output-key-prefix", filepath.Join(private, key))
		save(key+".pub", tasktest.ReadFile(t, private, key+".pub"))
	}
	keys := fixture(dir).keys(t, "right")
	client := tasktest.Must(registry.New(tasktest.Quick, registry.Options{}))
	predicate := s.WriteFile("predicate", []byte("{}"))

	for _, form := range forms {
		for _, kind := range []string{"signature", "attestation"} {
			pushed := s.Registry.Push(form+"/"+kind, sandbox.Image{Platforms: []string{"linux/amd64"}})
			image := tasktest.Must(name.NewDigest(pushed))
			args, suffix := []string{"sign"}, ".sig"
			if kind == "attestation" {
				args, suffix = []string{"attest", "--type=custom", "--predicate", predicate}, ".att"
			}
			args = append(args, pushed, "--yes", "--key", filepath.Join(private, "right.key"),
				"--use-signing-config=false", "--tlog-upload=false", fmt.Sprint("--new-bundle-format=", form == "bundle"))
			tasktest.Command(t, env, program, args...)
			tasktest.Equal(t, tasktest.Must(keys.Signed(t.Context(), client, image)), kind == "signature")

			var written name.Reference = tagOf(image, suffix)
			if form == "bundle" {
				written = tasktest.Must(client.Referrers(t.Context(), image))[0]
			}
			manifest, layer := download(written)
			save(form+"-"+kind+".manifest.json", manifest)
			save(form+"-"+kind+".layer.json", layer)
			save("image.digest", []byte(image.DigestStr()))
		}
	}
	checkSignatures(t, fixture(dir))
}

func tagOf(image name.Digest, suffix string) name.Tag {
	return image.Tag(strings.Replace(image.DigestStr(), ":", "-", 1) + suffix)
}

// download returns a manifest and its first layer.
func download(ref name.Reference) (manifest, layer []byte) {
	manifest = tasktest.Must(remote.Get(ref)).Manifest
	digest := tasktest.Must(v1.ParseManifest(bytes.NewReader(manifest))).Layers[0].Digest
	blob := tasktest.Must(tasktest.Must(remote.Layer(ref.Context().Digest(digest.String()))).Compressed())
	defer blob.Close()
	return manifest, tasktest.Must(io.ReadAll(blob))
}
