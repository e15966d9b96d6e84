package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/nightly"
)

// findVersions gives each missing tag its version. What an earlier run learned from git is kept, so that neither a
// new git tag nor a git outage changes a rerun.
func (r *run) findVersions(ctx context.Context) error {
	type commit struct{ repository, revision string }
	described := map[commit]string{}
	for _, e := range r.entries {
		if e.name.Version != "" && e.component.ReleaseVersion == "" {
			described[commit{e.origin.Repository, e.origin.Revision}] = e.name.Version
		}
	}
	git := &describer{run: r}
	byRepository := func(a, b *entry) int { return strings.Compare(a.origin.Repository, b.origin.Repository) }
	for _, e := range slices.SortedStableFunc(slices.Values(r.missing()), byRepository) {
		at := commit{e.origin.Repository, e.origin.Revision}
		if e.component.ReleaseVersion == "" && described[at] == "" {
			version, err := git.describe(ctx, e)
			if err != nil {
				return reason.BadVersion.About(e.component.Name, err)
			}
			described[at] = version
		}
		name, err := nightly.New(cmp.Or(e.component.ReleaseVersion, described[at]), r.start)
		if err != nil {
			return reason.BadVersion.Errorf(e.component.Name,
				"component %s: %w; set its release-version in the admission", e.component.Name, err)
		}
		e.name.Version = name.Version
	}
	return nil
}

// describe passes over the git tags that cannot give a nightly's name, such as api/v0.2.0, and those whose pre-release
// part would keep it from getting a verdict, such as v0.2.0-rc.1.
func (d *describer) describe(ctx context.Context, e *entry) (string, error) {
	if _, err := e.component.Commit(); err != nil {
		return "", fmt.Errorf("%w, and no release-version: one of the two must give its version", err)
	}
	history, err := d.historyOf(ctx, e)
	if err != nil {
		return "", fmt.Errorf("component %s has no release-version, so git must describe it: %w", e.component.Name, err)
	}
	givesName := func(version string) bool {
		name, err := nightly.New(version, d.start)
		return err == nil && !strings.Contains(name.Prerelease(), ".")
	}
	// A tag that is a version may still be too long once the count and the hash are added, or too short for a job.
	unfit := map[string]bool{}
	for {
		usable := func(tag string) bool { return givesName(tag) && !unfit[tag] }
		description, err := history.OnlyTags(usable).Describe(e.origin.Revision)
		if errors.Is(err, gitsource.ErrNoTag) {
			return "", fmt.Errorf("component %s has no release-version, and no tag is reachable from %s in %s that gives "+
				"a version which the release controller would adopt: set release-version in the admission, or push a git "+
				"tag such as v0.1.0", e.component.Name, e.origin.Revision, e.origin.Repository)
		}
		if err != nil {
			return "", err
		}
		version := description.Padded(d.Settings.CommitCountDigits)
		isPrerelease := strings.Contains(description.Tag, "-")
		if givesName(version) && (!isPrerelease || !d.losesVerdict(version)) {
			return version, nil
		}
		unfit[description.Tag] = true
	}
}

// losesVerdict reports whether a version would get no verdict in one of the destinations.
func (r *run) losesVerdict(version string) bool {
	name, _ := nightly.New(version, r.start)
	return slices.ContainsFunc(r.entries, func(e *entry) bool {
		return name.VerdictRisk(configOf(r.streams[e.stream]).blockingJobs()) != ""
	})
}
