package cpo_test

import (
	"strings"
	"testing"

	yamlv2 "gopkg.in/yaml.v2"

	"github.com/nightshift/nightshift/pkg/cpo"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// operatorsTable decodes into types of its own, as the operator does, and gives aws's images.
func operatorsTable(file string) (map[string]string, error) {
	var decoded struct {
		Platforms struct {
			AWS *struct {
				Overrides []struct {
					Version  string `yaml:"version"`
					CPOImage string `yaml:"cpoImage"`
				} `yaml:"overrides,omitempty"`
				Testing *struct {
					RunTests bool `yaml:"runTests"`
				} `yaml:"testing,omitempty"`
			} `yaml:"aws,omitempty"`
		} `yaml:"platforms,omitempty"`
	}
	table := map[string]string{}
	err := yamlv2.Unmarshal([]byte(file), &decoded)
	if decoded.Platforms.AWS != nil {
		for _, entry := range decoded.Platforms.AWS.Overrides {
			table[entry.Version] = entry.CPOImage
		}
	}
	return table, err
}

func TestReadsAsTheOperatorDoes(t *testing.T) {
	t.Parallel()
	const a, b = "{version: 4.20.1, cpoImage: a.io/cpo:a}", "{version: 4.20.1, cpoImage: a.io/cpo:b}"
	// A folded scalar keeps its final line break.
	const folded = "platforms:\n  aws:\n    overrides:\n    - cpoImage: a.io/cpo:a\n      version: >\n        4.20.1\n"
	list := func(entries string) string { return "platforms: {aws: {overrides: [" + entries + "]}}" }
	for _, c := range []struct{ file, tag, rule string }{
		{"", "", ""},
		{"platforms: {aws: null}", "", ""},
		{"overrides: [" + a + "]", "", "old-format"},
		{"platforms: {AWS: {overrides: [" + a + "]}}", "", "unknown-key"},
		{list("{version: 4.20.1, cpoimage: a.io/cpo:a}"), "", "unknown-key"},
		{list(a + "," + b), "b", "duplicate-version"},
		{list(a + ", {version: 4.20.1}"), "", "duplicate-version"},
		{list("{version: 4.20.1, cpoImage: a.io/cpo:a, cpoImage: a.io/cpo:b}"), "b", "unknown-key"},
		{"platforms: {aws: {overrides: [" + a + "], overrides: []}}", "", "unknown-key"},
		{"platforms: {aws: {overrides: [" + a + "]}, aws: {testing: {}}}", "a", "unknown-key"},
		{list(`{version: "4.20.1 ", cpoImage: a.io/cpo:a}`), "", "bad-version"},
		{folded, "", "bad-version"},
		{list("{version: 4.20.1}, {cpoImage: a.io/cpo:a}"), "", "bad-image"},
		{list("null, " + a), "a", "bad-version"},
		{list(a) + "\n---\n" + list(b), "a", "unknown-key"},
		{list(a) + "\n---\n[", "a", "unknown-key"},
		{list("&first {version: 4.20.0, cpoImage: a.io/cpo:a}, {<<: *first, version: 4.20.1}"), "a", ""},
		{`platforms: {aws: {testing: {runTests: "true"}}}`, "", "unreadable"},
		{`platforms: {aws: {testing: {runTests: 1}}}`, "", "unreadable"},
		{"platforms: {aws: {overrides: " + a + "}}", "", "unreadable"},
	} {
		theirs, theirErr := operatorsTable(c.file)
		ours, err := cpo.Load([]byte(c.file))
		tasktest.Equal(t, theirErr != nil, c.rule == "unreadable")
		tasktest.Equal(t, err != nil, c.rule == "unreadable")
		if err == nil {
			tasktest.Equal(t, ours.Resolve("1", "aws", "4.20.1"), theirs["4.20.1"])
			tasktest.Equal(t, strings.TrimPrefix(theirs["4.20.1"], "a.io/cpo:"), c.tag)
		}
		report := check(t, cpo.Checker{}, c.file)
		passed, shouldPass := report.Verdict() == cpo.Pass, c.rule == ""
		if passed != shouldPass || !strings.Contains(brief(report), c.rule) {
			t.Errorf("got %q, want %q for:\n%s", brief(report), c.rule, c.file)
		}
	}
}

func TestResolve(t *testing.T) {
	t.Parallel()
	entries := []string{"4.20.1=fix", "4.20.2=fix", "4.21.0=fix", "4.21.0="}
	file := "platforms:\n" + platform("aws", "latest: new, runTests: true", entries...)
	overrides := tasktest.Must(cpo.Load([]byte(file)))
	tasktest.Equal(t, overrides.Resolve("1", "Aws", "4.20.1"), "fix")
	tasktest.Equal(t, overrides.Resolve("true", "aws", "4.20.1"), "")
	for _, c := range []struct{ platform, version, reason string }{
		{"aws", "4.20.3", `aws has no entry for "4.20.3"; it has 4.20.1-2`},
		{"aws", "v4.20.1", "the match is exact"},
		{"aws", "4.21.0", "has no cpoImage"},
		{"aws", "4.22.0", `aws has no entry for "4.22.0"`},
		{"azure", "4.20.1", "aws has one for that version"},
		{"GCP", "4.20.1", "only for aws and azure"},
	} {
		tasktest.Equal(t, overrides.Resolve("1", c.platform, c.version), "")
		tasktest.Contains(t, overrides.WhyNone(c.platform, c.version), c.reason)
	}
	tasktest.Lacks(t, overrides.WhyNone("aws", "4.20.3"), "azure")
}
