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
	if len(parts) != 2 || parseVersion(architectureSuffix.ReplaceAllString(parts[1], "")) == nil {
		return ""
	}
	return architectureSuffix.ReplaceAllString(parts[1], "")
}

// checkTesting finds test releases with which the e2e suite passes without having seen an override.
func (t table) checkTesting() (findings []Finding) {
	note := func(rule, key, version, format string, args ...any) {
		findings = append(findings, Finding{
			Rule: rule, Platform: t.platform, Line: t.line(key), Versions: strings.Fields(version),
			Message: t.platform + ": " + fmt.Sprintf(format, args...),
		})
	}
	if t.testing == (Testing{}) {
		if len(t.rows) > 0 {
			note(ruleNoTesting, "testing", "", "no e2e job tries these overrides: add testing, with latest, previous and runTests")
		}
		return findings
	}
	for _, release := range [][2]string{{"testing.latest", t.testing.Latest}, {"testing.previous", t.testing.Previous}} {
		key, image, version := release[0], release[1], releaseVersion(release[1])
		switch isLatest := key == "testing.latest"; {
		case image != "" && (version == "" || slices.ContainsFunc(t.rows, func(r row) bool { return r.Image == image })):
			note(ruleNotARelease, key, "", "%s is %q, which the e2e suite cannot take for a release: write a release image with a version for its tag, "+
				"such as ocp-release:4.20.1-x86_64, and no port or digest", key, image)
		case t.images[version] != "" && version != "":
		case isLatest && t.testing.RunTests:
			note(ruleLatestNoOverride, key, version, "%s (%s) has no override, so the e2e suite would pass without checking one: name a release that has",
				key, cmp.Or(version, "not set"))
		case !isLatest && image != "":
			note(rulePreviousNoOverride, key, version, "%s (%s) has no override: name a release that has, unless the upgrade into the fix is what is tested", key, version)
		}
	}
	return findings
}

func checkRunTests(tables []table) []Finding {
	if slices.ContainsFunc(tables, func(t table) bool { return !t.testing.RunTests }) {
		return nil
	}
	return []Finding{{
		Rule: ruleRunTestsBoth, Line: tables[len(tables)-1].line("testing.runTests"),
		Message: "runTests is true for both platforms: to save CI, turn it off for one that a change does not touch",
	}}
}

// tests reports whether the e2e suite would run image.
func (t table) tests(image string) bool {
	return t.testing.RunTests && (t.images[releaseVersion(t.testing.Latest)] == image || t.images[releaseVersion(t.testing.Previous)] == image)
}
