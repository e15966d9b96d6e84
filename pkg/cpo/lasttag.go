package cpo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

// versionTag tells a release's git tag from one such as api/v0.2.0.
var versionTag = regexp.MustCompile(`^v?\d+\.\d+`)

// A nightlyBase is the file at the last git tag before the commit that was built. What it had is old.
type nightlyBase struct {
	// name is that of the tag or the commit, for messages. It is "" if nothing came before the built commit.
	name string
	// path is where the file was. It is "" if there was none.
	path string
	file []byte
}

// readBase fetches the commit's history, so it is called only if a verdict depends on it.
func (s SnapshotCheck) readBase(ctx context.Context, built snapshot.Git) (nightlyBase, error) {
	history, err := s.Git.History(ctx, built.URL, built.Revision)
	if err != nil {
		return nightlyBase{}, err
	}
	earlier, found := history.OnlyTags(versionTag.MatchString).TaggedBefore(built.Revision)
	if !found {
		earlier, found = history.TaggedBefore(built.Revision)
	}
	base := nightlyBase{name: "the git tag " + earlier.Tag}
	if !found {
		if earlier, found = history.Parent(built.Revision); !found {
			return nightlyBase{}, nil
		}
		base.name = fmt.Sprintf("commit %.10s", earlier.ID)
	}
	// After a move, the setting names a place that the base does not have yet.
	for _, path := range slices.Compact([]string{s.Checker.Policy.Path, DefaultPath}) {
		base.file, err = s.Git.ReadFile(ctx, built.URL, earlier.ID, path)
		if !errors.Is(err, gitsource.ErrNoFile) {
			base.path = path
			return base, err
		}
	}
	return base, nil
}

// images returns a test of whether the base had an image.
func (b nightlyBase) images() (had func(image string) bool) {
	if b.name == "" {
		return func(string) bool { return true }
	}
	overrides, err := Load(b.file)
	if err != nil {
		return func(image string) bool { return bytes.Contains(b.file, []byte(image)) }
	}
	all := overrides.allImages()
	return func(image string) bool { return all[image] }
}

// blockNewImages turns the warnings on images that the base lacked into errors. It changes findings in place.
func (c Checker) blockNewImages(findings []Finding) {
	var had func(string) bool
	for i := range findings {
		f := &findings[i]
		if !f.blocksIfNew || c.Policy.severitySetFor(*f) != "" {
			continue
		}
		base, err := c.nightlyBase()
		if err != nil {
			f.Severity, f.outage = Error, errors.Is(err, network.ErrUnavailable)
			f.Message += fmt.Sprintf("; that blocks only if the image is new, which git could not tell (%v)", err)
			continue
		}
		if had == nil {
			had = base.images()
		}
		if !had(f.Image) {
			f.Severity = Error
			f.Message += "; it is new since " + base.name
		}
	}
}

// checkAbsent returns the report on a commit that lacks the file.
func (s SnapshotCheck) checkAbsent(ctx context.Context, built snapshot.Git) (*Report, error) {
	policy := s.Checker.Policy
	base, err := s.readBase(ctx, built)
	if err != nil {
		return nil, fmt.Errorf("its commit has no %s, and git could not tell whether it used to: %w", policy.Path, err)
	}
	report := &Report{failOn: policy.FailOn}
	if base.path == policy.Path {
		report.add(policy, Finding{Rule: ruleVanished, Message: fmt.Sprintf("%s had this file and the built commit "+
			"does not, so no override was checked: if it has moved, set path in nightshift.cpo-override-check; "+
			"if the operator has no overrides any more, set enabled to false", base.name)})
	}
	return report, nil
}
