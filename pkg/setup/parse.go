package setup

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/nightshift/nightshift/pkg/internal/disk"
	"github.com/nightshift/nightshift/pkg/internal/scrub"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/manifest"
)

const largestFile = 1 << 20

// A Problem is a mistake in the file.
type Problem struct {
	Line int
	// Key is a path such as components.0.stream, or "".
	Key string
	Err error
}

func (p *Problem) Error() string {
	if p.Key == "" {
		return fmt.Sprintf("line %d: %v", p.Line, p.Err)
	}
	return fmt.Sprintf("line %d, %s: %v", p.Line, p.Key, p.Err)
}

func (p *Problem) Unwrap() error { return p.Err }

// Read is Parse for the file at path.
func Read(path string) (*Config, error) {
	text, err := disk.ReadText(path, largestFile)
	if err != nil {
		return nil, err
	}
	config, err := Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s, %w", path, err)
	}
	return config, nil
}

// Parse reads the text of nightshift.yaml. An unknown key, or a value that cannot work, is a Problem.
func Parse(text []byte) (*Config, error) {
	root, err := onlyDocument(text)
	if err != nil {
		return nil, err
	}
	c := &Config{source: root}
	c.Prune.On, c.Promote.On = true, manifest.Field(root, "rollout") != nil
	// A later format may have any keys, so this comes first.
	if version := manifest.Field(root, "format"); version == nil {
		return nil, c.problem("format", "it is missing: write format: %d", format)
	} else if version.Value != strconv.Itoa(format) {
		return nil, c.problem("format", "this nightshift reads only format %d: use a later one", format)
	}
	if err := cmp.Or(checkPlain(root), checkShape(root, reflect.TypeFor[Config](), nil)); err != nil {
		return nil, err
	}
	if err := root.Decode(c); err != nil {
		return nil, err
	}
	return c, c.check()
}

func onlyDocument(text []byte) (*yaml.Node, error) {
	text, err := disk.DecodeText(bytes.NewReader(text), FileName, largestFile)
	if err != nil {
		return nil, err
	}
	documents, err := manifest.Decode(text)
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
	}
	documents = slices.DeleteFunc(documents, func(d *yaml.Node) bool { return d.Content[0].Tag == "!!null" })
	switch {
	case len(documents) == 0:
		return nil, &Problem{Line: 1, Err: errors.New("the file is empty: nightshift init writes one")}
	case len(documents) > 1:
		return nil, &Problem{Line: documents[1].Line, Err: errors.New("a second document begins: keep one")}
	}
	return documents[0].Content[0], nil
}

// checkPlain refuses what would make the file mean something other than it seems to, and any secret.
func checkPlain(node *yaml.Node) error {
	problem := func(text string) error { return &Problem{Line: node.Line, Err: errors.New(text)} }
	switch {
	case node.Kind == yaml.AliasNode:
		return problem("an alias is not allowed: write the value out, or put text that begins with * in quotes")
	case node.Style&yaml.TaggedStyle != 0:
		return problem("YAML takes a word that begins with ! for a tag: put the value in quotes")
	case scrub.Text(node.Value) != node.Value:
		return problem("this looks like a secret, and the file is for git: take the login or the token out")
	}
	keys := map[string]bool{}
	for i, child := range node.Content {
		if isKey := node.Kind == yaml.MappingNode && i%2 == 0; isKey {
			if keys[child.Value] {
				return &Problem{Line: child.Line, Err: fmt.Errorf("the key %q is there twice: keep one", child.Value)}
			}
			keys[child.Value] = true
		}
		if err := checkPlain(child); err != nil {
			return err
		}
	}
	return nil
}

// checkShape compares a node with the type that it must fill. The decoder would not name the nearest key, and would
// take an empty value for "off".
func checkShape(node *yaml.Node, t reflect.Type, path []string) error {
	problem := func(text string) error {
		return &Problem{Line: node.Line, Key: strings.Join(path, "."), Err: errors.New(text)}
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if part, isPart := reflect.Zero(t).Interface().(interface{ optionsType() reflect.Type }); isPart {
		if t = reflect.TypeFor[bool](); node.Kind == yaml.MappingNode {
			t = part.optionsType()
		}
	}
	switch kind := t.Kind(); {
	case node.Tag == "!!null":
		return problem("it has no value: give it one, or leave the key out")
	case t == reflect.TypeFor[Value]():
		return nil
	case kind == reflect.Slice && node.Kind == yaml.SequenceNode:
		for i, item := range node.Content {
			at := slices.Concat(path, []string{strconv.Itoa(i)})
			if err := checkShape(item, t.Elem(), at); err != nil {
				return err
			}
			if item.Kind == yaml.ScalarNode && item.Value == "" {
				return &Problem{Line: item.Line, Key: strings.Join(at, "."), Err: errors.New("it is empty: take it out")}
			}
		}
		return nil
	case (kind == reflect.Struct || kind == reflect.Map) && node.Kind == yaml.MappingNode:
		return checkKeys(node, t, path)
	case node.Kind != yaml.ScalarNode || node.Decode(reflect.New(t).Interface()) != nil:
		return problem("it must be " + map[reflect.Kind]string{
			reflect.Slice: "a list", reflect.Struct: "keys with values", reflect.Map: "keys with values",
			reflect.Bool: "true or false", reflect.Int: "a whole number", reflect.String: "text",
		}[kind])
	case t == reflect.TypeFor[Duration]():
		if length, err := time.ParseDuration(node.Value); err != nil || length < 0 {
			return problem("it must be a time such as 90m or 720h")
		}
	}
	return nil
}

func checkKeys(mapping *yaml.Node, t reflect.Type, path []string) error {
	known, others := keysOf(t)
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := pair[0], pair[1]
		wanted := cmp.Or(known[key.Value], others)
		if wanted == nil {
			nearest, _ := words.Nearest(key.Value, slices.Sorted(maps.Keys(known)))
			return &Problem{Line: key.Line, Key: strings.Join(append(path, key.Value), "."),
				Err: fmt.Errorf("it is an unknown key; the nearest valid key is %q", nearest)}
		}
		if err := checkShape(value, wanted, append(path, key.Value)); err != nil {
			return err
		}
	}
	return nil
}

// keysOf returns the type of each key of a struct, and that of any other key if it takes any.
func keysOf(t reflect.Type) (known map[string]reflect.Type, others reflect.Type) {
	if t.Kind() == reflect.Map {
		return nil, t.Elem()
	}
	known = map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(t) {
		switch key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); {
		case key != "":
			known[key] = field.Type
		case field.Type.Kind() == reflect.Map:
			others = field.Type.Elem()
		}
	}
	return known, others
}

// problem returns one at a key such as components.0.stream. If the file lacks that key, the line is that of the
// nearest key above it.
func (c *Config) problem(key, format string, args ...any) error {
	node, line := c.source, c.source.Line
	for step := range strings.SplitSeq(key, ".") {
		next := manifest.Field(node, step)
		if i, err := strconv.Atoi(step); err == nil && node.Kind == yaml.SequenceNode && i < len(node.Content) {
			next = node.Content[i]
		}
		if next == nil {
			break
		}
		if line = next.Line; node.Kind == yaml.MappingNode {
			line = node.Content[slices.Index(node.Content, next)-1].Line
		}
		node = next
	}
	return &Problem{Line: line, Key: key, Err: fmt.Errorf(format, args...)}
}
