package cpo

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nightshift/nightshift/pkg/internal/words"
)

const (
	// maxFileSize is about a hundred times the size of HyperShift's file.
	maxFileSize = 4 << 20
	maxValues   = 1_000_000
)

var (
	errOversize  = errors.New("the file is larger than the limit of 4 MiB")
	errExpansion = errors.New("the file's aliases expand to more than the limit of a million values")
)

func pastALimit(err error) bool { return errors.Is(err, errOversize) || errors.Is(err, errExpansion) }

// A layout is the strict reading of the file: where things are, and what the operator silently drops.
type layout struct {
	// lines are by path, such as "platforms.aws.testing.latest".
	lines map[string]int
	// entryLines has, for each platform, the line of each entry that the operator keeps.
	entryLines map[string][]int
	findings   []Finding
}

func readLayout(file []byte) (*layout, error) {
	if len(file) > maxFileSize {
		return nil, errOversize
	}
	l := &layout{lines: map[string]int{}, entryLines: map[string][]int{}}
	decoder := yaml.NewDecoder(bytes.NewReader(file))
	var first yaml.Node
	err := decoder.Decode(&first)
	if errors.Is(err, io.EOF) {
		return l, nil
	}
	if err != nil {
		return nil, err
	}
	if expandedSize(&first, map[*yaml.Node]int{}) > maxValues {
		return nil, errExpansion
	}
	l.readRoot(first.Content[0])
	l.readLaterDocuments(decoder)
	return l, nil
}

// readLaterDocuments reports the first of them that is not empty.
func (l *layout) readLaterDocuments(decoder *yaml.Decoder) {
	const message = "the operator reads only the first YAML document, and drops this one: remove the --- before it"
	for {
		var next yaml.Node
		err := decoder.Decode(&next)
		switch {
		case errors.Is(err, io.EOF):
			return
		case err != nil:
			l.dropped(topLevel, lineIn(err), message)
			return
		case next.Content[0].ShortTag() != "!!null":
			l.dropped(topLevel, next.Line, message)
			return
		}
	}
}

func (l *layout) dropped(platform string, line int, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	l.findings = append(l.findings, Finding{Rule: ruleUnknownKey, Platform: platform, Line: line, Message: message})
}

func (l *layout) readRoot(root *yaml.Node) {
	for _, p := range l.readKeys(root, topLevel, "", "platforms", "overrides", "testing") {
		switch p.key.Value {
		case "platforms":
			for _, platform := range l.readKeys(p.value, topLevel, "platforms.", platformNames...) {
				l.readPlatform(platform.key.Value, platform.value)
			}
		case "overrides":
			l.readOldFormat(p)
		}
	}
	if l.lines["testing"] != 0 && !l.hasOldFormat() {
		l.dropped(topLevel, l.lines["testing"],
			"an operator of 4.20 or later drops testing at the top level: move it under platforms.aws or platforms.azure")
	}
}

func (l *layout) hasOldFormat() bool { return l.lines["overrides"] != 0 }

func (l *layout) readOldFormat(list pair) {
	l.entryLines[topLevel] = linesOf(list.value)
	finding := Finding{Rule: ruleOldFormat, Line: list.key.Line}
	finding.Message = fmt.Sprintf("overrides at the top level is the old format, so operators of 4.20 and later "+
		"ignore its %d entries: move them under platforms.aws or platforms.azure. The operators of release-4.18 and "+
		"release-4.19 do read it: on such a branch, turn this rule off in the setting rules, with "+
		`{rule: old-format, severity: "off"} or, on a command line, old-format=off`, len(list.value.Content))
	if len(list.value.Content) == 0 {
		finding.Severity = Warning
	}
	l.findings = append(l.findings, finding)
}

func (l *layout) readPlatform(platform string, section *yaml.Node) {
	path := "platforms." + platform + "."
	for _, p := range l.readKeys(section, platform, path, "overrides", "testing") {
		switch p.key.Value {
		case "testing":
			l.readKeys(p.value, platform, path+"testing.", "latest", "previous", "runTests")
		case "overrides":
			l.entryLines[platform] = linesOf(p.value)
			for _, entry := range p.value.Content {
				l.readKeys(entry, platform, path+"overrides[].", "version", "cpoImage")
			}
		}
	}
}

func linesOf(list *yaml.Node) (lines []int) {
	for _, item := range list.Content {
		lines = append(lines, item.Line)
	}
	return lines
}

// readKeys returns the valid keys of a mapping, in the order in which the operator applies them. It notes their
// lines, and reports unknown and repeated keys. path leads to the mapping, and ends in a dot unless it is empty.
func (l *layout) readKeys(mapping *yaml.Node, platform, path string, valid ...string) (known []pair) {
	writtenOn := map[string]int{}
	for _, p := range pairs(mapping, false) {
		name := p.key.Value
		if !slices.Contains(valid, name) {
			l.dropped(platform, p.key.Line, "the operator drops the key %q: %s", path+name, keyAdvice(path, name, valid))
			continue
		}
		earlier, repeated := writtenOn[name]
		switch {
		case repeated && p.merged:
			l.dropped(platform, earlier, "the operator lets the << that follows replace %s: put the << first", path+name)
		case repeated:
			l.dropped(platform, p.key.Line,
				"%s is repeated, so the operator can drop what line %d says: write it once", path+name, earlier)
		}
		if !p.merged {
			writtenOn[name] = p.key.Line
		}
		l.lines[path+name] = p.key.Line
		known = append(known, p)
	}
	return known
}

func keyAdvice(path, unknown string, valid []string) string {
	if nearest, likely := words.Nearest(unknown, valid); likely {
		return fmt.Sprintf("write %q", nearest)
	}
	if path == "" {
		return "since 4.20, the only valid key here is platforms"
	}
	return "the valid keys here are " + strings.Join(valid, " and ")
}
