package cpo

import (
	"context"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/nightshift/nightshift/pkg/internal/cosign"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/registry"
)

// Every control plane operator has this label.
const subcommandsLabel = "io.openshift.hypershift.control-plane-operator-subcommands"

// An inspection is what the registry said of one image.
type inspection struct {
	image *registry.Image
	err   error
	// signed and signatureErr are set only if there are keys.
	signed       bool
	signatureErr error
}

// inspect asks once about each distinct image.
func (c Checker) inspect(ctx context.Context, tables []table, keys cosign.Keys) map[string]*inspection {
	inspections := map[string]*inspection{}
	var group errgroup.Group
	group.SetLimit(registry.Parallelism)
	for _, t := range tables {
		for _, rows := range byImage(t.effective) {
			ref, err := registry.ParseReference(rows[0].Image)
			if err != nil || inspections[rows[0].Image] != nil {
				continue
			}
			found := new(inspection)
			inspections[rows[0].Image] = found
			group.Go(func() error {
				if found.image, found.err = c.Registry.Inspect(ctx, ref); found.err == nil && len(keys) > 0 {
					found.signed, found.signatureErr = keys.Signed(ctx, c.Registry, ref.Context().Digest(found.image.Digest.String()))
				}
				return nil
			})
		}
	}
	_ = group.Wait()
	return inspections
}

func (c Checker) checkImages(ctx context.Context, tables []table, keys cosign.Keys, base *Overrides) (findings []Finding) {
	inspections, inBase := c.inspect(ctx, tables, keys), map[string]bool{}
	for _, platform := range platformNames {
		for _, image := range base.Platform(platform).images() {
			inBase[image] = true
		}
	}
	for _, t := range tables {
		for _, rows := range byImage(t.effective) {
			found := inspections[rows[0].Image]
			if found == nil {
				continue
			}
			for _, finding := range c.judge(t, rows, found) {
				switch old := inBase[finding.Image]; finding.Rule {
				case ruleImageMissing, ruleMissingArch: // An old hotfix must not stop unrelated work.
					if c.nightly || old {
						finding.Severity = Warning
					}
				case ruleUnverified: // A new image must not slip through.
					if len(keys) > 0 || c.Base != nil && !old {
						finding.Severity = Error
					}
				}
				findings = append(findings, finding)
			}
		}
	}
	return findings
}

func (c Checker) judge(t table, rows []row, found *inspection) (findings []Finding) {
	image := rows[0].Image
	unverified := func(what string, err error) Finding {
		advice, outage := "give credentials for it", errors.Is(err, network.ErrUnavailable)
		if !errors.Is(err, registry.ErrDenied) {
			advice = "check the registry, and try again"
		}
		finding := t.about(rows, ruleUnverified, "%s could not be checked (%v): %s", what, err, advice)
		finding.outage = outage
		return finding
	}
	switch {
	case errors.Is(found.err, registry.ErrNotFound):
		return []Finding{t.about(rows, ruleImageMissing, "%s is not in its registry: correct the reference, or build it again", image)}
	case errors.Is(found.err, registry.ErrNoPlatform):
		found = &inspection{image: &registry.Image{}}
	case found.err != nil:
		return []Finding{unverified(image, found.err)}
	}

	var lacking []string
	for _, architecture := range c.Policy.Architectures {
		if platform := "linux/" + goArchitectures.Replace(strings.TrimPrefix(architecture, "linux/")); !slices.Contains(found.image.Platforms, platform) {
			lacking = append(lacking, platform)
		}
	}
	if lacking != nil {
		findings = append(findings, t.about(rows, ruleMissingArch, "%s lacks %s, so such workers cannot pull it: build it for every architecture, and pin the index",
			image, strings.Join(lacking, " and ")))
	}
	if _, isCPO := found.image.Labels[subcommandsLabel]; !isCPO {
		findings = append(findings, t.about(rows, ruleNotACPOImage, "%s lacks the label %s: check that it is a control plane operator", image, subcommandsLabel))
	} else if minorInName(image) == "" {
		findings = append(findings, t.checkMinor(rows, minorOf(found.image.Labels["version"]), "its label version")...)
	}
	if found.signatureErr != nil {
		findings = append(findings, unverified("the signature of "+image, found.signatureErr))
	} else if len(c.Policy.PublicKeys) > 0 && !found.signed {
		findings = append(findings, t.about(rows, ruleUnsigned, "%s has no signature by any of publicKeys: sign it with cosign", image))
	}
	return findings
}

// Release images are tagged with the kernel's names, and indexes use Go's.
var goArchitectures = strings.NewReplacer("x86_64", "amd64", "aarch64", "arm64")
