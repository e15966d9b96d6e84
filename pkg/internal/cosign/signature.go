package cosign

import (
	"context"
	"encoding/base64"
	"errors"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/registry"
)

const (
	// In the tag form, a layer is a payload, and an annotation on it has the signature.
	payloadMediaType    = "application/vnd.dev.cosign.simplesigning.v1+json"
	signatureAnnotation = "dev.cosignproject.cosign/signature"
	signatureType       = "cosign container image signature"
	// In cosign's bundle form a signature is stored as an attestation is. Only this tells them apart.
	signaturePredicate = "https://sigstore.dev/cosign/sign/v1"
)

// Signed reports whether one of the keys has signed image, in whatever repository. An error means that it could not
// tell: it found no such signature, and could not read every place where one may be.
func (k Keys) Signed(ctx context.Context, client *registry.Client, image name.Digest) (bool, error) {
	search := k.FindSignature(ctx, client, image, func(string) bool { return true })
	if search.Err == nil && search.TooLarge != nil {
		return false, errors.New(search.TooLarge[0])
	}
	return search.Found, search.Err
}

// FindSignature offers accept each signature of image's digest by one of the keys. signedAs is the name under which
// the image was signed. It is empty in cosign's bundles, which record none.
func (k Keys) FindSignature(
	ctx context.Context, client *registry.Client, image name.Digest, accept func(signedAs string) bool,
) Search {
	return walk{
		client: client, image: image, suffix: ".sig", mediaType: payloadMediaType, limitMiB: 4,
		accept: func(layer v1.Descriptor, content []byte) bool {
			signedAs, signed := k.signatureIn(layer, content, image)
			return signed && accept(signedAs)
		},
	}.run(ctx)
}

func (k Keys) signatureIn(layer v1.Descriptor, content []byte, image name.Digest) (signedAs string, signed bool) {
	if !isBundle(layer) {
		raw, _ := base64.StdEncoding.DecodeString(layer.Annotations[signatureAnnotation])
		return k.payloadSigns(content, raw, image)
	}
	envelope := envelopeIn(layer, content)
	if statement := k.open(envelope); statement != nil {
		return statementSigns(statement, image)
	}
	if len(envelope.Signatures) == 0 {
		return "", false
	}
	// Chains puts the tag form into the envelope: its signature is over the bare payload.
	return k.payloadSigns(envelope.Payload, envelope.Signatures[0].Sig, image)
}

func (k Keys) payloadSigns(payload, raw []byte, image name.Digest) (signedAs string, signed bool) {
	if !k.haveSigned(raw, payload) {
		return "", false
	}
	critical := gjson.GetBytes(payload, "critical")
	signed = critical.Get("type").Str == signatureType &&
		critical.Get("image.docker-manifest-digest").Str == image.DigestStr()
	return critical.Get("identity.docker-reference").Str, signed
}

func statementSigns(statement []byte, image name.Digest) (signedAs string, signed bool) {
	if gjson.GetBytes(statement, "predicateType").Str != signaturePredicate {
		return "", false
	}
	for _, subject := range gjson.GetBytes(statement, "subject").Array() {
		if "sha256:"+subject.Get("digest.sha256").Str == image.DigestStr() {
			return subject.Get("name").Str, true
		}
	}
	return "", false
}
