package cpo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/jobspec"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

const taskName = "cpo-override-check"

// SnapshotCheck checks the overrides that were compiled into the components of a Snapshot. No field is required.
type SnapshotCheck struct {
	Checker Checker
	Git     gitsource.Client
	// Log is given every finding.
	Log logrus.FieldLogger
	// Disabled skips the check, and asks neither git nor a registry. It is an error with a policy that is Required.
	Disabled bool
}

// Run reads the file at each component's commit, once for each commit. A bad image blocks if it is new
// since the last git tag, and so does a file that was there at that tag and is gone. The error is nil if the nightly
// may go on. The report is nil if the check could not be made, as with a policy that is not valid.
func (s SnapshotCheck) Run(ctx context.Context, components []snapshot.Component) (*Report, error) {
	s.Log = jobspec.Logger(s.Log)
	if _, err := s.Checker.prepare(); err != nil {
		return nil, reason.BadSettings.About(taskName, err)
	}
	policy := s.Checker.Policy
	if s.Disabled {
		return s.skip()
	}
	total := &Report{failOn: policy.FailOn, required: policy.Required}
	seen := map[snapshot.Git]bool{}
	var blocked []error
	var unknownCommits []string
	for _, component := range components {
		commit, err := component.Commit()
		if err != nil {
			unknownCommits = append(unknownCommits, err.Error())
			s.Log.Warnf("Skipped: %v", err)
			report := s.unread(err)
			total.include(report)
			if err := report.Err(policy.Path); err != nil {
				blocked = append(blocked, reason.BadOverrides.About(component.Name, err))
			}
			continue
		}
		source := snapshot.Git{URL: gitsource.Canonical(commit.URL), Revision: commit.Revision}
		if seen[source] {
			continue
		}
		seen[source] = true
		report, err := s.check(ctx, component.Name, commit)
		if err != nil {
			return nil, err
		}
		total.include(report)
		if err := report.Err(policy.Path); err != nil {
			blocked = append(blocked,
				reason.BadOverrides.Errorf(component.Name,
					"component %s, %s at %s: %w", component.Name, source.URL, source.Revision, err))
		}
	}
	s.Log.Info(total.Summary())
	if total.Files == 0 && policy.Required && policy.FailOn != failNever {
		advice := "if it has moved, correct the setting path"
		if len(unknownCommits) > 0 {
			advice = words.List(unknownCommits)
		}
		return total, reason.NoOverrides.Errorf("",
			"no component has the overrides file %s, and the admission requires one: %s",
			policy.Path, advice)
	}
	// An outage is named only if nothing else blocks, since a retry would not help.
	if i := slices.IndexFunc(blocked, func(err error) bool { return !errors.Is(err, network.ErrUnavailable) }); i >= 0 {
		return total, blocked[i]
	}
	return total, cmp.Or(blocked...)
}

// skip returns the report of a disabled check. It does not guess which of two opposite settings was meant.
func (s SnapshotCheck) skip() (*Report, error) {
	if s.Checker.Policy.Required {
		return nil, reason.BadSettings.Errorf(taskName,
			"the settings enabled: false and required: true contradict each other: remove one")
	}
	s.Log.Info("Skipped: the setting enabled is false")
	return &Report{}, nil
}

// unread returns the report on a component whose file, if it has one, could not be read.
func (s SnapshotCheck) unread(cause error) *Report {
	policy := s.Checker.Policy
	report := &Report{failOn: policy.FailOn}
	if len(policy.PublicKeys) > 0 {
		report.add(policy, notVerified(cause.Error()))
	}
	return report
}

// check checks and logs the file of one commit.
func (s SnapshotCheck) check(ctx context.Context, component string, commit snapshot.Git) (*Report, error) {
	path := s.Checker.Policy.Path
	report, err := s.checkCommit(ctx, component, commit)
	if err != nil {
		if s.Checker.Policy.FailOn != failNever || ctx.Err() != nil {
			return nil, reason.BadOverrides.Default(component, fmt.Errorf("component %s: %w", component, err))
		}
		s.Log.Warnf("Skipped component %s: %v", component, err)
		return s.unread(err), nil
	}
	if report.Verdict() == Skipped {
		s.Log.Infof("Skipped component %s: commit %s has no %s", component, commit.Revision, path)
	}
	for _, finding := range report.Findings {
		s.Log.Info(finding.Text(path))
	}
	for _, note := range report.Notes {
		s.Log.Info(note)
	}
	if report.Count(Warning)+report.Count(Error) > 0 && report.Err(path) == nil {
		s.Log.Warnf("the overrides of component %s have findings that do not block (%s)", component, report.Summary())
	}
	return report, nil
}

func (s SnapshotCheck) checkCommit(ctx context.Context, component string, commit snapshot.Git) (*Report, error) {
	file, err := s.Git.ReadFile(ctx, commit.URL, commit.Revision, s.Checker.Policy.Path)
	if errors.Is(err, gitsource.ErrNoFile) {
		return s.checkAbsent(ctx, commit)
	}
	if err != nil {
		return nil, err
	}
	s.Log.Infof("Checking the overrides of component %s at %s", component, commit.Revision)
	s.Checker.nightlyBase = sync.OnceValues(func() (nightlyBase, error) { return s.readBase(ctx, commit) })
	return s.Checker.Check(ctx, file)
}
