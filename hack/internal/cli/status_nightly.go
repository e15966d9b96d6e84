package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/stream"
)

type nightlyReport struct {
	*stream.Nightly
	// LastAccepted and Changelog are given for a rejected nightly.
	LastAccepted string               `json:"lastAccepted,omitempty"`
	Changelog    *changelog.Changelog `json:"changelog,omitempty"`
	Unseen       []string             `json:"unseen,omitempty"`
}

func (s *status) showNightly(ctx context.Context, out printer, source stream.Source, found *stream.Stream, tag string) error {
	n, err := findNightly(found, tag)
	if err != nil {
		return err
	}
	report := nightlyReport{Nightly: n}
	if err := source.Jobs(ctx, found, n); err != nil {
		report.Unseen = append(slices.Clone(found.Unseen), err.Error())
	}
	if n.State == stream.Rejected {
		if s.sample {
			s.storage = s.sandbox.Controller.URL
		}
		n.CheckTested(ctx, s.policy(), s.storage)
		if base := found.AcceptedBefore(n); base == nil {
			report.Unseen = append(report.Unseen, "no older nightly is Accepted, so there is nothing to compare it with")
		} else if report.Changelog, err = s.between(ctx, base, n); err != nil {
			report.Unseen = append(report.Unseen, fmt.Sprintf("the commits since %s are unknown: %v", base.Tag, err))
		} else {
			report.LastAccepted = base.Tag
		}
	}
	return s.print(out, report, func() { s.describe(out, report) })
}

func (s *status) between(ctx context.Context, base, n *stream.Nightly) (*changelog.Changelog, error) {
	images, err := s.registry()
	if err != nil {
		return nil, err
	}
	from, err := base.Point(ctx, images)
	if err != nil {
		return nil, err
	}
	to, err := n.Point(ctx, images)
	if err != nil {
		return nil, err
	}
	return changelog.Between(ctx, s.git(), to.Repository, from.Commit, to.Commit)
}

func (s *status) describe(out printer, report nightlyReport) {
	out.line("%s is %s%s", report.Tag, stateOf(report.Nightly), strings.TrimSuffix(": "+noteOn(report.Nightly), ": "))
	out.line("  image   %s\n  commit  %s\n  age     %s", report.Image, cmp.Or(report.Commit, "unknown"), s.age(report.Time))
	for _, job := range report.Jobs {
		role, tones := "informing", map[string]tone{stream.JobSucceeded: good, stream.JobFailed: bad}
		if job.Blocking {
			role = "blocking"
		}
		out.line("\n%s (%s): %s", job.Key, role, coloured{cmp.Or(tones[job.State], neutral), job.State})
		for i, link := range job.Attempts {
			out.line("  attempt %d: %s", i+1, link)
		}
		if job.Tested != "" {
			out.line("  tested this nightly: %s (%s)", job.Tested, job.Evidence)
		}
	}
	if log := report.Changelog; log != nil {
		out.line("\nSince %s, the last Accepted:", report.LastAccepted)
		for _, entry := range log.Entries {
			out.line("  %.10s #%d %s", entry.Commit, entry.Number, strings.TrimPrefix(strings.Join(entry.Issues, ",")+": "+entry.Subject, ": "))
		}
		if log.Elided > 0 || len(log.Entries) == 0 {
			out.line("  commits that name no pull request: %d", log.Elided)
		}
	}
	out.warn(report.Unseen...)
}
