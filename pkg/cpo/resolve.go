package cpo

import (
	"cmp"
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

// TestReleases returns the releases that the e2e suite uses under TEST_CPO_OVERRIDE=1, and whether it then runs at
// all. An empty release stands for the suite's default.
func (o *Overrides) TestReleases(platform string) (latest, previous string, runs bool) {
	testing := cmp.Or(o.Platform(platform).Testing, &Testing{})
	return testing.Latest, cmp.Or(testing.Previous, testing.Latest), testing.RunTests
}

// WhyNone explains why a version has no override on a platform.
func (o *Overrides) WhyNone(platform, version string) string {
	platform = strings.ToLower(platform)
	reasons := []string{fmt.Sprintf("%s has no entry for %q", platform, version)}
	if !slices.Contains(platformNames, platform) {
		reasons[0] = fmt.Sprintf("the operator has overrides only for aws and azure, not for %q", platform)
	}
	bare := func(version string) string {
		return architectureSuffix.ReplaceAllString(strings.TrimPrefix(strings.TrimSpace(version), "v"), "")
	}
	for _, t := range newTables(o, &layout{}) {
		if t.platform != platform {
			if t.images[version] != "" {
				reasons = append(reasons, t.platform+" has one for that version")
			}
			continue
		}
		near := where(t.effective, func(r row) bool { return r.minor() == minorOf(bare(version)) })
		switch i := slices.IndexFunc(t.rows, func(r row) bool { return bare(r.Version) == bare(version) }); {
		case i >= 0 && t.rows[i].Version == version:
			reasons[0] = fmt.Sprintf("the last entry of %s for %s has no cpoImage, which means no override", platform, version)
		case i >= 0:
			reasons = append(reasons, fmt.Sprintf("it has %q, and the match is exact", t.rows[i].Version))
		case len(near) > 0:
			reasons = append(reasons, "it has "+ranges(near))
		case len(t.rows) == 0:
			reasons = append(reasons, "the operator reads no entry for it at all: run cpo-override-check on the file")
		}
	}
	return strings.Join(reasons, "; ")
}
