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

// A layout is the strict reading of the file: where things are, and what the operator drops without a word.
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
	if err := decoder.Decode(&first); errors.Is(err, io.EOF) {
		return l, nil
	} else if err != nil {
		return nil, err
	}
	if expandedSize(&first, map[*yaml.Node]int{}) > maxValues {
		return nil, errExpansion
	}
	l.readRoot(first.Content[0])
	for {
		var next yaml.Node
		err := decoder.Decode(&next)
		if errors.Is(err, io.EOF) {
			return l, nil
		}
		if err != nil || next.Content[0].ShortTag() != "!!null" {
			l.dropped("", max(next.Line, lineIn(err)), "the operator reads only the first YAML document, and drops this one: remove the --- before it")
			return l, nil
		}
	}
}

func expandedSize(node *yaml.Node, known map[*yaml.Node]int) int {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if size, ok := known[node]; ok {
		return size
	}
	if node.Anchor != "" {
		known[node] = maxValues + 1 // what an alias inside its own anchor will find
	}
	size := 1
	for _, child := range node.Content {
		size = min(size+expandedSize(child, known), maxValues+1)
	}
	if node.Anchor != "" {
		known[node] = size
	}
	return size
}

func (l *layout) dropped(platform string, line int, message string) {
	l.findings = append(l.findings, Finding{Rule: ruleUnknownKey, Platform: platform, Line: line, Message: message})
}

func (l *layout) readRoot(root *yaml.Node) {
	l.eachKey(root, "", "", []string{"platforms", "overrides", "testing"}, func(key, value *yaml.Node) {
		switch key.Value {
		case "platforms":
			l.eachKey(value, "", "platforms.", platformNames, func(key, value *yaml.Node) { l.readPlatform(key.Value, value) })
		case "overrides":
			finding := Finding{Rule: ruleOldFormat, Line: key.Line, Message: fmt.Sprintf(
				"overrides at the top level is the old format, so the operator ignores its %d entries: move them under platforms.aws or platforms.azure",
				len(value.Content))}
			if len(value.Content) == 0 {
				finding.Severity = Warning
			}
			l.findings = append(l.findings, finding)
		}
	})
	if line := l.lines["testing"]; line != 0 && l.lines["overrides"] == 0 {
		l.dropped("", line, "the operator drops testing at the top level: move it under platforms.aws or platforms.azure")
	}
}

func (l *layout) readPlatform(name string, section *yaml.Node) {
	path := "platforms." + name + "."
	l.eachKey(section, name, path, []string{"overrides", "testing"}, func(key, value *yaml.Node) {
		if key.Value == "testing" {
			l.eachKey(value, name, path+"testing.", []string{"latest", "previous", "runTests"}, func(_, _ *yaml.Node) {})
			return
		}
		l.entryLines[name] = nil
		for _, entry := range value.Content {
			l.entryLines[name] = append(l.entryLines[name], entry.Line)
			l.eachKey(entry, name, path+"overrides[].", []string{"version", "cpoImage"}, func(_, _ *yaml.Node) {})
		}
	})
}

// eachKey visits the valid keys of a mapping in the order in which the operator applies them, and reports the others.
func (l *layout) eachKey(mapping *yaml.Node, platform, path string, valid []string, visit func(key, value *yaml.Node)) {
	written := map[string]int{}
	for _, p := range pairs(mapping, false) {
		name := p.key.Value
		if !slices.Contains(valid, name) {
			advice := "the valid keys here are " + strings.Join(valid, " and ")
			if path == "" {
				advice = "the only valid key here is platforms"
			}
			if nearest, likely := words.Nearest(name, valid); likely {
				advice = fmt.Sprintf("write %q", nearest)
			}
			l.dropped(platform, p.key.Line, fmt.Sprintf("the operator drops the key %q: %s", path+name, advice))
			continue
		}
		if line, repeated := written[name]; repeated && p.merged {
			l.dropped(platform, line, fmt.Sprintf("the operator lets the << that follows replace %s: put the << first", path+name))
		} else if repeated {
			l.dropped(platform, p.key.Line, fmt.Sprintf("%s is repeated, so the operator can drop what line %d says: write it once", path+name, line))
		}
		if !p.merged {
			written[name] = p.key.Line
		}
		l.lines[path+name] = p.key.Line
		visit(p.key, p.value)
	}
}

type pair struct {
	key, value *yaml.Node
	merged     bool
}

// pairs lists a mapping's keys and values, with aliases and merges expanded in place.
func pairs(node *yaml.Node, merged bool) (found []pair) {
	node = followAlias(node)
	if node.Kind == yaml.SequenceNode && merged {
		for _, item := range slices.Backward(node.Content) {
			found = append(found, pairs(item, true)...)
		}
	}
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if key, value := node.Content[i], node.Content[i+1]; key.ShortTag() == "!!merge" {
			found = append(found, pairs(value, true)...)
		} else {
			found = append(found, pair{followAlias(key), followAlias(value), merged})
		}
	}
	return found
}

func followAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
