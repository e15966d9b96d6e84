// Package cosign verifies the signatures that cosign makes with a key, in the tag form and in the bundle form. It
// does not consult a transparency log.
package cosign

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/sigstore/sigstore/pkg/signature/dsse"
	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/registry"
)

// In the tag form, a layer is a payload, and an annotation on it has the signature.
const (
	payloadMediaType    = "application/vnd.dev.cosign.simplesigning.v1+json"
	signatureAnnotation = "dev.cosignproject.cosign/signature"
	signatureType       = "cosign container image signature"
)

// In the bundle form, a layer has a signed envelope around an in-toto statement.
const (
	bundleMediaTypePrefix = "application/vnd.dev.sigstore.bundle"
	statementType         = "application/vnd.in-toto+json"
	// An attestation is stored in the same way and may have the same key. Only this tells a signature from one.
	signaturePredicate = "https://sigstore.dev/cosign/sign/v1"
)

// Keys are trusted public keys.
type Keys []signature.Verifier

// ParseKeys reads keys in PEM. A text may hold several.
func ParseKeys(texts []string) (keys Keys, err error) {
	for i, text := range texts {
		block, rest := pem.Decode([]byte(text))
		if block == nil {
			return nil, fmt.Errorf("public key %d is not PEM: give the text of cosign.pub, with its line breaks", i+1)
		}
		for block != nil {
			key, err := parseKey(block)
			if err != nil {
				return nil, fmt.Errorf("public key %d: %w", i+1, err)
			}
			keys = append(keys, key)
			block, rest = pem.Decode(rest)
		}
	}
	return keys, nil
}

func parseKey(block *pem.Block) (signature.Verifier, error) {
	key, err := cryptoutils.UnmarshalPEMToPublicKey(pem.EncodeToMemory(block))
	if err != nil {
		return nil, err
	}
	return signature.LoadDefaultVerifier(key)
}

// Signed reports whether one of the keys has signed image. An error means that it could not tell: it found no such
// signature, and could not read every place where one may be.
func (k Keys) Signed(ctx context.Context, client *registry.Client, image name.Digest) (bool, error) {
	tag := image.Tag(strings.Replace(image.DigestStr(), ":", "-", 1) + ".sig")
	signed, firstErr := k.signedIn(ctx, client, tag, image)
	if signed {
		return true, nil
	}
	referrers, err := client.Referrers(ctx, image)
	firstErr = cmp.Or(firstErr, err)
	// Registries disagree on the type that they list for a bundle, so each referrer is looked at.
	for _, referrer := range referrers {
		signed, err := k.signedIn(ctx, client, referrer, image)
		if signed {
			return true, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return false, firstErr
}

// signedIn is Signed for the layers of one manifest, which need not exist.
func (k Keys) signedIn(
	ctx context.Context, client *registry.Client, manifest name.Reference, image name.Digest,
) (bool, error) {
	layers, err := client.Layers(ctx, manifest)
	if errors.Is(err, registry.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	var firstErr error
	for _, layer := range layers {
		if !isBundle(layer) && layer.MediaType != payloadMediaType {
			continue
		}
		content, err := client.ReadDocument(ctx, image.Digest(layer.Digest.String()))
		if err != nil {
			firstErr = cmp.Or(firstErr, err)
			continue
		}
		if k.accept(layer, content, image) {
			return true, nil
		}
	}
	return false, firstErr
}

func isBundle(layer v1.Descriptor) bool {
	return strings.HasPrefix(string(layer.MediaType), bundleMediaTypePrefix)
}

// accept reports whether a layer is a signature of image by one of the keys.
func (k Keys) accept(layer v1.Descriptor, content []byte, image name.Digest) bool {
	return slices.ContainsFunc(k, func(key signature.Verifier) bool {
		if isBundle(layer) {
			return bundleSigns(key, content, image)
		}
		return payloadSigns(key, content, layer.Annotations[signatureAnnotation], image)
	})
}

func payloadSigns(key signature.Verifier, payload []byte, encodedSignature string, image name.Digest) bool {
	raw, _ := base64.StdEncoding.DecodeString(encodedSignature)
	if key.VerifySignature(bytes.NewReader(raw), bytes.NewReader(payload)) != nil {
		return false
	}
	critical := gjson.GetBytes(payload, "critical")
	return critical.Get("type").Str == signatureType &&
		critical.Get("image.docker-manifest-digest").Str == image.DigestStr()
}

func bundleSigns(key signature.Verifier, bundle []byte, image name.Digest) bool {
	// Only the bytes that the library has verified are read.
	var statement []byte
	verifier := dsse.WrapVerifier(key, dsse.WithExpectedPayloadType(statementType), dsse.WithDecodedPayload(&statement))
	envelope := gjson.GetBytes(bundle, "dsseEnvelope").Raw
	if verifier.VerifySignature(strings.NewReader(envelope), nil) != nil {
		return false
	}
	if gjson.GetBytes(statement, "predicateType").Str != signaturePredicate {
		return false
	}
	subjects := gjson.GetBytes(statement, "subject.#.digest.sha256").Array()
	return slices.ContainsFunc(subjects, func(hex gjson.Result) bool { return "sha256:"+hex.Str == image.DigestStr() })
}
