package catalog

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/nightshift/nightshift/hack/internal/tekton"
)

func decodeAll(text []byte) (documents []*yaml.Node, err error) {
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

// field returns the value of a key, or nil if node is not a mapping with that key.
func field(node *yaml.Node, key string) *yaml.Node {
	if node.Kind != yaml.MappingNode {
		return nil
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Value == key {
			return pair[1]
		}
	}
	return nil
}

// setFields puts each field of object that is not empty into mapping, in place of one of the same name.
func setFields(mapping *yaml.Node, object any) error {
	fields, err := tekton.Node(object)
	if err != nil {
		return err
	}
	mergeFields(mapping, fields)
	return nil
}

func mergeFields(mapping, fields *yaml.Node) {
	for pair := range slices.Chunk(fields.Content, 2) {
		key, value := pair[0], pair[1]
		if old := field(mapping, key.Value); old != nil {
			*old = *value
		} else {
			mapping.Content = append(mapping.Content, key, value)
		}
	}
}

// fieldAt follows keys down through mappings, and returns nil if one is missing.
func fieldAt(node *yaml.Node, keys ...string) *yaml.Node {
	for _, key := range keys {
		if node = field(node, key); node == nil {
			return nil
		}
	}
	return node
}
