package cpo_test

import (
	"encoding/json"
	"testing"

	"github.com/nightshift/nightshift/pkg/cpo"
	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// rules reads settings of the form RULE=SEVERITY[=IMAGE].
func rules(texts ...string) []cpo.RuleSetting {
	settings := make([]cpo.RuleSetting, len(texts))
	for i, text := range texts {
		if err := settings[i].UnmarshalText([]byte(text)); err != nil {
			panic(err)
		}
	}
	return settings
}

func TestWhichSettingWins(t *testing.T) {
	t.Parallel()
	const rule = "tag-not-digest="
	for _, c := range []struct {
		settings []cpo.RuleSetting
		want     cpo.Severity
	}{
		{rules("unsorted=error"), cpo.Warning},
		{rules(rule+"off", rule+"error"), cpo.Error},
		{rules(rule+"info=example.com/cpo", rule+"error"), cpo.Info},
		{rules(rule+"info=example.com/cpo:fix", rule+"error"), cpo.Info},
		{rules(rule + "info=example.com/other"), cpo.Warning},
	} {
		report := check(t, cpo.Checker{Policy: cpo.Policy{Rules: c.settings}}, aws("4.20.1=example.com/cpo:fix"))
		tasktest.Equal(t, report.Findings[0].Severity, c.want)
	}
}

func TestABadSettingIsRefused(t *testing.T) {
	t.Parallel()
	for text, complaint := range map[string]string{
		`{"rule": "unsignd", "severity": "off"}`:              `the nearest is "unsigned"`,
		`{"rule": "unsigned", "severity": "fatal"}`:           "must be error, warning, info or off",
		`{"rule": "unsigned", "severity": "off", "Image": 1}`: `unknown key "Image"`,
		`{"rule": "unsigned", "severity": "off", "image": 1}`: "image: the value must be text",
		`"unsigned=off"`: "must be an object",
	} {
		tasktest.ErrorContains(t, json.Unmarshal([]byte(text), new(cpo.RuleSetting)), complaint)
	}
	tasktest.ErrorContains(t, new(cpo.RuleSetting).UnmarshalText([]byte("unsigned")), `the severity of unsigned is ""`)
}

func TestABadPolicyIsRefusedBeforeAnyWork(t *testing.T) {
	t.Parallel()
	for complaint, policy := range map[string]cpo.Policy{
		`failOn is "warn"`:   {FailOn: "warn"},
		`is "Error"`:         {Rules: []cpo.RuleSetting{{Rule: "unsigned", Severity: "Error"}}},
		"reading publicKeys": {PublicKeys: []string{"cosign.pub"}},
	} {
		checker := cpo.Checker{Policy: policy}
		_, err := checker.Check(t.Context(), nil)
		tasktest.ErrorContains(t, err, complaint)
		_, err = cpo.SnapshotCheck{Checker: checker}.Run(t.Context(), nil)
		expect.Reason(t, err, reason.BadSettings, complaint)
	}
}

func TestTrustIsByWholeSegments(t *testing.T) {
	t.Parallel()
	const untrusted = "5 error untrusted-repository 4.20.1"
	for prefix, want := range map[string]string{
		"example.com/team":     "",
		"example.com/team/":    "",
		"example.com/team/cpo": "",
		"example.com/tea":      untrusted,
		"example.co":           untrusted,
	} {
		checker := cpo.Checker{Policy: cpo.Policy{TrustedRepositories: []string{prefix}}}
		tasktest.Equal(t, brief(check(t, checker, aws("4.20.1=$A"))), want)
	}
}

func TestTrustHoldsWhereAnotherRuleIsOff(t *testing.T) {
	t.Parallel()
	checker := cpo.Checker{Policy: cpo.Policy{
		TrustedRepositories: []string{"example.com/trusted"},
		Rules:               rules("old-format=off", "bad-image=off", "bad-version=off"),
	}}
	for _, file := range []string{"overrides: [{version: 4.18.1, cpoImage: $A}]", aws("4.20.1=cpo"), aws("4.20=$A")} {
		tasktest.Contains(t, brief(check(t, checker, file)), "error untrusted-repository")
	}
}

func TestFailOn(t *testing.T) {
	t.Parallel()
	const warning, broken = "overrides: []", "a: 1"
	for _, c := range []struct {
		failOn, file, summary string
		fails                 bool
	}{
		{"", warning, "pass: the operator gets no overrides; 0 errors, 1 warning, 0 notes", false},
		{"warning", warning, "fail: ", true},
		{"warning", aws("4.20.1=$A", "4.20.3=$B"), "pass: 2 overrides; 0 errors, 0 warnings, 1 note", false},
		{"error", broken, "fail: ", true},
		{"never", broken, "fail: ", false},
	} {
		report := check(t, cpo.Checker{Policy: cpo.Policy{FailOn: c.failOn}}, c.file)
		tasktest.Contains(t, report.Summary(), c.summary)
		tasktest.Equal(t, report.Err("file") != nil, c.fails)
	}
}
