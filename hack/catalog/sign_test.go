package main

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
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
	return append(how, "--key="+k.dir+"/cosign.pub", "--insecure-ignore-tlog")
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

func newToyWithAKey(t *testing.T) (toy, signingKey) {
	y, key := newToy(t), newSigningKey(t)
	for _, variable := range key.forPublishing() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	return y, key
}

func TestASecretInPlaceOfTheKeysNameIsNotRepeated(t *testing.T) {
	y := newToy(t)
	const secret = "bWFkZS11cA"
	for key, phrase := range map[string]string{
		"-----BEGIN ENCRYPTED SIGSTORE PRIVATE KEY-----\n" + secret: "names no file",
		secret:                                    "names no file",
		"pkcs11:token=a?pin-value=" + secret:      "holds a secret",
		"http://me:" + secret + "@" + y.registry:  "holds a secret",
		"http://" + y.registry + "?sig=" + secret: "holds a secret",
	} {
		outcome := y.run(t.Context(), "publish", "--key="+key)
		tasktest.Contains(t, outcome.Log, phrase)
		tasktest.Lacks(t, outcome.Log, secret)
	}
}

func TestAnOutageWhileSigning(t *testing.T) {
	y, key := newToyWithAKey(t)
	var down atomic.Bool
	y.sandbox.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, ".att") {
			down.Store(true)
		}
		if down.Load() {
			http.Error(w, "<html>\nClosed for repairs\n</html>", 520) // Cloudflare's, which cosign does not retry
			return
		}
		next.ServeHTTP(w, r)
	})
	outcome := y.run(t.Context(), "publish", "--key="+key.private())
	y.wantStopped(outcome)
	tasktest.Contains(t, outcome.Log, "cosign attest", "Closed for repairs")
}

func TestSigning(t *testing.T) {
	y, key := newToyWithAKey(t)
	y.refuses("cannot be used", "publish", "--key=env://ABSENT")
	unsetenv(t, "COSIGN_PASSWORD")
	y.refuses("decryption failed", "publish", "--key="+key.private())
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
