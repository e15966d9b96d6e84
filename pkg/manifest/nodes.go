package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"
)

// Decode returns the documents of a file, for Encode to write again.
func Decode(text []byte) (documents []*yaml.Node, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		document := new(yaml.Node)
		err := decoder.Decode(document)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
}

// Field follows keys down through mappings, and returns nil if one is missing.
func Field(node *yaml.Node, keys ...string) *yaml.Node {
	if len(keys) == 0 {
		return node
	}
	if node.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(node.Content, 2) {
			if pair[0].Value == keys[0] {
				return Field(pair[1], keys[1:]...)
			}
		}
	}
	return nil
}

// SetFields puts each field of object that is not empty into mapping, in place of one of the same name.
func SetFields(mapping *yaml.Node, object any) error {
	fields, err := Node(object)
	if err != nil {
		return err
	}
	Merge(mapping, fields)
	return nil
}

// Merge puts each of fields into mapping, in place of one of the same name.
func Merge(mapping, fields *yaml.Node) {
	for pair := range slices.Chunk(fields.Content, 2) {
		key, value := pair[0], pair[1]
		if old := Field(mapping, key.Value); old != nil {
			*old = *value
		} else {
			mapping.Content = append(mapping.Content, key, value)
		}
	}
}

// Compact writes each short list of plain values on one line.
func Compact(node *yaml.Node) {
	const longest = 80
	length := 0
	for _, child := range node.Content {
		Compact(child)
		length += len(child.Value) + len(", ")
	}
	isPlain := !slices.ContainsFunc(node.Content, func(child *yaml.Node) bool { return child.Kind != yaml.ScalarNode })
	if node.Kind == yaml.SequenceNode && isPlain && length <= longest {
		node.Style = yaml.FlowStyle
	}
}

// Patch applies a JSON merge patch to mapping: objects are merged, null deletes, and any other value replaces.
func Patch(mapping *yaml.Node, patch []byte) error {
	for key, change := range gjson.ParseBytes(patch).ForEach {
		old := Field(mapping, key.Str)
		var err error
		switch {
		case change.Type == gjson.Null && old != nil:
			at := slices.Index(mapping.Content, old)
			mapping.Content = slices.Delete(mapping.Content, at-1, at+1)
		case change.IsObject() && old != nil && old.Kind == yaml.MappingNode:
			err = Patch(old, []byte(change.Raw))
		default:
			err = SetFields(mapping, map[string]json.RawMessage{key.Str: []byte(change.Raw)})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
