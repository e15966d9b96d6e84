package cpo

import (
	"errors"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/registry"
)

// Every control plane operator has this label.
const subcommandsLabel = "io.openshift.hypershift.control-plane-operator-subcommands"

// checkImages judges what the registries said of each image, apart from its signature.
func (c Checker) checkImages(tables []table, all inspections, base *Overrides) (findings []Finding) {
	inBase := base.allImages()
	for _, t := range tables {
		for _, rows := range byImage(t.effective) {
			image := rows[0].Image
			if all[image] == nil {
				continue
			}
			for _, finding := range c.checkImage(t, rows, all[image]) {
				finding.Severity = c.imageSeverity(finding.Rule, inBase[image])
				// With no base every flaw is an error, so an outage must not hide one.
				if finding.outage && c.Base == nil && c.nightlyBase == nil {
					finding.Severity = Error
				}
				finding.blocksIfNew = blocksIfNew(finding.Rule, all[image].err)
				findings = append(findings, finding)
			}
		}
	}
	if c.nightlyBase != nil {
		c.blockNewImages(findings)
	}
	return findings
}

// blocksIfNew takes a finding's rule, and the registry's error if there was one. A refusal says nothing about the
// image: the nightly's account often may not read what the clusters can.
func blocksIfNew(rule string, err error) bool {
	if rule == ruleUnverified {
		return !errors.Is(err, registry.ErrDenied) && !errors.Is(err, registry.ErrOffline)
	}
	return rule == ruleImageMissing || rule == ruleMissingArch
}

// imageSeverity returns the severity of a rule for one image, which the base may have had too.
func (c Checker) imageSeverity(rule string, inBase bool) Severity {
	switch rule {
	case ruleImageMissing, ruleMissingArch: // An old hotfix must not stop unrelated work.
		if c.nightlyBase != nil || inBase {
			return Warning
		}
	case ruleUnverified: // A new image must not slip through.
		if c.Base != nil && !inBase {
			return Error
		}
	}
	return usualSeverity[rule]
}

// checkImage takes the rows that share one image.
func (c Checker) checkImage(t table, rows []row, found *inspection) (findings []Finding) {
	image := rows[0].Image
	content := found.image
	switch {
	case errors.Is(found.err, registry.ErrNotFound):
		return []Finding{t.about(rows, ruleImageMissing,
			"%s is not in its registry: correct the reference, or build it again", image)}
	case errors.Is(found.err, registry.ErrNoPlatform):
		content = &registry.Image{}
	case found.err != nil && len(c.Policy.PublicKeys) > 0:
		return nil // checkSignatures reports it, as an error.
	case found.err != nil:
		return []Finding{t.unverified(rows, image, found.err)}
	}

	if missing := missingPlatforms(content, c.Policy.Architectures); len(missing) > 0 {
		findings = append(findings, t.about(rows, ruleMissingArch,
			"%s lacks %s, so such workers cannot pull it: build it for every architecture, and pin the index",
			image, strings.Join(missing, " and ")))
	}
	if _, isCPO := content.Labels[subcommandsLabel]; !isCPO {
		findings = append(findings, t.about(rows, ruleNotACPOImage,
			"%s lacks the label %s: check that it is a control plane operator", image, subcommandsLabel))
	} else if minorInName(image) == "" {
		findings = append(findings, t.checkMinor(rows, minorOf(content.Labels["version"]), "its label version")...)
	}
	return findings
}

// Release images are tagged with the kernel's names, and indexes use Go's.
var goArchitectures = strings.NewReplacer("x86_64", "amd64", "aarch64", "arm64")

func missingPlatforms(image *registry.Image, architectures []string) (missing []string) {
	for _, architecture := range architectures {
		platform := "linux/" + goArchitectures.Replace(strings.TrimPrefix(architecture, "linux/"))
		if !slices.Contains(image.Platforms, platform) {
			missing = append(missing, platform)
		}
	}
	return missing
}
