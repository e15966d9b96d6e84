package provenance_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func keysOfEachKind() map[string]crypto.Signer {
	_, edwards, _ := ed25519.GenerateKey(rand.Reader)
	return map[string]crypto.Signer{
		"P-256":   tasktest.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)),
		"P-384":   tasktest.Must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader)),
		"P-521":   tasktest.Must(ecdsa.GenerateKey(elliptic.P521(), rand.Reader)),
		"RSA":     tasktest.Must(rsa.GenerateKey(rand.Reader, 2048)),
		"Ed25519": edwards,
	}
}

func TestEachSchemeOfChains(t *testing.T) {
	t.Parallel()
	keys, others := keysOfEachKind(), keysOfEachKind()
	for kind, schemes := range map[string][]crypto.SignerOpts{
		"P-256":   {crypto.SHA256},
		"P-384":   {crypto.SHA256, crypto.SHA384},
		"P-521":   {crypto.SHA256, crypto.SHA512},
		"RSA":     {crypto.SHA256, crypto.SHA512, &rsa.PSSOptions{Hash: crypto.SHA256}},
		"Ed25519": {crypto.Hash(0), crypto.SHA512},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			for _, scheme := range schemes {
				f := newFixture(t)
				chains := sandbox.NewChainsWithKey(f.servers.Registry, keys[kind], scheme)
				other := sandbox.NewChainsWithKey(f.servers.Registry, others[kind], scheme)
				f.trust(chains)
				other.Finish(f.run)
				f.want("signature")
				chains.Sign(f.run.Image)
				f.want("attestation")
				f.attest()
				f.want("")
			}
		})
	}
}

func TestEachKindOfKeyWithRealCosign(t *testing.T) {
	if !tasktest.Long() {
		t.Skip("each kind starts cosign several times")
	}
	t.Parallel()
	for kind, key := range keysOfEachKind() {
		t.Run(kind, func(t *testing.T) {
			c := cosignWithoutKey(t)
			der := tasktest.Must(x509.MarshalPKCS8PrivateKey(key))
			private := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
			c.run("import-key-pair", "--key="+c.file(string(private)), "--output-key-prefix="+filepath.Join(c.dir, "cosign"))

			inTags := newFixture(t)
			inTags.trust(c)
			inTags.finish()
			inTags.want("")

			inBundles := newFixture(t)
			inBundles.trust(c)
			statement := gjson.ParseBytes(inBundles.run.Statement())
			c.withKey("sign", inBundles.run.Image)
			c.withKey("attest", inBundles.run.Image,
				"--type="+statement.Get("predicateType").Str, "--predicate="+c.file(statement.Get("predicate").Raw))
			inBundles.want("")
		})
	}
}
