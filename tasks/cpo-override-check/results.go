package main

import (
	"github.com/nightshift/nightshift/pkg/cpo"
	"github.com/nightshift/nightshift/pkg/konflux"
)

type results struct {
	Verdict    cpo.Verdict        `name:"verdict" help:"pass, fail or skipped. With failOn: never it can be fail although the task succeeds."`
	Errors     int                `name:"errors" help:"The number of findings of severity error."`
	Warnings   int                `name:"warnings" help:"The number of warnings."`
	Infos      int                `name:"infos" help:"The number of findings of severity info."`
	TestOutput konflux.TestOutput `name:"TEST_OUTPUT" help:"The outcome in the JSON form of Konflux's test tasks."`
}

// set fills in the results from a report, which is nil if the check could not be made.
func (r *results) set(report *cpo.Report) {
	out := &r.TestOutput
	*out = konflux.NewTestOutput()
	if report == nil {
		r.Verdict = cpo.Fail
		return
	}
	r.Verdict = report.Verdict()
	r.Errors = report.Count(cpo.Error)
	r.Warnings = report.Count(cpo.Warning)
	r.Infos = report.Count(cpo.Info)

	out.Note = report.Summary()
	out.Failures = r.Errors
	out.Warnings = r.Warnings
	if r.Verdict == cpo.Pass {
		out.Successes = report.Files
	}
	switch {
	case r.Verdict == cpo.Fail:
		out.Result = "FAILURE"
	case r.Verdict == cpo.Skipped:
		out.Result = "SKIPPED"
	case r.Warnings > 0:
		out.Result = "WARNING"
	default:
		out.Result = "SUCCESS"
	}
}
