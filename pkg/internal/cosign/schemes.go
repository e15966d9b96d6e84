package cosign

import (
	"bytes"
	"crypto"
	"crypto/ed25519"
	"crypto/rsa"
	"errors"
	"io"

	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/sigstore/sigstore/pkg/signature/options"
)

// anyScheme verifies a key's signature in each scheme that the key can be used with, since nothing records which one
// was. Chains hashes with SHA-256 whatever the curve, cosign goes by the curve, and a KMS has its own settings.
type anyScheme struct {
	// Verifier is the key's usual scheme. It gives the public key.
	signature.Verifier
	schemes []signature.Verifier
}

func newAnyScheme(key crypto.PublicKey) (signature.Verifier, error) {
	usual, err := signature.LoadDefaultVerifier(key) // It refuses weak keys.
	if err != nil {
		return nil, err
	}
	verifier := anyScheme{Verifier: usual}
	for _, scheme := range schemesOf(key) {
		loaded, err := signature.LoadVerifierWithOpts(key, scheme...)
		if err != nil {
			return nil, err
		}
		verifier.schemes = append(verifier.schemes, loaded)
	}
	return verifier, nil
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

// VerifySignature succeeds if one of the schemes does.
func (a anyScheme) VerifySignature(raw, message io.Reader, opts ...signature.VerifyOption) error {
	// A reader of bytes fills a buffer in one step, so a large attestation is copied only once.
	var rawCopy, messageCopy bytes.Buffer
	_, rawErr := io.Copy(&rawCopy, raw)
	_, messageErr := io.Copy(&messageCopy, message)
	if err := errors.Join(rawErr, messageErr); err != nil {
		return err
	}
	for _, scheme := range a.schemes {
		if scheme.VerifySignature(bytes.NewReader(rawCopy.Bytes()), bytes.NewReader(messageCopy.Bytes()), opts...) == nil {
			return nil
		}
	}
	return errors.New("the key has not made this signature")
}
