package cpo

import (
	"fmt"

	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/network"
)

// Verdict is the outcome of a check in one word.
type Verdict string

// A check that saw no file is skipped, never passed.
const (
	Pass    Verdict = "pass"
	Fail    Verdict = "fail"
	Skipped Verdict = "skipped"
)

// Report is what a check found.
type Report struct {
	// Files and Entries count what was checked.
	Files, Entries int
	// Findings are sorted by severity, then by line.
	Findings []Finding
	// Changes are against the base, by platform.
	Changes []Change
	// Notes say what was not checked.
	Notes []string

	failOn string
	// required makes it a failure to have seen no file.
	required bool
	// oldFormatEntries are not among Entries.
	oldFormatEntries int
}

// add gives each finding its severity under the policy, and keeps it unless that is Off.
func (r *Report) add(policy Policy, findings ...Finding) {
	for _, finding := range findings {
		finding.Severity = policy.severity(finding)
		if finding.Severity == Off {
			continue
		}
		finding.Line = max(finding.Line, 1)
		if finding.Versions == nil {
			finding.Versions = []string{} // [] in JSON, not null
		}
		r.Findings = append(r.Findings, finding)
	}
}

// include adds the counts and findings of another file's report.
func (r *Report) include(other *Report) {
	r.Files += other.Files
	r.Entries += other.Entries
	r.oldFormatEntries += other.oldFormatEntries
	r.Findings = append(r.Findings, other.Findings...)
}

// Count returns the number of findings of one severity.
func (r *Report) Count(severity Severity) (n int) {
	for _, finding := range r.Findings {
		if finding.Severity == severity {
			n++
		}
	}
	return n
}

func (r *Report) blocking() (findings []Finding) {
	for _, f := range r.Findings {
		if f.Severity == Error || (f.Severity == Warning && r.failOn == failOnWarning) {
			findings = append(findings, f)
		}
	}
	return findings
}

// Verdict is Fail for a file with errors even if the policy never fails the task.
func (r *Report) Verdict() Verdict {
	switch {
	case len(r.blocking()) > 0, r.Files == 0 && r.required:
		return Fail
	case r.Files == 0:
		return Skipped
	}
	return Pass
}

// Summary returns the report in one line.
func (r *Report) Summary() string {
	if r.Files == 0 {
		return string(r.Verdict()) + ": no overrides file was checked"
	}
	size := words.Count(r.Entries, "override")
	if r.oldFormatEntries > 0 {
		size += fmt.Sprintf(" for operators of 4.20 and later, and %d in the old format", r.oldFormatEntries)
	} else if r.Entries == 0 {
		size = "the operator gets no overrides"
	}
	return fmt.Sprintf("%s: %s; %s, %s, %s", r.Verdict(), size,
		words.Count(r.Count(Error), "error"), words.Count(r.Count(Warning), "warning"), words.Count(r.Count(Info), "note"))
}

// Err returns nil unless the policy fails the task. The error names one finding, in file. If only an outage stands in
// the way, it matches network.ErrUnavailable.
func (r *Report) Err(file string) error {
	blocking := r.blocking()
	if len(blocking) == 0 || r.failOn == failNever {
		return nil
	}
	describe := func(f Finding) error {
		count := words.Count(len(blocking), "blocking finding")
		return fmt.Errorf("the CPO overrides have %s, the first: %s", count, f.Text(file))
	}
	for _, finding := range blocking {
		if !finding.outage {
			return describe(finding)
		}
	}
	return network.Unavailable(describe(blocking[0]))
}
