package cpo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
)

// Policy says what the check demands.
type Policy struct {
	FailOn   string `json:"failOn" default:"error" enum:"error,warning,never" help:"The mildest severity that fails the task: error, warning or never. never also covers an outage."`
	Required bool   `json:"required" default:"false" help:"Fail if no component has an overrides file."`
	Path     string `json:"path" default:"hypershift-operator/controlplaneoperator-overrides/assets/overrides.yaml" help:"Where the file is in each component's repository."`
}

// Checker checks overrides files.
type Checker struct {
	Policy Policy
}

// Check reads a file as the operator does, and again strictly.
func (c Checker) Check(ctx context.Context, file []byte) (*Report, error) {
	report := &Report{failOn: cmp.Or(c.Policy.FailOn, "error"), Files: 1}
	tables, findings := read(file)
	for _, t := range tables {
		report.Entries += len(t.rows)
		findings = append(findings, t.checkEntries()...)
	}
	for _, finding := range findings {
		finding.Severity = cmp.Or(finding.Severity, usualSeverity[finding.Rule])
		finding.Line = max(finding.Line, 1)
		if finding.Versions == nil {
			finding.Versions = []string{}
		}
		report.Findings = append(report.Findings, finding)
	}
	sortFindings(report.Findings)
	return report, nil
}

// read returns no tables if the file is unreadable.
func read(file []byte) ([]table, []Finding) {
	l, strictErr := readLayout(file)
	if errors.Is(strictErr, errOversize) || errors.Is(strictErr, errExpansion) {
		return nil, []Finding{{Rule: ruleUnreadable, Message: strictErr.Error()}}
	}
	overrides, err := Load(file)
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
