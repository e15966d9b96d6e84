package cpo

import (
	"path"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/nightshift/nightshift/pkg/registry"
)

// checkNames finds what an image's reference alone gives away.
func (t table) checkNames(policy Policy) (findings []Finding) {
	for _, rows := range byImage(t.effective) {
		image := rows[0].Image
		ref, err := registry.ParseReference(image)
		if err != nil {
			continue
		}
		if _, pinned := ref.(name.Digest); !pinned {
			findings = append(findings, t.about(rows, ruleTagNotDigest, "%s can be moved to another image: pin it by digest", image))
		}
		if !policy.trusts(image) {
			findings = append(findings, t.about(rows, ruleUntrusted, "%s is not under a trusted repository: use one, or add it to trustedRepositories", repositoryOf(image)))
		}
		findings = append(findings, t.checkMinor(rows, minorInName(image), "its name")...)
	}
	return findings
}

var (
	// As in control-plane-operator-4-20 and cert-hotfix-415-multi. Every payload is in ocp-v4.0-art-dev, which does not match.
	minorInRepository = regexp.MustCompile(`[-_](?:([45])[-_.](\d\d?)|([45])(\d\d))(?:[-_]|$)`)
	minorInVersion    = regexp.MustCompile(`^v?([45]\.\d\d?)(?:[-.]|$)`)
)

func minorInName(image string) string {
	repository := repositoryOf(image)
	if m := minorInRepository.FindStringSubmatch(path.Base(repository)); m != nil {
		return m[1] + m[3] + "." + m[2] + m[4]
	}
	return minorOf(strings.TrimPrefix(image, repository+":"))
}

func minorOf(version string) string {
	if m := minorInVersion.FindStringSubmatch(version); m != nil {
		return m[1]
	}
	return ""
}

// checkMinor takes rows that share an image, and the minor that some witness says it is for.
func (t table) checkMinor(rows []row, minor, witness string) []Finding {
	wrong := where(rows, func(r row) bool { return minor != "" && r.minor() != minor })
	if len(wrong) == 0 {
		return nil
	}
	return []Finding{t.about(wrong, ruleWrongMinor, "%s is for %s, by %s: use a build of the entry's own minor", rows[0].Image, minor, witness)}
}
