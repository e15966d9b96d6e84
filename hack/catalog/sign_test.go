package main

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// A signingKey is a key pair of real cosign's, in dir.
type signingKey struct {
	t   *testing.T
	dir string
	// env has the key's password, and a proxy that fails the test if any service is asked.
	env []string
}

func newSigningKey(t *testing.T) signingKey {
	tasktest.Witness(t, "syft")
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("%s was asked", r.Host)
		http.NotFound(w, r)
	}))
	t.Cleanup(proxy.Close)
	k := signingKey{t, t.TempDir(), []string{
		"COSIGN_PASSWORD=made-up", "HTTPS_PROXY=" + proxy.URL, "HTTP_PROXY=" + proxy.URL,
		"COSIGN_REGISTRY_USERNAME=user", "COSIGN_REGISTRY_PASSWORD=secret",
	}}
	tasktest.Command(t, k.env, tasktest.Witness(t, "cosign"), "generate-key-pair", "--output-key-prefix="+k.dir+"/cosign")
	return k
}

// forPublishing leaves out the login, which publishing must hand to cosign itself.
func (k signingKey) forPublishing() []string { return k.env[:3] }

func (k signingKey) private() string { return filepath.Join(k.dir, "cosign.key") }

func (k signingKey) verifyArgs(how ...string) []string {
	return append(how, "--key="+k.dir+"/cosign.pub", "--insecure-ignore-tlog", "--new-bundle-format=false")
}

// signatures returns how many the key has made of an image, of which there must be one.
func (k signingKey) signatures(image string) int {
	return len(gjson.Parse(tasktest.Command(k.t, k.env, "cosign", k.verifyArgs("verify", image)...)).Array())
}

// sboms returns the SPDX documents that the key has attested for an image.
func (k signingKey) sboms(image string) (documents []gjson.Result) {
	printed := tasktest.Command(k.t, k.env, "cosign", k.verifyArgs("verify-attestation", "--type=spdxjson", image)...)
	for envelope := range strings.Lines(printed) {
		statement := tasktest.Must(base64.StdEncoding.DecodeString(gjson.Get(envelope, "payload").Str))
		documents = append(documents, gjson.GetBytes(statement, "predicate"))
	}
	return documents
}

func TestSigning(t *testing.T) {
	y, key := newToy(t), newSigningKey(t)
	for _, variable := range key.forPublishing() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	y.refuses("cannot be used", "publish", "--key="+key.dir+"/absent.key")
	t.Setenv("COSIGN_PASSWORD", "wrong")
	y.refuses("COSIGN_PASSWORD", "publish", "--key="+key.private())
	t.Setenv("COSIGN_PASSWORD", "made-up")

	first := y.run(t.Context(), "publish", "--key="+key.private(), "--platforms=linux/amd64,linux/arm64")
	first.Succeeded(t, "[7/7] Pushed and signed")
	tasktest.Lacks(t, first.Log+y.read("images/lock.yaml"), "unsigned", "made-up", "secret")
	// The lock remembers the key, and a second run adds nothing.
	unsetenv(t, "PLATFORMS")
	y.run(t.Context(), "publish").Succeeded(t, "[7/7] Pushed and signed")
	for _, ref := range references(y.lock()) {
		tasktest.Equal(t, key.signatures(ref), 1)
	}
	image := y.lock().Tasks["wave"].Image
	sboms := key.sboms(image)
	tasktest.Equal(t, len(sboms), 2)
	for _, platform := range gjson.GetBytes(tasktest.Must(crane.Manifest(image, login)), "manifests.#.digest").Array() {
		tasktest.Equal(t, key.signatures(y.registry+"@"+platform.Str), 1)
		tasktest.Contains(t, sboms[0].Raw+sboms[1].Raw, platform.Str)
	}

	y.replace("pkg/hand/hand.go", "const", "var")
	y.run(t.Context(), "publish", "--key=none").Succeeded(t, "unsigned")
	unsigned := exec.CommandContext(t.Context(), "cosign", key.verifyArgs("verify", y.lock().Tasks["wave"].Image)...)
	unsigned.Env = key.env
	complaint, _ := unsigned.CombinedOutput()
	tasktest.Contains(t, string(complaint), "no signatures found")
}
