package main

import (
	"time"

	"github.com/nightshift/nightshift/pkg/cpo"
)

type results struct {
	Verdict    cpo.Verdict `name:"verdict" help:"pass, fail or skipped. With failOn: never it can be fail although the task succeeds."`
	Errors     int         `name:"errors" help:"The number of findings of severity error."`
	Warnings   int         `name:"warnings" help:"The number of warnings."`
	Infos      int         `name:"infos" help:"The number of findings of severity info."`
	TestOutput testOutput  `name:"TEST_OUTPUT" help:"The outcome in the JSON form of Konflux's test tasks."`
}

type testOutput struct {
	Result    string `json:"result"`
	Timestamp string `json:"timestamp"`
	Note      string `json:"note"`
	Namespace string `json:"namespace"`
	Successes int    `json:"successes"`
	Failures  int    `json:"failures"`
	Warnings  int    `json:"warnings"`
}

// set takes nil for a check that could not be made.
func (r *results) set(report *cpo.Report) {
	r.Verdict = cpo.Fail
	r.TestOutput = testOutput{Result: "ERROR", Note: "the check could not be made: see the log", Namespace: "default", Timestamp: time.Now().UTC().Format(time.RFC3339)}
	if report == nil {
		return
	}
	r.Verdict, r.Errors, r.Warnings, r.Infos = report.Verdict(), report.Count(cpo.Error), report.Count(cpo.Warning), report.Count(cpo.Info)
	out := &r.TestOutput
	out.Note, out.Failures, out.Warnings = report.Summary(), r.Errors, r.Warnings
	switch {
	case r.Verdict == cpo.Fail:
		out.Result = "FAILURE"
	case r.Verdict == cpo.Skipped:
		out.Result = "SKIPPED"
	case r.Warnings > 0:
		out.Result, out.Successes = "WARNING", report.Files
	default:
		out.Result, out.Successes = "SUCCESS", report.Files
	}
}
