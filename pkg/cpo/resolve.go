package cpo

import (
	"fmt"
	"slices"
	"strings"
)

// EnableVariable turns overrides on if it is exactly "1" in the operator's environment.
const EnableVariable = "ENABLE_CPO_OVERRIDES"

// Resolve returns the image that the operator would choose, or "" for the release's own. enable is the value of
// EnableVariable. The platform may be in any case, and the version must match exactly.
func (o *Overrides) Resolve(enable, platform, version string) string {
	if enable != "1" {
		return ""
	}
	return o.Platform(platform).images()[version]
}

// WhyNone explains why a version has no override on a platform, in an operator of 4.20 or later.
func (o *Overrides) WhyNone(platform, version string) string {
	platform = strings.ToLower(platform)
	var reason string
	if slices.Contains(platformNames, platform) {
		reason = newTable(platform, o.Platform(platform), &layout{}).whyNone(version)
	} else {
		reason = fmt.Sprintf("an operator of 4.20 or later has overrides only for aws and azure, not for %q", platform)
	}
	for _, other := range platformNames {
		if other != platform && o.Resolve("1", other, version) != "" {
			reason += "; " + other + " has one for that version"
		}
	}
	return safeLine(reason)
}

func (t table) whyNone(version string) string {
	noEntry := fmt.Sprintf("%s has no entry for %q", t.platform, version)
	if len(t.rows) == 0 {
		return noEntry + "; an operator of 4.20 or later reads no entry for it at all (those of release-4.18 and " +
			"release-4.19 read the old format instead): run cpo-override-check on the file"
	}
	bare := bareVersion(version)
	similar := where(t.rows, func(r row) bool { return bareVersion(r.Version) == bare })
	sameMinor := where(t.effective, func(r row) bool { return r.minor() == minorOf(bare) })
	switch {
	case slices.ContainsFunc(similar, func(r row) bool { return r.Version == version }):
		return fmt.Sprintf("the last entry of %s for %s has no cpoImage, which means no override", t.platform, version)
	case len(similar) > 0:
		return fmt.Sprintf("%s; it has %q, and the match is exact", noEntry, similar[0].Version)
	case len(sameMinor) > 0:
		return noEntry + "; it has " + ranges(sameMinor)
	}
	return noEntry
}

// bareVersion removes what people often add to a version: white space, a "v" and an architecture.
func bareVersion(version string) string {
	version = strings.TrimPrefix(strings.TrimSpace(version), "v")
	return architectureSuffix.ReplaceAllString(version, "")
}
