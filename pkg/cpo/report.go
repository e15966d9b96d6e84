package cpo

import (
	"fmt"
	"slices"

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

func (r *Report) blocking() []Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool {
		return f.Severity != Error && (f.Severity != Warning || r.failOn != "warning")
	})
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

// Summary is the report in one line.
func (r *Report) Summary() string {
	if r.Files == 0 {
		return string(r.Verdict()) + ": no overrides file was checked"
	}
	size := words.Count(r.Entries, "override")
	if r.Entries == 0 {
		size = "the operator gets no overrides"
	}
	return fmt.Sprintf("%s: %s; %s, %s, %s", r.Verdict(), size,
		words.Count(r.Count(Error), "error"), words.Count(r.Count(Warning), "warning"), words.Count(r.Count(Info), "note"))
}

// Err is nil unless the policy fails the task. If only an outage stands in the way it matches network.ErrUnavailable.
func (r *Report) Err(file string) error {
	blocking := r.blocking()
	if len(blocking) == 0 || r.failOn == "never" {
		return nil
	}
	first := slices.IndexFunc(blocking, func(f Finding) bool { return !f.outage })
	err := fmt.Errorf("the CPO overrides have %s, the first: %s", words.Count(len(blocking), "blocking finding"), blocking[max(first, 0)].Text(file))
	if first < 0 {
		return network.Unavailable(err)
	}
	return err
}
