package provenance_test

import (
	"crypto"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// realCosign signs as Chains would, with the real program.
type realCosign struct {
	*testing.T
	program, dir string
	env          []string
}

func cosignWithoutKey(t *testing.T) realCosign {
	// cosign is told to use no public service, and the proxy would stop it if it tried.
	nowhere := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(nowhere.Close)
	return realCosign{t, tasktest.Witness(t, "cosign"), t.TempDir(), []string{
		"COSIGN_PASSWORD=", "COSIGN_YES=true", "HTTPS_PROXY=" + nowhere.URL, "HTTP_PROXY=" + nowhere.URL,
	}}
}

func newCosign(t *testing.T) realCosign {
	c := cosignWithoutKey(t)
	c.run("generate-key-pair", "--output-key-prefix="+filepath.Join(c.dir, "cosign"))
	return c
}

func (c realCosign) run(args ...string) { tasktest.Command(c, c.env, c.program, args...) }

func (c realCosign) withKey(args ...string) {
	key := filepath.Join(c.dir, "cosign.key")
	c.run(append(args, "--key="+key, "--use-signing-config=false", "--tlog-upload=false")...)
}

func (c realCosign) file(content string) string {
	return filepath.Join(tasktest.Dir(c, map[string]string{"file": content}), "file")
}

func (c realCosign) PublicKey() string { return string(tasktest.ReadFile(c, c.dir, "cosign.pub")) }

func (c realCosign) Sign(image string) { c.withKey("sign", "--new-bundle-format=false", image) }

func (c realCosign) Attest(image string, statement []byte) {
	envelope := c.file("")
	c.withKey("attest-blob", "--new-bundle-format=false",
		"--statement="+c.file(string(statement)), "--output-signature="+envelope)
	c.run("attach", "attestation", "--attestation="+envelope, image)
}

func TestEachWayWithRealCosign(t *testing.T) {
	if !tasktest.Long() {
		t.Skip("each case starts cosign three times")
	}
	shared := newCosign(t)
	testEachWay(t, map[string]bool{"v0.2": false}, func(f *fixture) {
		c := shared
		c.T = f.T
		f.trust(c)
	})
}

func TestTheBundlesOfRealCosign(t *testing.T) {
	t.Parallel()
	c := newCosign(t)
	for _, slsa1 := range []bool{false, true} {
		f := newFixture(t)
		f.trust(c)
		f.run.SLSA1 = slsa1
		attest := func() {
			statement := gjson.ParseBytes(f.run.Statement())
			c.withKey("attest", f.run.Image,
				"--type="+statement.Get("predicateType").Str, "--predicate="+c.file(statement.Get("predicate").Raw))
		}
		f.run.Failed = true
		attest()
		f.want("signature") // cosign verify takes this attestation for one.
		c.withKey("sign", f.run.Image)
		f.want("tasks")
		f.run.Failed = false
		attest()
		f.want("")
	}
}

func TestRealCosignAcceptsTheStandIn(t *testing.T) {
	t.Parallel()
	c, f := newCosign(t), newFixture(t)
	f.trust(sandbox.NewChainsWithKey(f.servers.Registry, keysOfEachKind()["P-384"], crypto.SHA256))
	f.finish()
	flags := []string{f.run.Image, "--key=" + c.file(f.PublicKey()), "--insecure-ignore-tlog", "--new-bundle-format=false"}
	c.run(append([]string{"verify"}, flags...)...)
	c.run(append([]string{"verify-attestation", "--type=slsaprovenance02"}, flags...)...)
}
