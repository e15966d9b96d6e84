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
	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/sigstore/sigstore/pkg/signature/dsse"
	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/registry"
)

const (
	payloadType = "application/vnd.dev.cosign.simplesigning.v1+json"
	bundleType  = "application/vnd.dev.sigstore.bundle"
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
		for ; block != nil; block, rest = pem.Decode(rest) {
			key, err := cryptoutils.UnmarshalPEMToPublicKey(pem.EncodeToMemory(block))
			if err != nil {
				return nil, fmt.Errorf("public key %d: %w", i+1, err)
			}
			verifier, err := signature.LoadDefaultVerifier(key)
			if err != nil {
				return nil, fmt.Errorf("public key %d: %w", i+1, err)
			}
			keys = append(keys, verifier)
		}
	}
	return keys, nil
}

// Signed reports whether one of the keys has signed image. An error means that it could not tell.
func (k Keys) Signed(ctx context.Context, client *registry.Client, image name.Digest) (bool, error) {
	signed, tagErr := k.signedIn(ctx, client, image.Tag(strings.Replace(image.DigestStr(), ":", "-", 1)+".sig"), image)
	if signed {
		return true, nil
	}
	referrers, err := client.Referrers(ctx, image)
	for _, referrer := range referrers {
		// Registries disagree on the type that they list for a bundle, so each is looked at.
		signed, failure := k.signedIn(ctx, client, referrer, image)
		if signed {
			return true, nil
		}
		err = cmp.Or(err, failure)
	}
	return false, cmp.Or(tagErr, err)
}

func (k Keys) signedIn(ctx context.Context, client *registry.Client, ref name.Reference, image name.Digest) (bool, error) {
	layers, err := client.Layers(ctx, ref)
	if errors.Is(err, registry.ErrNotFound) {
		return false, nil
	}
	for _, layer := range layers {
		isBundle := strings.HasPrefix(string(layer.MediaType), bundleType)
		if !isBundle && layer.MediaType != payloadType {
			continue
		}
		content, failure := client.ReadDocument(ctx, image.Digest(layer.Digest.String()))
		if isBundle && k.acceptBundle(content, image) ||
			!isBundle && k.acceptPayload(content, layer.Annotations["dev.cosignproject.cosign/signature"], image) {
			return true, nil
		}
		err = cmp.Or(err, failure)
	}
	return false, err
}

func (k Keys) acceptPayload(payload []byte, encoded string, image name.Digest) bool {
	raw, _ := base64.StdEncoding.DecodeString(encoded)
	critical := gjson.GetBytes(payload, "critical")
	return critical.Get("type").Str == "cosign container image signature" && critical.Get("image.docker-manifest-digest").Str == image.DigestStr() &&
		slices.ContainsFunc(k, func(key signature.Verifier) bool {
			return key.VerifySignature(bytes.NewReader(raw), bytes.NewReader(payload)) == nil
		})
}

func (k Keys) acceptBundle(bundle []byte, image name.Digest) bool {
	return slices.ContainsFunc(k, func(key signature.Verifier) bool {
		// Only the bytes that the library has verified are read.
		var statement []byte
		verifier := dsse.WrapVerifier(key, dsse.WithExpectedPayloadType("application/vnd.in-toto+json"), dsse.WithDecodedPayload(&statement))
		return verifier.VerifySignature(strings.NewReader(gjson.GetBytes(bundle, "dsseEnvelope").Raw), nil) == nil &&
			gjson.GetBytes(statement, "predicateType").Str == signaturePredicate &&
			slices.ContainsFunc(gjson.GetBytes(statement, "subject.#.digest.sha256").Array(), func(hex gjson.Result) bool {
				return "sha256:"+hex.Str == image.DigestStr()
			})
	})
}
