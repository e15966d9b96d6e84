package cpo

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/logs"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

// Gate checks the overrides that were compiled into the components of a Snapshot.
type Gate struct {
	Checker Checker
	Git     gitsource.Client
	// Log is given every finding.
	Log logrus.FieldLogger
}

// Run reads the file at each component's commit, once for each commit. The error is nil if the nightly may go on.
// The report is nil if the check could not be made.
func (g Gate) Run(ctx context.Context, components []snapshot.Component) (*Report, error) {
	g.Log = logs.OrDiscard(g.Log)
	g.Checker.nightly = true
	policy := &g.Checker.Policy
	policy.Path = cmp.Or(policy.Path, DefaultPath)
	total := &Report{failOn: cmp.Or(policy.FailOn, "error"), required: policy.Required}
	seen := map[snapshot.Git]bool{}
	var verdict error
	var unread []string
	for _, component := range components {
		commit, err := component.Commit()
		if err != nil {
			g.Log.Warnf("Skipped: %v", err)
			unread = append(unread, err.Error())
			continue
		}
		key := snapshot.Git{URL: gitsource.Canonical(commit.URL), Revision: commit.Revision}
		if seen[key] {
			continue
		}
		seen[key] = true
		report, err := g.check(ctx, component.Name, commit)
		if err != nil {
			return nil, err
		}
		total.Files, total.Entries = total.Files+report.Files, total.Entries+report.Entries
		total.Findings = append(total.Findings, report.Findings...)
		if err := report.Err(policy.Path); err != nil && verdict == nil {
			verdict = fmt.Errorf("component %s, %s at %s: %w", component.Name, key.URL, key.Revision, err)
		}
	}
	g.Log.Info(total.Summary())
	if total.Files == 0 && policy.Required && total.failOn != "never" {
		return total, fmt.Errorf("no component has the overrides file %s, and the admission requires one: %s",
			policy.Path, cmp.Or(words.List(unread), "if it has moved, correct the setting path"))
	}
	return total, verdict
}

func (g Gate) check(ctx context.Context, component string, commit snapshot.Git) (*Report, error) {
	path := g.Checker.Policy.Path
	file, err := g.Git.ReadFile(ctx, commit.URL, commit.Revision, path)
	switch {
	case errors.Is(err, gitsource.ErrNoFile):
		g.Log.Infof("Skipped component %s: commit %s has no %s", component, commit.Revision, path)
		return &Report{}, nil
	case err != nil && g.Checker.Policy.FailOn == "never" && ctx.Err() == nil:
		g.Log.Warnf("Skipped component %s: %v", component, err)
		return &Report{}, nil
	case err != nil:
		return nil, fmt.Errorf("component %s: %w", component, err)
	}
	g.Log.Infof("Checking the overrides of component %s at %s", component, commit.Revision)
	report, err := g.Checker.Check(ctx, file)
	if err != nil {
		return nil, err
	}
	for _, finding := range report.Findings {
		g.Log.Info(finding.Text(path))
	}
	for _, note := range report.Notes {
		g.Log.Info(note)
	}
	if warnings := report.Count(Warning) + report.Count(Error); warnings > 0 && report.Err(path) == nil {
		g.Log.Warnf("the overrides of component %s have findings that do not block (%s)", component, report.Summary())
	}
	return report, nil
}
