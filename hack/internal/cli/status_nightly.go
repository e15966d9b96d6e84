package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/stream"
)

func (s *status) showNightly(ctx context.Context, out printer, name string) error {
	nightlies, source, tag, err := s.readStreamOf(ctx, &s.clusterFlags, name)
	if err != nil {
		return err
	}
	n, err := nightlies.Lookup(tag)
	if err != nil {
		return err
	}
	reporter := s.reporter
	reporter.Source = source
	reporter.Git = s.git()
	if s.sample {
		reporter.Storage = s.sandbox.Controller.URL
	}
	if reporter.Registry, err = s.registry(); err != nil {
		return err
	}
	report, err := reporter.Report(ctx, nightlies, n)
	if err != nil {
		return err
	}
	return s.print(out, report, func() { s.describe(out, report) })
}

func (s *status) describe(out printer, report *stream.Report) {
	if note := noteOn(report.Nightly); note != "" {
		out.line("%s is %s: %s", report.Tag, stateOf(report.Nightly), note)
	} else {
		out.line("%s is %s", report.Tag, stateOf(report.Nightly))
	}
	out.line("  image   %s", report.Image)
	out.line("  commit  %s", cmp.Or(report.Commit, "unknown"))
	out.line("  age     %s", s.age(report.Time))
	for _, job := range report.Jobs {
		describeJob(out, job)
	}
	if report.Changelog != nil {
		out.line("\nSince %s, the last Accepted:", report.LastAccepted)
		describeChanges(out, report.Changelog)
	}
	out.warn(report.Unseen...)
}

func describeJob(out printer, job stream.Job) {
	role := "informing"
	if job.Blocking {
		role = "blocking"
	}
	state := coloured{neutral, job.State}
	switch job.State {
	case stream.JobSucceeded:
		state.tone = good
	case stream.JobFailed:
		state.tone = bad
	}
	out.line("\n%s (%s): %s", job.Key, role, state)
	for i, link := range job.Attempts {
		out.line("  attempt %d: %s", i+1, link)
	}
	if job.Tested != "" {
		out.line("  tested this nightly: %s (%s)", job.Tested, job.Evidence)
	}
}

func describeChanges(out printer, log *changelog.Changelog) {
	for _, entry := range log.Entries {
		out.line("  %.10s #%d %s", entry.Commit, entry.Number, titleOf(entry))
	}
	if log.Elided > 0 || len(log.Entries) == 0 {
		out.line("  commits that name no pull request: %d", log.Elided)
	}
}

func titleOf(entry changelog.Entry) string {
	if len(entry.Issues) == 0 {
		return entry.Subject
	}
	return strings.Join(entry.Issues, ",") + ": " + entry.Subject
}
