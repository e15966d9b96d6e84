package cpo

import (
	"strings"

	"github.com/nightshift/nightshift/pkg/registry"
)

// checkEntries finds the entries that no cluster can select, or that select nothing.
func (t table) checkEntries() (findings []Finding) {
	seen := map[string]row{}
	for _, r := range t.rows {
		if r.number == nil {
			findings = append(findings, t.about([]row{r}, ruleBadVersion,
				"no release has this version, so the entry never applies: write an exact one, such as 4.17.9, for each patch"))
		}
		if earlier, repeated := seen[r.Version]; repeated && r.Version != "" {
			findings = append(findings, t.duplicate(r, earlier))
		}
		seen[r.Version] = r
	}
	for _, rows := range byImage(t.rows) {
		image := rows[0].Image
		if strings.TrimSpace(image) == "" {
			findings = append(findings, t.about(rows, ruleBadImage,
				"there is no cpoImage, which the operator takes for no override: give one, or remove the entry"))
		} else if _, err := registry.ParseReference(image); err != nil {
			findings = append(findings, t.about(rows, ruleBadImage, "%v", err))
		}
	}
	return findings
}

func (t table) duplicate(later, earlier row) Finding {
	if later.Image != earlier.Image {
		return t.about([]row{later}, ruleDuplicateVersion,
			"this entry replaces another image, given on line %d: remove one of the two", earlier.line)
	}
	finding := t.about([]row{later}, ruleDuplicateVersion,
		"this entry repeats line %d: remove one of the two", earlier.line)
	finding.Severity = Warning
	return finding
}
