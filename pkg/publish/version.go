package publish

import (
	"context"
	"errors"
	"fmt"

	"github.com/nightshift/nightshift/pkg/gitsource"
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
	var repositories []string
	undescribed := map[string][]*entry{}
	for _, e := range r.missing() {
		version := e.component.ReleaseVersion
		if version == "" {
			version = described[commit{e.origin.Repository, e.origin.Revision}]
		}
		if version != "" {
			if err := r.setVersion(e, version); err != nil {
				return err
			}
			continue
		}
		if _, err := e.component.Commit(); err != nil {
			return fmt.Errorf("%w, and no release-version: one of the two must give its version", err)
		}
		if undescribed[e.origin.Repository] == nil {
			repositories = append(repositories, e.origin.Repository)
		}
		undescribed[e.origin.Repository] = append(undescribed[e.origin.Repository], e)
	}
	for _, repository := range repositories {
		if err := r.describe(ctx, undescribed[repository]); err != nil {
			return err
		}
	}
	return nil
}

// describe takes the entries of one repository, which is fetched once.
func (r *run) describe(ctx context.Context, entries []*entry) error {
	var revisions []string
	for _, e := range entries {
		revisions = append(revisions, e.origin.Revision)
	}
	history, err := r.Git.History(ctx, entries[0].component.Source.Git.URL, revisions...)
	if err != nil {
		return fmt.Errorf("component %s has no release-version, so git must describe it: %w", entries[0].component.Name, err)
	}
	for _, e := range entries {
		description, err := history.Describe(e.origin.Revision)
		if errors.Is(err, gitsource.ErrNoTag) {
			return fmt.Errorf("component %s has no release-version, and no tag is reachable from %s in %s: set release-version "+
				"in the admission, or push a git tag such as v0.1.0", e.component.Name, e.origin.Revision, e.origin.Repository)
		} else if err != nil {
			return err
		}
		if err := r.setVersion(e, description.Padded(r.Settings.CommitCountDigits)); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) setVersion(e *entry, version string) error {
	name, err := nightly.New(version, r.start)
	if err != nil {
		return fmt.Errorf("component %s: %w; set its release-version in the admission", e.component.Name, err)
	}
	e.name.Version = name.Version
	return nil
}
