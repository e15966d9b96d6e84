package rehearsecmd

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/hack/internal/cli/display"
	"github.com/nightshift/nightshift/hack/internal/rehearsal"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/task/exit"
)

// perform runs the rehearsal, and shows each task as it ends.
func (r *rehearse) perform(ctx context.Context, env command.Env, run rehearsal.Rehearsal) error {
	if !env.JSON {
		heading := "Rehearsing Release " + run.References.Release
		if r.isSample() {
			heading += " (the built-in sample)"
		}
		env.Out.Line("%s\n", heading)
		var soFar rehearsal.Report
		run.Finished = func(task rehearsal.TaskReport) {
			soFar.Tasks = append(soFar.Tasks, task)
			failure := soFar.Failure()
			r.showTask(env.Out, task, failure != nil && failure.Name == task.Name)
		}
	}
	report, err := run.Run(ctx)
	if err != nil {
		return err
	}
	if env.JSON {
		err = env.Out.JSON(report)
	} else {
		showTags(env.Out, report)
	}
	return cmp.Or(failureOf(report), err)
}

// failureOf returns the error of the task that failed a rehearsal, or nil.
func failureOf(report *rehearsal.Report) error {
	failure := report.Failure()
	if failure == nil {
		return nil
	}
	err := fmt.Errorf("task %s failed: %s", failure.Name, failure.Error)
	if failure.ExitCode == exit.Unavailable {
		return network.Unavailable(err)
	}
	return exit.With(err, exit.Failed)
}

// showTask leaves out the ERROR line of the task that fails the run, since that is printed last, as the command's own.
func (r *rehearse) showTask(out display.Printer, task rehearsal.TaskReport, failsTheRun bool) {
	outcome := display.Neutral.Of(fmt.Sprintf("%-9s", task.Outcome))
	switch task.Outcome {
	case rehearsal.Succeeded:
		outcome.Tone = display.Good
	case rehearsal.Failed:
		outcome.Tone = display.Bad
	case rehearsal.NotRun:
		out.Line("  %s  %s", outcome, task.Name)
		return
	default:
		out.Line("  %s  %s: %s", outcome, task.Name, task.Reason)
		return
	}
	verdict := ""
	if task.Results["verdict"] != "" {
		verdict = "  verdict: " + task.Results["verdict"]
	}
	if task.Ignored {
		verdict += "  (onError: continue)"
	}
	out.Line("  %s  %-27s %.2fs%s", outcome, task.Name, task.Seconds, verdict)
	for line := range strings.Lines(task.Log) {
		explainsFailure := task.Outcome == rehearsal.Failed && (!failsTheRun || !strings.HasPrefix(line, "ERROR: "))
		isNotable := strings.HasPrefix(line, "WARNING: ") || strings.HasPrefix(line, "Skipped")
		if r.verbose || explainsFailure || isNotable {
			out.Line("      %s", strings.TrimSpace(line))
		}
	}
}

func showTags(out display.Printer, report *rehearsal.Report) {
	out.Line("")
	out.Warn(report.Warnings...)
	switch {
	case len(report.Tags) == 0 && len(report.NotRehearsed()) > 0 && report.Succeeded:
		out.Line("Nothing would be published by the tasks that were rehearsed.")
		return
	case len(report.Tags) == 0:
		out.Line("Nothing would be published.")
		return
	}
	out.Line("Would publish:")
	for _, tag := range report.Tags {
		out.Line("  %s:%s", tag.Imagestream, tag.Name)
	}
}
