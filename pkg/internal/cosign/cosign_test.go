package cosign_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/sigstore/sigstore/pkg/signature/dsse"
	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/internal/cosign"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func Example() {
	_, err := cosign.ParseKeys([]string{"cosign.pub"})
	fmt.Println(err)
	// Output: public key 1 is not PEM: give the text of cosign.pub, with its line breaks
}

const signatureAnnotation = "dev.cosignproject.cosign/signature"

var forms = []string{"tag", "bundle"}

// A fixture is a directory with what cosign wrote. testdata/README.md describes it.
type fixture string

const committed fixture = "testdata"

func (f fixture) keys(t *testing.T, names ...string) cosign.Keys {
	var texts []string
	for _, key := range names {
		texts = append(texts, string(tasktest.ReadFile(t, string(f), key+".pub")))
	}
	return tasktest.Must(cosign.ParseKeys(texts))
}

// An artifact is a signature or an attestation: a manifest, and the content of its last layer.
type artifact struct {
	manifest *v1.Manifest
	layer    []byte
}

func (f fixture) artifact(t *testing.T, name string) artifact {
	manifest := tasktest.ReadFile(t, string(f), name+".manifest.json")
	return artifact{
		manifest: tasktest.Must(v1.ParseManifest(bytes.NewReader(manifest))),
		layer:    tasktest.ReadFile(t, string(f), name+".layer.json"),
	}
}

func (a artifact) RawManifest() ([]byte, error) { return json.Marshal(a.manifest) }

// A repository is the place of one image and its signatures, in a registry of its own.
type repository struct {
	*sandbox.Sandbox
	t     *testing.T
	image name.Digest
}

func (f fixture) repository(t *testing.T) *repository {
	s := tasktest.Sandbox(t)
	s.Registry.Push("team/operator", sandbox.Image{})
	digest := string(tasktest.ReadFile(t, string(f), "image.digest"))
	return &repository{s, t, tasktest.Must(name.NewDigest(s.Registry.Host + "/team/operator@" + digest))}
}

// attach stores an artifact where a signature of the image belongs: as a referrer if it has a subject, else by tag.
func (r *repository) attach(a artifact) {
	descriptor := &a.manifest.Layers[len(a.manifest.Layers)-1]
	layer := static.NewLayer(a.layer, descriptor.MediaType)
	descriptor.Digest, descriptor.Size = tasktest.Must(layer.Digest()), int64(len(a.layer))
	tasktest.NoError(r.t, remote.WriteLayer(r.image.Context(), layer))

	var ref name.Reference = tagOf(r.image, ".sig")
	if a.manifest.Subject != nil {
		a.manifest.Subject.Digest = tasktest.Must(v1.NewHash(r.image.DigestStr()))
		digest, _, _ := v1.SHA256(bytes.NewReader(tasktest.Must(a.RawManifest())))
		ref = r.image.Digest(digest.String())
	}
	tasktest.NoError(r.t, remote.Put(ref, a))
}

// failOn makes the registry fail each request whose path has the text.
func (r *repository) failOn(text string) {
	r.Intercept(func(_ string, w http.ResponseWriter, request *http.Request, next http.Handler) {
		if strings.Contains(request.URL.Path, text) {
			sandbox.ServerError.Inflict(w, request, next)
			return
		}
		next.ServeHTTP(w, request)
	})
}

func (r *repository) signed(keys cosign.Keys) (bool, error) {
	return keys.Signed(r.t.Context(), tasktest.Must(registry.New(tasktest.Quick, registry.Options{})), r.image)
}

func (r *repository) wantSigned(keys cosign.Keys, want bool) {
	r.t.Helper()
	signed, err := r.signed(keys)
	tasktest.NoError(r.t, err)
	tasktest.Equal(r.t, signed, want)
}

// payload returns the bytes that were signed.
func (a artifact) payload() []byte {
	if encoded := gjson.GetBytes(a.layer, "dsseEnvelope.payload"); encoded.Exists() {
		return tasktest.Must(base64.StdEncoding.DecodeString(encoded.Str))
	}
	return a.layer
}

// withPayloadChanged adds a space to the payload, which means the same but is not what was signed.
func (a artifact) withPayloadChanged() artifact {
	before := a.payload()
	after := append(slices.Clone(before), ' ')
	if a.manifest.Subject != nil {
		before = base64.StdEncoding.AppendEncode(nil, before)
		after = base64.StdEncoding.AppendEncode(nil, after)
	}
	a.layer = bytes.Replace(a.layer, before, after, 1)
	return a
}

func TestCommittedSignatures(t *testing.T) {
	t.Parallel()
	checkSignatures(t, committed)
}

func checkSignatures(t *testing.T, f fixture) {
	right := f.keys(t, "right")
	for _, form := range forms {
		run := func(title string, check func(r *repository, good artifact)) {
			t.Run(form+"/"+title, func(t *testing.T) { check(f.repository(t), f.artifact(t, form+"-signature")) })
		}
		run("only the right key counts", func(r *repository, good artifact) {
			r.wantSigned(right, false)
			r.attach(good)
			r.wantSigned(right, true)
			r.wantSigned(f.keys(r.t, "wrong", "right"), true)
			r.wantSigned(f.keys(r.t, "wrong"), false)
			r.wantSigned(nil, false)
		})
		run("another image's signature", func(r *repository, good artifact) {
			r.image = r.image.Digest("sha256:" + strings.Repeat("a", 64))
			r.attach(good)
			r.wantSigned(right, false)
		})
		run("an attestation is no signature", func(r *repository, good artifact) {
			r.attach(f.artifact(r.t, form+"-attestation"))
			r.wantSigned(right, false)
			r.attach(good)
			r.wantSigned(right, true)
		})
		run("a changed payload", func(r *repository, good artifact) {
			r.attach(good.withPayloadChanged())
			r.wantSigned(right, false)
		})
		run("a layer of another type", func(r *repository, good artifact) {
			good.manifest.Layers[0].MediaType = "application/json"
			r.attach(good)
			r.wantSigned(right, false)
		})
	}
}

