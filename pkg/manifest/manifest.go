// Package manifest writes Kubernetes objects as YAML for people to read, and edits such YAML with its comments kept.
package manifest

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Render writes an object as YAML for people: fields in their declared order, and none that is empty.
func Render(object any) ([]byte, error) {
	node, err := Node(object)
	if err != nil {
		return nil, err
	}
	return Encode(node)
}

// Node returns what Render would write, as a node that can go into another document.
func Node(object any) (*yaml.Node, error) {
	text, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, err
	}
	node := document.Content[0]
	tidy(node)
	putAPIVersionFirst(node)
	return node, nil
}

// Encode writes YAML documents with an indent of two spaces.
func Encode(documents ...*yaml.Node) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	for _, document := range documents {
		if err := encoder.Encode(document); err != nil {
			return nil, err
		}
	}
	return out.Bytes(), nil
}

// Go's types have kind before apiVersion, and people expect them the other way round.
func putAPIVersionFirst(object *yaml.Node) {
	fields := object.Content // key, value, key, value...
	if len(fields) >= 4 && fields[2].Value == "apiVersion" {
		kind, apiVersion, rest := fields[:2], fields[2:4], fields[4:]
		object.Content = slices.Concat(apiVersion, kind, rest)
	}
}

// Kubernetes reads YAML 1.1, in which these are booleans unless they are quoted.
var oldBoolean = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off)$`)

// tidy drops JSON's quotes and braces, and the fields that say nothing.
func tidy(node *yaml.Node) {
	if !oldBoolean.MatchString(node.Value) {
		node.Style = 0
	}
	for _, child := range node.Content {
		tidy(child)
	}
	if node.Kind != yaml.MappingNode {
		return
	}
	var kept []*yaml.Node
	for field := range slices.Chunk(node.Content, 2) {
		key, value := field[0], field[1]
		empty := value.Tag == "!!null" || (value.Kind == yaml.MappingNode && len(value.Content) == 0)
		if !empty || key.Value == "emptyDir" {
			kept = append(kept, key, value)
		}
	}
	node.Content = kept
}
