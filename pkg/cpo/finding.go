package cpo

import (
	"cmp"
	"fmt"
	"slices"
)

// Severity says how much a finding matters.
type Severity string

// The severities, most serious first.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Info    Severity = "info"
	// Off, in a RuleSetting, drops the finding.
	Off Severity = "off"
)

// The rules' names are stable: admissions and scripts refer to them.
const (
	ruleUnreadable         = "unreadable"
	ruleVanished           = "file-vanished"
	ruleUnknownKey         = "unknown-key"
	ruleOldFormat          = "old-format"
	ruleBadVersion         = "bad-version"
	ruleBadImage           = "bad-image"
	ruleDuplicateVersion   = "duplicate-version"
	ruleNotARelease        = "testing-not-a-release"
	ruleLatestNoOverride   = "testing-latest-no-override"
	ruleImageMissing       = "image-missing"
	ruleMissingArch        = "missing-architecture"
	ruleUntrusted          = "untrusted-repository"
	ruleUnsigned           = "unsigned"
	ruleFixMissing         = "fix-missing"
	ruleOlderImage         = "older-image"
	ruleUnclaimed          = "unclaimed"
	ruleFixesLost          = "fixes-lost"
	ruleTagNotDigest       = "tag-not-digest"
	ruleGapSameImage       = "gap-same-image"
	rulePreviousNoOverride = "testing-previous-no-override"
	ruleWrongMinor         = "wrong-minor"
	ruleNotACPOImage       = "not-a-cpo-image"
	ruleUnverified         = "unverified"
	ruleRemoved            = "override-removed"
	ruleUntested           = "changed-but-untested"
	rulePlatformsDisagree  = "platforms-disagree"
	ruleGapBetweenImages   = "gap-between-images"
	ruleUnsorted           = "unsorted"
	ruleRunTestsBoth       = "runtests-both"
	ruleNoTesting          = "no-testing"
)

var usualSeverity = map[string]Severity{
	ruleUnreadable: Error, ruleUnknownKey: Error, ruleOldFormat: Error, ruleBadVersion: Error, ruleBadImage: Error,
	ruleDuplicateVersion: Error, ruleNotARelease: Error, ruleLatestNoOverride: Error, ruleImageMissing: Error,
	ruleMissingArch: Error, ruleUntrusted: Error, ruleUnsigned: Error, ruleFixMissing: Error, ruleOlderImage: Error,
	ruleVanished: Error,

	ruleTagNotDigest: Warning, ruleGapSameImage: Warning, rulePreviousNoOverride: Warning, ruleWrongMinor: Warning,
	ruleNotACPOImage: Warning, ruleUnverified: Warning, ruleRemoved: Warning, ruleUntested: Warning,
	rulePlatformsDisagree: Warning, ruleUnclaimed: Warning, ruleFixesLost: Warning,

	ruleGapBetweenImages: Info, ruleUnsorted: Info, ruleRunTestsBoth: Info, ruleNoTesting: Info,
}

// Finding is one thing that is wrong with the file, or worth knowing.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Platform string   `json:"platform"`
	Versions []string `json:"versions"`
	// Line is where the first of the versions is.
	Line int `json:"line"`
	// Message says what is wrong and what to do.
	Message string `json:"message"`
	Image   string `json:"image,omitempty"`

	// outage is set if a retry may clear the finding.
	outage bool
	// blocksIfNew is set if the nightly must not go on with an image that has this finding, unless it is an old one.
	blocksIfNew bool
}

// Text returns the finding as one line, "file:line: severity rule: message".
func (f Finding) Text(file string) string {
	return safeLine(fmt.Sprintf("%s:%d: %s %s: %s", file, f.Line, f.Severity, f.Rule, f.Message))
}

func sortFindings(findings []Finding) {
	order := map[Severity]int{Error: 0, Warning: 1, Info: 2}
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(
			cmp.Compare(order[a.Severity], order[b.Severity]),
			cmp.Compare(a.Line, b.Line),
			cmp.Compare(a.Rule, b.Rule),
		)
	})
}
