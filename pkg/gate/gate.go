// Package gate lints a release controller's config. The controller and its presubmit apply different rules, so a
// config can merge and then stop its stream; and some mistakes pass both.
package gate

import (
	"bytes"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"slices"
	"strings"
)

// Linter lints configs. The zero value looks at the config alone.
type Linter struct {
	// Base, unless it is nil, is the config before the change; it is empty for a new file. A finding that the base
	// has too is only a warning, unless its entry is newly enabled or newly blocks.
	Base []byte
	// ReleaseRepo, unless it is nil, is a checkout of openshift/release. It serves for the base too.
	ReleaseRepo fs.FS
	// InstallStep is the step of ci-operator that installs the operator; hypershift-install if "".
	InstallStep string
	// InstallVariable is the variable from which that step reads the image. If it is "", that of hypershift-install
	// is known, and any other step is taken to read the one that the config names.
	InstallVariable string
}

// Lint returns the findings, errors first. An error means that the checkout could not be read.
func (linter Linter) Lint(text []byte) ([]Finding, error) {
	changed := lintConfig(text)
	base := &lint{decoded: true}
	if len(bytes.TrimSpace(linter.Base)) > 0 {
		base = lintConfig(linter.Base)
	}
	if linter.ReleaseRepo != nil && changed.decoded {
		repo, err := openRepo(linter.ReleaseRepo, slices.Concat(changed.jobNames(), base.jobNames()))
		if err != nil {
			return nil, fmt.Errorf("reading the checkout of openshift/release: %w", err)
		}
		changed.checkJobs(repo, linter.installer())
		base.checkJobs(repo, linter.installer())
	}
	if linter.Base != nil {
		changed.excuseOldFlaws(base)
		changed.checkChange(base)
	}
	return changed.findings(), nil
}

// lintConfig applies the rules that need nothing but the config.
func lintConfig(text []byte) *lint {
	l := new(lint)
	l.read(text)
	if !l.decoded {
		return l
	}
	l.checkStream()
	for key, entry := range sorted(l.Verify) {
		l.checkVerify(key, entry)
	}
	l.checkPeriodics()
	l.checkUpgrades()
	for key, entry := range sorted(l.Publish) {
		l.checkPublish(key, entry)
	}
	return l
}

// findings returns the errors, then the warnings. If parsing is among the errors it returns only those, since the
// rest may only follow from them.
func (l *lint) findings() []Finding {
	all := []Finding{}
	var parseErrors []Finding
	for _, f := range l.flaws {
		all = append(all, f.Finding)
		if f.unparseable && f.Severity == severityError {
			parseErrors = append(parseErrors, f.Finding)
		}
	}
	if len(parseErrors) > 0 {
		return parseErrors
	}
	slices.SortStableFunc(all, func(a, b Finding) int { return strings.Compare(a.Severity, b.Severity) })
	return all
}

// sorted goes through a map in the order of its keys.
func sorted[T any](entries map[string]T) iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if !yield(key, entries[key]) {
				return
			}
		}
	}
}
