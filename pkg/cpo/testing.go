package cpo

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// releaseVersion reads a release's version from its tag as the e2e suite does, or returns "".
func releaseVersion(image string) string {
	parts := strings.Split(image, ":")
	if len(parts) != 2 {
		return ""
	}
	version := architectureSuffix.ReplaceAllString(parts[1], "")
	if parseVersion(version) == nil {
		return ""
	}
	return version
}

// overrideFor returns the image that the e2e suite would expect with a release, or "".
func (t table) overrideFor(release string) string {
	version := releaseVersion(release)
	if version == "" {
		return ""
	}
	return t.images[version]
}

// tests reports whether the e2e suite would run image.
func (t table) tests(image string) bool {
	selected := t.overrideFor(t.testing.Latest) == image || t.overrideFor(t.testing.Previous) == image
	return t.testing.RunTests && selected
}

// checkTesting finds test releases with which the e2e suite passes without having seen an override.
func (t table) checkTesting() []Finding {
	if t.testing == (Testing{}) && len(t.rows) > 0 {
		return t.aboutTesting(ruleNoTesting, "testing", "",
			"no e2e job tries these overrides: add testing, with latest, previous and runTests")
	}
	return append(t.checkLatest(), t.checkPrevious()...)
}

func (t table) checkLatest() []Finding {
	const key = "testing.latest"
	release := t.testing.Latest
	if findings := t.checkIsRelease(key, release); len(findings) > 0 {
		return findings
	}
	if !t.testing.RunTests || t.overrideFor(release) != "" {
		return nil
	}
	version := releaseVersion(release)
	return t.aboutTesting(ruleLatestNoOverride, key, version,
		"%s (%s) has no override, so the e2e suite would pass without checking one: name a release that has",
		key, cmp.Or(version, "not set"))
}

func (t table) checkPrevious() []Finding {
	const key = "testing.previous"
	release := t.testing.Previous
	if findings := t.checkIsRelease(key, release); len(findings) > 0 {
		return findings
	}
	if release == "" || t.overrideFor(release) != "" {
		return nil
	}
	version := releaseVersion(release)
	return t.aboutTesting(rulePreviousNoOverride, key, version,
		"%s (%s) has no override: name a release that has, unless the upgrade into the fix is what is tested",
		key, version)
}

// checkIsRelease finds a value of key that is set, and is not a release's image.
func (t table) checkIsRelease(key, image string) []Finding {
	isOverride := slices.ContainsFunc(t.rows, func(r row) bool { return r.Image == image })
	isRelease := releaseVersion(image) != "" && !isOverride
	if image == "" || isRelease {
		return nil
	}
	return t.aboutTesting(ruleNotARelease, key, "",
		"%s is %q, which the e2e suite cannot take for a release: write a release image with a version for its tag, "+
			"such as ocp-release:4.20.1-x86_64, and no port or digest", key, image)
}

// aboutTesting makes one finding at a key of the section. version may be empty.
func (t table) aboutTesting(rule, key, version, format string, args ...any) []Finding {
	message := t.platform + ": " + fmt.Sprintf(format, args...)
	finding := Finding{Rule: rule, Platform: t.platform, Line: t.line(key), Message: message}
	if version != "" {
		finding.Versions = []string{version}
	}
	return []Finding{finding}
}

func checkRunTests(tables []table) []Finding {
	for _, t := range tables {
		if !t.testing.RunTests {
			return nil
		}
	}
	return []Finding{{
		Rule:    ruleRunTestsBoth,
		Line:    tables[len(tables)-1].line("testing.runTests"),
		Message: "runTests is true for both platforms: to save CI, turn it off for one that a change does not touch",
	}}
}
