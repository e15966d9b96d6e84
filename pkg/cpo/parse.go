package cpo

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	yamlv2 "gopkg.in/yaml.v2"
)

// A parsedFile is a file that has been read both as the operator does and strictly.
type parsedFile struct {
	platforms []table
	// oldFormat has the overrides at the top level, which the operators of 4.18 and 4.19 read.
	oldFormat table
	// findings are on what the operator drops.
	findings []Finding
}

func (f *parsedFile) allTables() []table { return append(slices.Clone(f.platforms), f.oldFormat) }

// parse returns either the file, or the finding that says why it is unreadable.
func parse(file []byte) (*parsedFile, *Finding) {
	l, strictErr := readLayout(file)
	if pastALimit(strictErr) {
		return nil, &Finding{Rule: ruleUnreadable, Message: strictErr.Error()}
	}
	overrides, err := decode(file)
	if err != nil {
		return nil, unreadable("the operator would panic as it starts", err)
	}
	if strictErr != nil {
		return nil, unreadable("the file is not valid YAML", strictErr)
	}
	parsed := &parsedFile{platforms: newTables(overrides, l), findings: l.findings}
	if l.hasOldFormat() {
		parsed.oldFormat = newTable(topLevel, decodeOldFormat(file), l)
	}
	return parsed, nil
}

// decodeOldFormat returns the entries at the top level of a file that is within the limits.
func decodeOldFormat(file []byte) Platform {
	// Today's operator does not mind a wrong type here, and the decoder keeps the entries that it could read.
	var old Platform
	_ = yamlv2.Unmarshal(file, &old)
	return old
}

var (
	lineNumber = regexp.MustCompile(`line (\d+)`)
	yamlNoise  = regexp.MustCompile(`^yaml: (unmarshal errors:)?\s*|cpo\.`)
	lineBreaks = regexp.MustCompile(`\s*\n\s*`)
)

// unreadable makes a finding of a YAML library's error, in one short line.
func unreadable(consequence string, err error) *Finding {
	const longest = 400
	text := yamlNoise.ReplaceAllString(err.Error(), "")
	text = lineBreaks.ReplaceAllString(text, "; ")
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "..."
	}
	return &Finding{Rule: ruleUnreadable, Line: lineIn(err), Message: consequence + ": " + text}
}

// lineIn returns the line that a YAML library's error names, or 0.
func lineIn(err error) int {
	match := lineNumber.FindStringSubmatch(err.Error())
	if match == nil {
		return 0
	}
	line, _ := strconv.Atoi(match[1])
	return line
}
