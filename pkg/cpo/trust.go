package cpo

import (
	"errors"

	"github.com/nightshift/nightshift/pkg/registry"
)

// The checks in this file cover every image that an operator loads, even one that another rule complains of. That
// rule may be only a warning, or off.

func (t table) checkTrust(policy Policy) (findings []Finding) {
	for _, rows := range byImage(t.loaded) {
		if image := rows[0].Image; !policy.trusts(image) {
			findings = append(findings, t.about(rows, ruleUntrusted,
				"%s is not under a trusted repository: use one, or add it to trustedRepositories",
				registry.Split(image).Repository))
		}
	}
	return findings
}

// checkSignatures returns an error for each image whose signature was not seen. all is nil if no registry was asked.
func (t table) checkSignatures(all inspections) (findings []Finding) {
	const noSignature = "no signature by any of publicKeys"
	for _, rows := range byImage(t.loaded) {
		image := rows[0].Image
		found := all[image]
		var finding Finding
		switch {
		case all == nil:
			finding = t.about(rows, ruleUnverified,
				"the signature of %s cannot be checked offline, and publicKeys demands one: check it online", image)
		case found == nil:
			finding = t.about(rows, ruleUnsigned, "%q is not a full image reference, so it has %s", image, noSignature)
		case found.signed:
			continue
		case errors.Is(found.err, registry.ErrNotFound):
			finding = t.about(rows, ruleUnsigned,
				"%s has %s, since it is not in its registry: push and sign it, or remove the entry", image, noSignature)
		case found.err != nil && !errors.Is(found.err, registry.ErrNoPlatform):
			finding = t.unverified(rows, image, found.err)
		case found.signatureErr != nil:
			finding = t.unverified(rows, "the signature of "+image, found.signatureErr)
		default:
			finding = t.about(rows, ruleUnsigned, "%s has %s: sign it with cosign", image, noSignature)
		}
		finding.Severity = Error
		findings = append(findings, finding)
	}
	return findings
}

// notVerified makes the finding for a file whose images are not known, although there are keys.
func notVerified(reason string) Finding {
	return Finding{
		Rule:     ruleUnverified,
		Severity: Error,
		Message:  "publicKeys is set, and no signature could be checked: " + reason,
	}
}
