package cpo

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/cosign"
	"github.com/nightshift/nightshift/pkg/registry"
)

// ErrNoRepository is the error of a Checker that has Wants and no Repository.
var ErrNoRepository = errors.New("the claims of a pull request cannot be checked without the repository")

// Checker checks overrides files.
type Checker struct {
	Policy Policy
	// Registry is asked about the images. If it is nil those checks are skipped, and the report says so; with
	// PublicKeys, each image is then an error.
	Registry *registry.Client
	// Base, unless it is nil, is the file before the change.
	Base []byte
	// Repository, unless it is "", is the URL of the repository from which the images are built, or the absolute path
	// of a checkout. Git reads it, to learn what each image's commit holds.
	Repository string
	Git        gitsource.Client
	// Wants, unless it is nil, is the description of the pull request, whose lines "branch: 4.20 wants: #1, #2" say
	// what the new images must hold. It needs Repository. Without Base, every image is new.
	Wants []byte

	// nightlyBase is set only in the nightly, which has no Base.
	nightlyBase func() (nightlyBase, error)
	claims      []claim
}

// Check reads a file as the operator does, and again strictly. What is wrong with the file is in the report; an
// error means that the check could not be made.
func (c Checker) Check(ctx context.Context, file []byte) (*Report, error) {
	keys, err := c.prepare()
	if err != nil {
		return nil, err
	}
	report := &Report{failOn: c.Policy.FailOn, Files: 1}
	parsed, unreadable := parse(file)
	if unreadable != nil {
		report.add(c.Policy, *unreadable)
		// A rule that lets such a file through must not let its images past the keys.
		if len(keys) > 0 && c.Policy.severity(*unreadable) != Error {
			report.add(c.Policy, notVerified("the file is unreadable"))
		}
		if len(c.claims) > 0 && c.Policy.severity(*unreadable) != Error {
			report.add(c.Policy, Finding{
				Rule: ruleUnverified, Severity: Error, Message: "no claim could be checked: the file is unreadable",
			})
		}
	} else {
		report.add(c.Policy, c.checkParsed(ctx, parsed, keys, report)...)
	}
	sortFindings(report.Findings)
	return report, ctx.Err()
}

// prepare fills in the policy's defaults, checks it, reads the claims, and returns the keys.
func (c *Checker) prepare() (cosign.Keys, error) {
	c.Policy = c.Policy.withDefaults()
	if err := c.Policy.check(); err != nil {
		return nil, err
	}
	keys, err := cosign.ParseKeys(c.Policy.PublicKeys)
	if err != nil {
		return nil, fmt.Errorf("reading publicKeys: %w", err)
	}
	if c.Wants != nil && c.Repository == "" {
		return nil, ErrNoRepository
	}
	c.claims, err = parseClaims(c.Wants)
	return keys, err
}

// checkParsed returns the findings, and fills in the rest of the report.
func (c Checker) checkParsed(ctx context.Context, file *parsedFile, keys cosign.Keys, report *Report) []Finding {
	findings := file.findings
	report.oldFormatEntries = len(file.oldFormat.rows)
	base := new(Overrides)
	if c.Base != nil {
		var onChanges []Finding
		base, onChanges = c.compareWithBase(file, report)
		findings = append(findings, onChanges...)
	}
	for _, t := range file.platforms {
		report.Entries += len(t.rows)
		findings = slices.Concat(findings, t.checkEntries(), t.checkNames(), t.checkOrder(), t.checkTesting())
	}
	findings = append(findings, checkRunTests(file.platforms)...)
	for _, t := range file.allTables() {
		findings = append(findings, t.checkTrust(c.Policy)...)
	}

	var found inspections
	if c.Registry == nil {
		report.Notes = append(report.Notes,
			"Offline: the checks of each image's presence, architectures, labels and signature were skipped.")
	} else {
		found = inspectAll(ctx, c.Registry, imagesToInspect(file, keys), keys)
		findings = append(findings, c.checkImages(file.platforms, found, base)...)
	}
	if c.Repository != "" {
		findings = append(findings, c.checkContents(ctx, file.platforms, base, found, report)...)
	}
	if len(keys) > 0 {
		for _, t := range file.allTables() {
			findings = append(findings, t.checkSignatures(found)...)
		}
	}
	return findings
}

// compareWithBase returns the base and the findings on what changed. It puts the changes in the report.
func (c Checker) compareWithBase(file *parsedFile, report *Report) (*Overrides, []Finding) {
	hasOldFormat := len(file.oldFormat.rows) > 0
	base, err := Load(c.Base)
	if err != nil { // The change may be the one that corrects it.
		base = new(Overrides)
		report.Notes = append(report.Notes, "The base is unreadable, so every entry counts as new.")
	} else if len(decodeOldFormat(c.Base).Overrides) > 0 {
		hasOldFormat = true
	}
	changes, findings := compare(file.platforms, newTables(base, &layout{}))
	report.Changes = changes
	if hasOldFormat {
		report.Notes = append(report.Notes, "Entries in the old format were not compared with the base.")
	} else if len(changes) == 0 {
		report.Notes = append(report.Notes, "No override differs from the base.")
	}
	return base, findings
}
