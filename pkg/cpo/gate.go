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
	"github.com/nightshift/nightshift/pkg/internal/logs"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

// Gate checks the overrides that were compiled into the components of a Snapshot. No field is required.
type Gate struct {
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
func (g Gate) Run(ctx context.Context, components []snapshot.Component) (*Report, error) {
	g.Log = logs.OrDiscard(g.Log)
	if _, err := g.Checker.prepare(); err != nil {
		return nil, err
	}
	policy := g.Checker.Policy
	if g.Disabled {
		return g.skip()
	}
	total := &Report{failOn: policy.FailOn, required: policy.Required}
	seen := map[snapshot.Git]bool{}
	var blocked []error
	var unknownCommits []string
	for _, component := range components {
		commit, err := component.Commit()
		if err != nil {
			unknownCommits = append(unknownCommits, err.Error())
			g.Log.Warnf("Skipped: %v", err)
			report := g.unread(err)
			total.include(report)
			if err := report.Err(policy.Path); err != nil {
				blocked = append(blocked, err)
			}
			continue
		}
		source := snapshot.Git{URL: gitsource.Canonical(commit.URL), Revision: commit.Revision}
		if seen[source] {
			continue
		}
		seen[source] = true
		report, err := g.check(ctx, component.Name, commit)
		if err != nil {
			return nil, err
		}
		total.include(report)
		if err := report.Err(policy.Path); err != nil {
			blocked = append(blocked,
				fmt.Errorf("component %s, %s at %s: %w", component.Name, source.URL, source.Revision, err))
		}
	}
	g.Log.Info(total.Summary())
	if total.Files == 0 && policy.Required && policy.FailOn != failNever {
		advice := "if it has moved, correct the setting path"
		if len(unknownCommits) > 0 {
			advice = words.List(unknownCommits)
		}
		return total, fmt.Errorf("no component has the overrides file %s, and the admission requires one: %s",
			policy.Path, advice)
	}
	// An outage is named only if nothing else blocks, since a retry would not help.
	if i := slices.IndexFunc(blocked, func(err error) bool { return !errors.Is(err, network.ErrUnavailable) }); i >= 0 {
		return total, blocked[i]
	}
	return total, cmp.Or(blocked...)
}

// skip returns the report of a disabled gate. It does not guess which of two opposite settings was meant.
func (g Gate) skip() (*Report, error) {
	if g.Checker.Policy.Required {
		return nil, errors.New("the settings enabled: false and required: true contradict each other: remove one")
	}
	g.Log.Info("Skipped: the setting enabled is false")
	return &Report{}, nil
}

// unread returns the report on a component whose file, if it has one, could not be read.
func (g Gate) unread(reason error) *Report {
	policy := g.Checker.Policy
	report := &Report{failOn: policy.FailOn}
	if len(policy.PublicKeys) > 0 {
		report.add(policy, notVerified(reason.Error()))
	}
	return report
}

// check checks and logs the file of one commit.
func (g Gate) check(ctx context.Context, component string, commit snapshot.Git) (*Report, error) {
	path := g.Checker.Policy.Path
	report, err := g.checkCommit(ctx, component, commit)
	if err != nil {
		if g.Checker.Policy.FailOn != failNever || ctx.Err() != nil {
			return nil, fmt.Errorf("component %s: %w", component, err)
		}
		g.Log.Warnf("Skipped component %s: %v", component, err)
		return g.unread(err), nil
	}
	if report.Verdict() == Skipped {
		g.Log.Infof("Skipped component %s: commit %s has no %s", component, commit.Revision, path)
	}
	for _, finding := range report.Findings {
		g.Log.Info(finding.Text(path))
	}
	for _, note := range report.Notes {
		g.Log.Info(note)
	}
	if report.Count(Warning)+report.Count(Error) > 0 && report.Err(path) == nil {
		g.Log.Warnf("the overrides of component %s have findings that do not block (%s)", component, report.Summary())
	}
	return report, nil
}

func (g Gate) checkCommit(ctx context.Context, component string, commit snapshot.Git) (*Report, error) {
	file, err := g.Git.ReadFile(ctx, commit.URL, commit.Revision, g.Checker.Policy.Path)
	if errors.Is(err, gitsource.ErrNoFile) {
		return g.checkAbsent(ctx, commit)
	}
	if err != nil {
		return nil, err
	}
	g.Log.Infof("Checking the overrides of component %s at %s", component, commit.Revision)
	g.Checker.nightlyBase = sync.OnceValues(func() (nightlyBase, error) { return g.readBase(ctx, commit) })
	return g.Checker.Check(ctx, file)
}
