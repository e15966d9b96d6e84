// Package cosign verifies the signatures and attestations that cosign and Tekton Chains make with a key, in the tag
// form and in the bundle form. It does not consult a transparency log.
package cosign

import (
	"encoding/pem"
	"fmt"
	"regexp"

	"github.com/sigstore/sigstore/pkg/cryptoutils"
)

// Keys are trusted public keys.
type Keys []anyScheme

// pem.Decode passes over an indented key in silence.
var indentation = regexp.MustCompile(`(?m)^[ \t]+`)

// ParseKeys reads keys in PEM. A text may hold several.
func ParseKeys(texts []string) (keys Keys, err error) {
	for i, text := range texts {
		block, rest := pem.Decode(indentation.ReplaceAll([]byte(text), nil))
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

func parseKey(block *pem.Block) (anyScheme, error) {
	key, err := cryptoutils.UnmarshalPEMToPublicKey(pem.EncodeToMemory(block))
	if err != nil {
		return nil, err
	}
	return newAnyScheme(key)
}
