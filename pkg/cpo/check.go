package cpo

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/nightshift/nightshift/pkg/internal/cosign"
	"github.com/nightshift/nightshift/pkg/registry"
)

// Checker checks overrides files.
type Checker struct {
	Policy Policy
	// Registry is asked about the images. If it is nil those checks are skipped, and the report says so.
	Registry *registry.Client
	// Base, unless it is nil, is the file before the change.
	Base []byte

	nightly bool
}

// Check reads a file as the operator does, and again strictly. What is wrong with the file is in the report; an
// error means that the check could not be made.
func (c Checker) Check(ctx context.Context, file []byte) (*Report, error) {
	keys, err := cosign.ParseKeys(c.Policy.PublicKeys)
	if err != nil {
		return nil, fmt.Errorf("reading publicKeys: %w", err)
	}
	if c.Policy.Architectures == nil {
		c.Policy.Architectures = []string{"amd64", "arm64"}
	}
	report := &Report{failOn: cmp.Or(c.Policy.FailOn, "error"), Files: 1}
	tables, findings := read(file)
	if tables != nil {
		findings = append(findings, c.checkTables(ctx, tables, keys, report)...)
	}
	for _, finding := range findings {
		finding.Line, finding.Versions = max(finding.Line, 1), append([]string{}, finding.Versions...)
		if finding.Severity = c.Policy.severity(finding); finding.Severity != Off {
			report.Findings = append(report.Findings, finding)
		}
	}
	sortFindings(report.Findings)
	return report, ctx.Err()
}

func (c Checker) checkTables(ctx context.Context, tables []table, keys cosign.Keys, report *Report) (findings []Finding) {
	base, err := Load(c.Base)
	if err != nil { // The change may be the one that mends it.
		base, report.Notes = new(Overrides), append(report.Notes, "The base is unreadable, so every entry counts as new.")
	}
	if c.Base != nil {
		if report.Changes, findings = compare(tables, newTables(base, &layout{})); report.Changes == nil {
			report.Notes = append(report.Notes, "No override differs from the base.")
		}
	}
	for _, t := range tables {
		report.Entries += len(t.rows)
		findings = slices.Concat(findings, t.checkEntries(), t.checkNames(c.Policy), t.checkOrder(), t.checkTesting())
	}
	findings = append(findings, checkRunTests(tables)...)
	if c.Registry == nil {
		report.Notes = append(report.Notes, "Offline: the checks of each image's presence, architectures, labels and signature were skipped.")
		return findings
	}
	return append(findings, c.checkImages(ctx, tables, keys, base)...)
}

// read returns no tables if the file is unreadable.
func read(file []byte) ([]table, []Finding) {
	l, strictErr := readLayout(file)
	if pastALimit(strictErr) {
		return nil, []Finding{{Rule: ruleUnreadable, Message: strictErr.Error()}}
	}
	overrides, err := decode(file)
	if err != nil {
		return nil, []Finding{{Rule: ruleUnreadable, Line: lineIn(err), Message: "the operator would panic as it starts: " + plain(err)}}
	}
	if strictErr != nil {
		return nil, []Finding{{Rule: ruleUnreadable, Line: lineIn(strictErr), Message: "the file is not valid YAML: " + plain(strictErr)}}
	}
	return newTables(overrides, l), l.findings
}

var (
	lineNumber = regexp.MustCompile(`line (\d+)`)
	yamlNoise  = regexp.MustCompile(`^yaml: (unmarshal errors:)?\s*|cpo\.`)
	lineBreaks = regexp.MustCompile(`\s*\n\s*`)
)

func lineIn(err error) (line int) {
	if match := lineNumber.FindStringSubmatch(fmt.Sprint(err)); match != nil {
		line, _ = strconv.Atoi(match[1])
	}
	return line
}

func plain(err error) string {
	text := lineBreaks.ReplaceAllString(yamlNoise.ReplaceAllString(err.Error(), ""), "; ")
	if len(text) > 400 {
		return text[:400] + "..."
	}
	return text
}
