package cosign

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/nightshift/nightshift/pkg/registry"
)

const (
	envelopeMediaType = "application/vnd.dsse.envelope.v1+json"
	statementType     = "application/vnd.in-toto+json"
	// Chains and cosign write one signature. The payload is hashed for each, so a long list would exhaust the task.
	mostSignatures = 30
	// mostCommas leaves room for those, and for a bundle's certificates and proofs.
	mostCommas = 1000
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

// An envelope is one of DSSE. sigstore's reader of it makes five copies of the payload, which can have 12 MiB.
type envelope struct {
	PayloadType string    `json:"payloadType"`
	Payload     anyBase64 `json:"payload"`
	Signatures  []struct {
		Sig anyBase64 `json:"sig"`
	} `json:"signatures"`
}

// anyBase64 is read from the standard or the URL-safe alphabet, since DSSE allows both.
type anyBase64 []byte

func (b *anyBase64) UnmarshalText(text []byte) (err error) {
	encoding := base64.StdEncoding
	if bytes.ContainsAny(text, "-_") {
		encoding = base64.URLEncoding
	}
	*b, err = encoding.AppendDecode(nil, text)
	return err
}

// envelopeIn returns an envelope with no signature if the layer cannot be read.
func envelopeIn(layer v1.Descriptor, content []byte) envelope {
	var bundle struct {
		Envelope envelope `json:"dsseEnvelope"`
	}
	var into any = &bundle.Envelope
	if isBundle(layer) {
		into = &bundle
	}
	// The payload is base64, so the commas count the members and the signatures before any is decoded.
	if bytes.Count(content, []byte(",")) > mostCommas || json.Unmarshal(content, into) != nil {
		return envelope{}
	}
	return bundle.Envelope
}

// open returns the statement in an envelope, or nil if none of the keys has signed that.
func (k Keys) open(e envelope) (statement []byte) {
	if e.PayloadType != statementType || len(e.Signatures) > mostSignatures {
		return nil
	}
	// DSSE signs the payload after its type and both their lengths.
	preamble := fmt.Appendf(nil, "DSSEv1 %d %s %d ", len(e.PayloadType), e.PayloadType, len(e.Payload))
	for _, signature := range e.Signatures {
		if k.haveSigned(signature.Sig, preamble, e.Payload) {
			return e.Payload
		}
	}
	return nil
}
