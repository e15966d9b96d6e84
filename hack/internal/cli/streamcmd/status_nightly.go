package streamcmd

import (
	"cmp"
	"context"
	"strings"

	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/hack/internal/cli/display"
	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/stream"
)

func (s *statusFlags) showNightly(ctx context.Context, env command.Env, name string) error {
	nightlies, source, err := s.stream.Read(ctx, env, name)
	if err != nil {
		return err
	}
	tag, err := nightlies.Resolve(name)
	if err != nil {
		return err
	}
	n, err := nightlies.Lookup(tag)
	if err != nil {
		return err
	}
	reporter := s.reporter
	reporter.Source = source
	reporter.Git = env.Git()
	if env.Sample {
		reporter.Storage = env.Sandbox.Controller.URL
	}
	if reporter.Registry, err = env.Registry(); err != nil {
		return err
	}
	report, err := reporter.Report(ctx, nightlies, n)
	if err != nil {
		return err
	}
	return env.Print(report, func() { s.describe(env, report) })
}

func (s *statusFlags) describe(env command.Env, report *stream.Report) {
	if note := noteOn(report.Nightly); note != "" {
		env.Out.Line("%s is %s: %s", report.Tag, stateOf(report.Nightly), note)
	} else {
		env.Out.Line("%s is %s", report.Tag, stateOf(report.Nightly))
	}
	env.Out.Line("  image   %s", report.Image)
	env.Out.Line("  commit  %s", cmp.Or(report.Commit, "unknown"))
	env.Out.Line("  age     %s", age(env, report.Time))
	if report.TaggedBy != "" {
		env.Out.Line("  tagged  by nightshift %s", report.TaggedBy)
	}
	for _, job := range report.Jobs {
		describeJob(env.Out, job)
	}
	if report.Changelog != nil {
		env.Out.Line("\nSince %s, the last Accepted:", report.LastAccepted)
		describeChanges(env.Out, report.Changelog)
	}
	env.Out.Warn(report.Unseen...)
}

func describeJob(out display.Printer, job stream.Job) {
	role := "informing"
	if job.Blocking {
		role = "blocking"
	}
	state := display.Neutral.Of(job.State)
	switch job.State {
	case stream.JobSucceeded:
		state.Tone = display.Good
	case stream.JobFailed:
		state.Tone = display.Bad
	}
	out.Line("\n%s (%s): %s", job.Key, role, state)
	for i, link := range job.Attempts {
		out.Line("  attempt %d: %s", i+1, link)
	}
	if job.Tested != "" {
		out.Line("  tested this nightly: %s (%s)", job.Tested, job.Evidence)
	}
}

func describeChanges(out display.Printer, log *changelog.Changelog) {
	for _, entry := range log.Entries {
		out.Line("  %.10s #%d %s", entry.Commit, entry.Number, titleOf(entry))
	}
	if log.Elided > 0 || len(log.Entries) == 0 {
		out.Line("  commits that name no pull request: %d", log.Elided)
	}
}

func titleOf(entry changelog.Entry) string {
	if len(entry.Issues) == 0 {
		return entry.Subject
	}
	return strings.Join(entry.Issues, ",") + ": " + entry.Subject
}
