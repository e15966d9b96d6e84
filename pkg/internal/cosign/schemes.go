package cosign

import (
	"bytes"
	"crypto"
	"crypto/ed25519"
	"crypto/rsa"
	"io"
	"slices"

	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/sigstore/sigstore/pkg/signature/options"
)

// anyScheme verifies a key's signature in each scheme that the key can be used with, since nothing records which one
// was. Chains hashes with SHA-256 whatever the curve, cosign goes by the curve, and a KMS has its own settings.
type anyScheme []signature.Verifier

func newAnyScheme(key crypto.PublicKey) (verifiers anyScheme, _ error) {
	if _, err := signature.LoadDefaultVerifier(key); err != nil { // It refuses weak keys.
		return nil, err
	}
	for _, scheme := range schemesOf(key) {
		loaded, err := signature.LoadVerifierWithOpts(key, scheme...)
		if err != nil {
			return nil, err
		}
		verifiers = append(verifiers, loaded)
	}
	return verifiers, nil
}

func schemesOf(key crypto.PublicKey) (schemes [][]signature.LoadOption) {
	if _, isEd25519 := key.(ed25519.PublicKey); isEd25519 {
		return [][]signature.LoadOption{nil, {options.WithED25519ph()}}
	}
	_, isRSA := key.(*rsa.PublicKey)
	for _, hash := range []crypto.Hash{crypto.SHA256, crypto.SHA384, crypto.SHA512} {
		schemes = append(schemes, []signature.LoadOption{options.WithHash(hash)})
		if isRSA {
			schemes = append(schemes, []signature.LoadOption{options.WithHash(hash), options.WithRSAPSS(&rsa.PSSOptions{})})
		}
	}
	return schemes
}

// haveSigned reports whether one of the keys has made a signature of the parts, taken as one message.
func (k Keys) haveSigned(raw []byte, parts ...[]byte) bool {
	return slices.ContainsFunc(slices.Concat(k...), func(scheme signature.Verifier) bool {
		var message []io.Reader
		for _, part := range parts {
			message = append(message, bytes.NewReader(part))
		}
		return scheme.VerifySignature(bytes.NewReader(raw), io.MultiReader(message...)) == nil
	})
}
