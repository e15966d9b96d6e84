package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// A yamlFile is edited by splices at the places that the parser gives, so that every other byte stays.
type yamlFile struct {
	*file
	root *yaml.Node
	// lines has the offset at which each line starts, and then the file's length.
	lines   []int
	splices []splice
	// changed has a node once for each path by which it was set.
	changed []*yaml.Node
	// err is the first edit that could not be made.
	err error
}

// lineBreak matches all that YAML counts as one.
var lineBreak = regexp.MustCompile("\r\n|[\r\n\u0085\u2028\u2029]")

func readYAML(path string) (*yamlFile, error) {
	f, err := readFile(path)
	if err != nil {
		return nil, err
	}
	y := &yamlFile{file: f, lines: []int{f.textStart()}}
	for _, at := range lineBreak.FindAllStringIndex(f.before, -1) {
		y.lines = append(y.lines, at[1])
	}
	y.lines = append(y.lines, len(f.before))

	decoder := yaml.NewDecoder(strings.NewReader(f.before))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return y, nil
		case err != nil:
			return nil, fmt.Errorf("%s: %w", path, err)
		case document.Content[0].Tag == "!!null":
			continue // An empty document does not count.
		case y.root != nil:
			return nil, fmt.Errorf("%s has more than one document", path)
		}
		y.root = document.Content[0]
	}
}

// find returns every node at a path. "*" is each item of a list, and "name=x" each item with that name.
func find(node *yaml.Node, path ...string) (found []*yaml.Node) {
	if node == nil {
		return nil
	}
	node = followAlias(node)
	if len(path) == 0 {
		return []*yaml.Node{node}
	}
	for _, child := range childrenAt(node, path[0]) {
		found = append(found, find(child, path[1:]...)...)
	}
	return found
}

func followAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// childrenAt returns the children that one part of a path selects.
func childrenAt(node *yaml.Node, part string) (children []*yaml.Node) {
	switch node.Kind {
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			key, value := pair[0], pair[1]
			if key.Value == part {
				children = append(children, value)
			}
		}
	case yaml.SequenceNode:
		name, byName := strings.CutPrefix(part, "name=")
		for _, item := range node.Content {
			if part == "*" || (byName && valueAt(item, "name") == name) {
				children = append(children, item)
			}
		}
	}
	return children
}

// valueAt returns the first value at a path, or "".
func valueAt(node *yaml.Node, path ...string) string {
	if found := find(node, path...); len(found) > 0 {
		return found[0].Value
	}
	return ""
}

// fail notes that an edit cannot be made. finish returns the first such error.
func (y *yamlFile) fail(format string, args ...any) {
	y.err = cmp.Or(y.err, fmt.Errorf("%s: %s", y.path, fmt.Sprintf(format, args...)))
}

// offset returns the byte at which a node starts. The parser counts columns in characters.
func (y *yamlFile) offset(node *yaml.Node) int {
	at := y.lines[node.Line-1]
	for range node.Column - 1 {
		_, size := utf8.DecodeRuneInString(y.before[at:])
		at += size
	}
	return at
}

// set replaces the one scalar at path, and keeps its quotes. value must need none of its own.
func (y *yamlFile) set(value string, path ...string) {
	found := find(y.root, path...)
	if len(found) != 1 || found[0].Kind != yaml.ScalarNode || found[0].Value == "" {
		y.fail("it has %d values at %s, and must have one that is not empty", len(found), strings.Join(path, "."))
		return
	}
	node := found[0]
	start, end := y.offset(node), y.lines[node.Line]
	if isBlockScalar(node) {
		// Its text is on the line after the | or >.
		start, end = end, y.lines[min(node.Line+1, len(y.lines)-1)]
	}
	old := strings.TrimSpace(node.Value)
	within := strings.Index(y.before[start:end], old)
	if within < 0 {
		y.fail("the value of %s at line %d is split or escaped: put it on one line", strings.Join(path, "."), node.Line)
		return
	}
	start += within
	y.splices = append(y.splices, splice{start, start + len(old), value})
	y.changed = append(y.changed, node)
}

func isBlockScalar(node *yaml.Node) bool { return node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 }

// lineOf returns the lines that a key of spec and its value take, if they share them with nothing else.
func (y *yamlFile) lineOf(key string) (start, end int, indent string) {
	spec := find(y.root, "spec")[0]
	if spec.Style&yaml.FlowStyle == 0 {
		for pair := range slices.Chunk(spec.Content, 2) {
			name, value := pair[0], pair[1]
			if name.Value == key && !isBlockScalar(value) {
				return y.lines[name.Line-1], y.lines[value.Line], strings.Repeat(" ", name.Column-1)
			}
		}
	}
	y.fail("spec.%s must be a key on a line of its own", key)
	return 0, 0, ""
}

func (y *yamlFile) removeFromSpec(key string) {
	start, end, _ := y.lineOf(key)
	y.splices = append(y.splices, splice{start, end, ""})
}

// addToSpec adds a line above that of nextKey.
func (y *yamlFile) addToSpec(key, value, nextKey string) {
	start, _, indent := y.lineOf(nextKey)
	newline := cmp.Or(lineBreak.FindString(y.before), "\n")
	y.splices = append(y.splices, splice{start, start, indent + key + ": " + value + newline})
}

// countPaths counts the paths from node to target, through aliases too. It stops counting at a thousand. counted has
// the answers for the nodes that it has seen.
func countPaths(node, target *yaml.Node, counted map[*yaml.Node]int) int {
	node = followAlias(node)
	if node == target {
		return 1
	}
	if count, seen := counted[node]; seen {
		return count
	}
	counted[node] = 0 // An alias can lead back to this node.
	count := 0
	for _, child := range node.Content {
		count += countPaths(child, target, counted)
	}
	counted[node] = min(count, 1000)
	return counted[node]
}

// finish applies the edits, or returns why one of them cannot be made.
func (y *yamlFile) finish() error {
	timesSet := map[*yaml.Node]int{}
	for _, node := range y.changed {
		timesSet[node]++
	}
	for _, node := range y.changed {
		if countPaths(y.root, node, map[*yaml.Node]int{}) > timesSet[node] {
			y.fail("the value at line %d is shared, through an anchor, with a place that must not change: write it out there",
				node.Line)
		}
	}
	if y.err == nil {
		y.apply(y.splices)
	}
	return y.err
}
