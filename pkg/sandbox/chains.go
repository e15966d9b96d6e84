package sandbox

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/ssh"
)

// Chains stands in for Tekton Chains. Like the real one, it signs whatever it is told, failed runs included.
type Chains struct {
	registry *Registry
	key      crypto.Signer
	scheme   crypto.SignerOpts
}

// NewChains returns a signer with a new key, for images in registry.
func NewChains(registry *Registry) *Chains {
	return NewChainsWithKey(registry, value(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), crypto.SHA256)
}

// NewChainsWithKey returns a signer that uses a key in one scheme. With a key of its own, the real one hashes with
// SHA-256 whatever the curve. With a key in a KMS, it signs as the KMS does.
func NewChainsWithKey(registry *Registry, key crypto.Signer, scheme crypto.SignerOpts) *Chains {
	return &Chains{registry, key, scheme}
}

// PublicKey returns the text of cosign.pub.
func (c *Chains) PublicKey() string {
	der := value(x509.MarshalPKIXPublicKey(c.key.Public()))
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))
}

// KeySecret returns, as YAML, the Secret in which a Konflux cluster publishes the key.
func (c *Chains) KeySecret() string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {namespace: openshift-pipelines, name: public-key},
  data: {cosign.pub: %s}}`, base64.StdEncoding.EncodeToString([]byte(c.PublicKey())))
}

// Finish does what Chains does at the end of a run: it signs the image and attests the run.
func (c *Chains) Finish(run BuildRun) {
	c.Sign(run.Image)
	c.Attest(run.Image, run.Statement())
}

// Sign adds a signature to an image, which is named by digest.
func (c *Chains) Sign(image string) {
	ref := value(name.NewDigest(image))
	payload := fmt.Appendf(nil, `{"critical":{"identity":{"docker-reference":%q},"image":{"docker-manifest-digest":%q},`+
		`"type":"cosign container image signature"},"optional":null}`, ref.Context(), ref.DigestStr())
	c.attach(ref, ".sig", "application/vnd.dev.cosign.simplesigning.v1+json", payload, c.sign(payload))
}

// Attest adds an in-toto statement to an image, whatever it says.
func (c *Chains) Attest(image string, statement []byte) {
	const payloadType = "application/vnd.in-toto+json"
	signed := fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(payloadType), payloadType, len(statement), statement)
	keyID := ssh.FingerprintSHA256(value(ssh.NewPublicKey(c.key.Public())))
	envelope := fmt.Appendf(nil, `{"payloadType":%q,"payload":"%s","signatures":[{"keyid":%q,"sig":%q}]}`,
		payloadType, base64.StdEncoding.EncodeToString(statement), keyID, c.sign(signed))
	c.attach(value(name.NewDigest(image)), ".att", "application/vnd.dsse.envelope.v1+json", envelope, "")
}

func (c *Chains) sign(message []byte) string {
	return base64.StdEncoding.EncodeToString(value(crypto.SignMessage(c.key, rand.Reader, message, c.scheme)))
}

// attach adds a layer to those that the image's tag of that suffix has.
func (c *Chains) attach(image name.Digest, suffix string, mediaType types.MediaType, content []byte, signature string) {
	tag := image.Tag(strings.Replace(image.DigestStr(), ":", "-", 1) + suffix)
	manifest := mutate.MediaType(empty.Image, types.OCIManifestSchema1)
	if earlier, err := remote.Image(tag, remote.WithTransport(direct{c.registry.storage})); err == nil {
		manifest = earlier
	}
	c.registry.PushBuilt(tag.RepositoryStr()+":"+tag.TagStr(), value(mutate.Append(manifest, mutate.Addendum{
		Layer:       static.NewLayer(content, mediaType),
		Annotations: map[string]string{"dev.cosignproject.cosign/signature": signature},
	})))
}
