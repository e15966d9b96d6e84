package order

import (
	"regexp"

	"github.com/nightshift/nightshift/pkg/nightly"
)

var describeSuffix = regexp.MustCompile(`-g([0-9a-f]{7,40})$`)

// CommitInName returns the short id that git describe put in a nightly's name, or "".
func CommitInName(tag string) string {
	name, isNightly := nightly.Parse(tag)
	match := describeSuffix.FindStringSubmatch(name.Version)
	if !isNightly || match == nil {
		return ""
	}
	return match[1]
}
