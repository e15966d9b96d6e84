package cpo

import (
	"path"
	"regexp"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/nightshift/nightshift/pkg/registry"
)

// checkNames finds what an image's reference alone shows.
func (t table) checkNames() (findings []Finding) {
	for _, rows := range byImage(t.effective) {
		image := rows[0].Image
		ref, err := registry.ParseReference(image)
		if err != nil {
			continue
		}
		if _, pinned := ref.(name.Digest); !pinned {
			findings = append(findings, t.about(rows, ruleTagNotDigest,
				"%s can be moved to another image: pin it by digest", image))
		}
		findings = append(findings, t.checkMinor(rows, minorInName(image), "its name")...)
	}
	return findings
}

var (
	// These match control-plane-operator-4-20 and cert-hotfix-415-multi. They do not match ocp-v4.0-art-dev, which
	// holds the payloads of every minor.
	minorInRepository = []*regexp.Regexp{
		regexp.MustCompile(`[-_]([45])[-_.](\d\d?)(?:[-_]|$)`),
		regexp.MustCompile(`[-_]([45])(\d\d)(?:[-_]|$)`),
	}
	minorInVersion = regexp.MustCompile(`^v?([45]\.\d\d?)(?:[-.]|$)`)
)

// minorInName returns the minor, such as "4.20", that an image's repository or else its tag names, or "".
func minorInName(image string) string {
	parts := registry.Split(image)
	for _, pattern := range minorInRepository {
		if match := pattern.FindStringSubmatch(path.Base(parts.Repository)); match != nil {
			return match[1] + "." + match[2]
		}
	}
	return minorOf(parts.Tag)
}

// minorOf returns the minor with which a version starts, or "".
func minorOf(version string) string {
	if match := minorInVersion.FindStringSubmatch(version); match != nil {
		return match[1]
	}
	return ""
}

// checkMinor finds the rows, all of one image, that are not of that image's minor. source says where the minor was
// read. An empty minor is unknown.
func (t table) checkMinor(rows []row, minor, source string) []Finding {
	wrong := where(rows, func(r row) bool { return r.minor() != minor })
	if minor == "" || len(wrong) == 0 {
		return nil
	}
	return []Finding{t.about(wrong, ruleWrongMinor,
		"%s is for %s, by %s: use a build of the entry's own minor", rows[0].Image, minor, source)}
}
