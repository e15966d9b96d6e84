package rollout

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
	// lines are the offsets at which they start, and then the file's length.
	lines   []int
	splices []splice
	// changed has a node once for each path by which it was set.
	changed []*yaml.Node
	// err is the first edit that could not be made.
	err error
}

// YAML counts all of these.
var lineBreak = regexp.MustCompile("\r\n|[\r\n\u0085\u2028\u2029]")

func readYAML(path string) (*yamlFile, error) {
	f, err := readFile(path)
	if err != nil {
		return nil, err
	}
	y := &yamlFile{file: f, lines: []int{len(f.before) - len(strings.TrimPrefix(f.before, bom))}}
	for _, at := range lineBreak.FindAllStringIndex(f.before, -1) {
		y.lines = append(y.lines, at[1])
	}
	y.lines = append(y.lines, len(f.before))
	for decoder := yaml.NewDecoder(strings.NewReader(f.before)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return y, nil
		case err != nil:
			return nil, fmt.Errorf("%s: %w", path, err)
		case document.Content[0].Tag == "!!null":
		case y.root != nil:
			return nil, fmt.Errorf("%s has more than one document", path)
		default:
			y.root = document.Content[0]
		}
	}
}

// find returns every node at a path. "*" is each item of a list, and "name=x" each item with that name.
func find(node *yaml.Node, path ...string) (found []*yaml.Node) {
	if node != nil && node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node == nil {
		return nil
	} else if len(path) == 0 {
		return []*yaml.Node{node}
	}
	name, byName := strings.CutPrefix(path[0], "name=")
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 1 && node.Content[i-1].Value == path[0] ||
			node.Kind == yaml.SequenceNode && (path[0] == "*" || byName && valueAt(child, "name") == name) {
			found = append(found, find(child, path[1:]...)...)
		}
	}
	return found
}

func valueAt(node *yaml.Node, path ...string) string {
	if found := find(node, path...); len(found) > 0 {
		return found[0].Value
	}
	return ""
}

func (y *yamlFile) fail(format string, args ...any) {
	y.err = cmp.Or(y.err, fmt.Errorf("%s: %s", y.path, fmt.Sprintf(format, args...)))
}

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
	old, start, lastLine := strings.TrimSpace(node.Value), y.offset(node), node.Line
	if node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		start, lastLine = y.lines[node.Line], node.Line+1
	}
	within := strings.Index(y.before[start:y.lines[min(lastLine, len(y.lines)-1)]], old)
	if within < 0 {
		y.fail("the value of %s at line %d is split or escaped: put it on one line", strings.Join(path, "."), node.Line)
		return
	}
	y.splices = append(y.splices, splice{start + within, start + within + len(old), value})
	y.changed = append(y.changed, node)
}

// lineOf returns the lines that a key of spec and its value take, if they share them with nothing else.
func (y *yamlFile) lineOf(key string) (start, end int, indent string) {
	spec := find(y.root, "spec")[0]
	for i := 0; i < len(spec.Content) && spec.Style&yaml.FlowStyle == 0; i += 2 {
		if name, value := spec.Content[i], spec.Content[i+1]; name.Value == key && value.Style&(yaml.LiteralStyle|yaml.FoldedStyle) == 0 {
			return y.lines[name.Line-1], y.lines[value.Line], strings.Repeat(" ", name.Column-1)
		}
	}
	y.fail("spec.%s must be a key on a line of its own", key)
	return 0, 0, ""
}

func (y *yamlFile) removeFromSpec(key string) {
	start, end, _ := y.lineOf(key)
	y.splices = append(y.splices, splice{start, end, ""})
}

func (y *yamlFile) addToSpec(key, value, before string) {
	start, _, indent := y.lineOf(before)
	y.splices = append(y.splices, splice{start, start, indent + key + ": " + value + cmp.Or(lineBreak.FindString(y.before), "\n")})
}

// uses counts the paths from node to target, through aliases too. It stops counting at a thousand.
func uses(node, target *yaml.Node, counted map[*yaml.Node]int) int {
	if node = cmp.Or(node.Alias, node); node == target {
		return 1
	}
	if _, seen := counted[node]; !seen {
		counted[node] = 0
		for _, child := range node.Content {
			counted[node] = min(uses(child, target, counted)+counted[node], 1000)
		}
	}
	return counted[node]
}

func (y *yamlFile) finish() error {
	for _, node := range y.changed {
		meant := slices.DeleteFunc(slices.Clone(y.changed), func(other *yaml.Node) bool { return other != node })
		if uses(y.root, node, map[*yaml.Node]int{}) > len(meant) {
			y.fail("the value at line %d is shared, through an anchor, with a place that must not change: write it out there", node.Line)
		}
	}
	if y.err == nil {
		y.apply(y.splices)
	}
	return y.err
}
