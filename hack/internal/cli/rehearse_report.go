package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/nightshift/nightshift/hack/internal/rehearsal"
)

// perform runs the rehearsal, and shows each task as it ends.
func (r *rehearse) perform(ctx context.Context, out printer, run rehearsal.Rehearsal) error {
	if !r.json {
		heading := "Rehearsing Release " + run.References.Release
		if r.isSample() {
			heading += " (the built-in sample)"
		}
		out.line("%s\n", heading)
		run.Finished = func(task rehearsal.TaskReport) { r.showTask(out, task) }
	}
	report, err := run.Run(ctx)
	if err != nil {
		return err
	}
	if r.json {
		err = out.json(report)
	} else {
		showTags(out, report)
	}
	if failure := report.Failure(); failure != nil {
		code := exitFailed
		if failure.ExitCode == exitUnavailable {
			code = exitUnavailable
		}
		return codedError{fmt.Errorf("task %s failed: %s", failure.Name, failure.Error), code}
	}
	return err
}

func (r *rehearse) showTask(out printer, task rehearsal.TaskReport) {
	outcome := coloured{neutral, fmt.Sprintf("%-9s", task.Outcome)}
	switch task.Outcome {
	case rehearsal.Succeeded:
		outcome.tone = good
	case rehearsal.Failed:
		outcome.tone = bad
	default:
		out.line("  %s  %s", outcome, task.Name)
		return
	}
	verdict := ""
	if task.Results["verdict"] != "" {
		verdict = "  verdict: " + task.Results["verdict"]
	}
	out.line("  %s  %-27s %.2fs%s", outcome, task.Name, task.Seconds, verdict)
	for line := range strings.Lines(task.Log) {
		// The ERROR line of a failed task is printed last, as the command's own.
		explainsFailure := task.Outcome == rehearsal.Failed && !strings.HasPrefix(line, "ERROR: ")
		isNotable := strings.HasPrefix(line, "WARNING: ") || strings.HasPrefix(line, "Skipped")
		if r.verbose || explainsFailure || isNotable {
			out.line("      %s", strings.TrimSpace(line))
		}
	}
}

func showTags(out printer, report *rehearsal.Report) {
	out.line("")
	out.warn(report.Warnings...)
	if len(report.Tags) == 0 {
		out.line("Nothing would be published.")
		return
	}
	out.line("Would publish:")
	for _, tag := range report.Tags {
		out.line("  %s:%s", tag.Imagestream, tag.Name)
	}
}
