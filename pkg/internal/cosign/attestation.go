package cosign

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/sigstore/sigstore/pkg/signature/dsse"

	"github.com/nightshift/nightshift/pkg/registry"
)

const (
	envelopeMediaType = "application/vnd.dsse.envelope.v1+json"
	statementType     = "application/vnd.in-toto+json"
	// mostCommas leaves room for some thirty signatures. Chains and cosign write one.
	mostCommas = 64
)

// FindStatement offers accept each in-toto statement that is attached to image and that one of the keys has signed.
// What the statement is about is for accept to check.
func (k Keys) FindStatement(
	ctx context.Context, client *registry.Client, image name.Digest, accept func(statement []byte) bool,
) Search {
	return walk{
		client: client, image: image, suffix: ".att", mediaType: envelopeMediaType, limitMiB: 16,
		accept: func(layer v1.Descriptor, content []byte) bool {
			statement := k.open(envelopeIn(layer, content))
			return statement != nil && accept(statement)
		},
	}.run(ctx)
}

func envelopeIn(layer v1.Descriptor, content []byte) []byte {
	if !isBundle(layer) {
		return content
	}
	var bundle struct {
		Envelope json.RawMessage `json:"dsseEnvelope"`
	}
	_ = json.Unmarshal(content, &bundle) // Without an envelope, nothing verifies.
	return bundle.Envelope
}

// open returns the very bytes that the library has verified, or nil if none of the keys has signed the envelope.
func (k Keys) open(envelope []byte) (statement []byte) {
	// The library decodes every signature and hashes the payload for each, so a long list would exhaust the task. The
	// payload is base64, so the commas count the members and the signatures without a second parse.
	if bytes.Count(envelope, []byte(",")) > mostCommas {
		return nil
	}
	for _, key := range k {
		verifier := dsse.WrapVerifier(key, dsse.WithExpectedPayloadType(statementType), dsse.WithDecodedPayload(&statement))
		if verifier.VerifySignature(bytes.NewReader(envelope), nil) == nil {
			return statement
		}
	}
	return nil
}