// cosign signs no document of the wrong type, so these are signed here.
func TestSignedDocumentOfAnotherType(t *testing.T) {
	t.Parallel()
	signer := tasktest.Must(signature.LoadED25519SignerVerifier(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))))
	keys := cosign.Keys{{signer}}

	for payloadType, want := range map[string]bool{"cosign container image signature": true, "another": false} {
		r, a := committed.repository(t), committed.artifact(t, "tag-signature")
		a.layer = bytes.Replace(a.layer, []byte("cosign container image signature"), []byte(payloadType), 1)
		raw := tasktest.Must(signer.SignMessage(bytes.NewReader(a.layer)))
		a.manifest.Layers[0].Annotations[signatureAnnotation] = base64.StdEncoding.EncodeToString(raw)
		r.attach(a)
		r.wantSigned(keys, want)
	}
	for payloadType, want := range map[string]bool{"application/vnd.in-toto+json": true, "text/plain": false} {
		r, a := committed.repository(t), committed.artifact(t, "bundle-signature")
		envelope := tasktest.Must(dsse.WrapSigner(signer, payloadType).SignMessage(bytes.NewReader(a.payload())))
		a.layer = fmt.Appendf(nil, `{"dsseEnvelope": %s}`, envelope)
		r.attach(a)
		r.wantSigned(keys, want)
	}
}

// DSSE lets a signer use either alphabet, and says that a verifier must accept both.
func TestEnvelopeInURLSafeBase64(t *testing.T) {
	t.Parallel()
	r, a := committed.repository(t), committed.artifact(t, "bundle-signature")
	before := slices.Clone(a.layer)
	for _, path := range []string{"dsseEnvelope.payload", "dsseEnvelope.signatures.0.sig"} {
		standard := gjson.GetBytes(a.layer, path).Str
		urlSafe := strings.NewReplacer("+", "-", "/", "_").Replace(standard)
		a.layer = bytes.Replace(a.layer, []byte(standard), []byte(urlSafe), 1)
	}
	tasktest.Equal(t, bytes.Equal(a.layer, before), false)
	r.attach(a)
	r.wantSigned(committed.keys(t, "right"), true)
}

func TestOutageIsNoVerdict(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ form, failing string }{
		{"tag", ".sig"},
		{"tag", "/blobs/"},
		{"bundle", "/referrers/"},
		{"bundle", "/manifests/sha256:"},
		{"bundle", "/blobs/"},
	} {
		t.Run(c.form+c.failing, func(t *testing.T) {
			t.Parallel()
			r := committed.repository(t)
			r.attach(committed.artifact(t, c.form+"-signature"))
			r.failOn(c.failing)
			signed, err := r.signed(committed.keys(t, "right"))
			if signed || !errors.Is(err, network.ErrUnavailable) {
				t.Errorf("got %t and %v, want an outage", signed, err)
			}
		})
	}
}

func TestSignatureThatIsTooLargeToReadIsNoVerdict(t *testing.T) {
	t.Parallel()
	r, large := committed.repository(t), committed.artifact(t, "tag-signature")
	large.layer = make([]byte, 4<<20)
	r.attach(large)
	r.wantSigned(committed.keys(t, "right"), false)

	large.layer = append(large.layer, 0)
	r.attach(large)
	_, err := r.signed(committed.keys(t, "right"))
	tasktest.ErrorContains(t, err, "larger than the limit of 4 MiB")
}

func TestGoodSignatureOutweighsAnOutageElsewhere(t *testing.T) {
	t.Parallel()
	unreadable := v1.Hash{Algorithm: "sha256", Hex: strings.Repeat("b", 64)}
	for form, elsewhere := range map[string]string{"tag": "/referrers/", "bundle": ".sig"} {
		r, good := committed.repository(t), committed.artifact(t, form+"-signature")
		first := good.manifest.Layers[0]
		first.Digest = unreadable
		good.manifest.Layers = slices.Insert(good.manifest.Layers, 0, first)
		r.attach(good)
		for _, failing := range []string{elsewhere, unreadable.Hex} {
			r.failOn(failing)
			r.wantSigned(committed.keys(t, "right"), true)
		}
	}
}

func TestParseKeys(t *testing.T) {
	t.Parallel()
	right := string(tasktest.ReadFile(t, "testdata/right.pub"))
	wrong := string(tasktest.ReadFile(t, "testdata/wrong.pub"))
	tasktest.Equal(t, len(tasktest.Must(cosign.ParseKeys([]string{wrong + right, right}))), 3)

	const damaged = "-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----\n"
	_, err := cosign.ParseKeys([]string{right, right + damaged})
	tasktest.ErrorContains(t, err, "public key 2: ", "asn1")
}
