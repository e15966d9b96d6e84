// Package document reads, merges and writes free-form JSON: the parts of Konflux's objects that have no schema.
package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// maxDepth is how deeply a document may nest.
const maxDepth = 100

// Object is a JSON object whose numbers are json.Number, so that they are written back as they were read.
type Object = map[string]any

// Parse reads one JSON object. Empty input and null give an empty object.
func Parse(data []byte) (Object, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil && err != io.EOF {
		return nil, fmt.Errorf("not valid JSON: %w", err)
	}
	if _, err := decoder.Token(); err != io.EOF {
		return nil, errors.New("not valid JSON: more text follows the document")
	}
	if value == nil {
		return Object{}, nil
	}
	object, ok := value.(Object)
	if !ok {
		return nil, fmt.Errorf("found %s where an object belongs", Describe(value))
	}
	if deeperThan(object, maxDepth) {
		return nil, fmt.Errorf("nested more deeply than the limit of %d levels", maxDepth)
	}
	return object, nil
}

func deeperThan(value any, levels int) bool {
	if levels < 0 {
		return true
	}
	switch value := value.(type) {
	case Object:
		for _, item := range value {
			if deeperThan(item, levels-1) {
				return true
			}
		}
	case []any:
		for _, item := range value {
			if deeperThan(item, levels-1) {
				return true
			}
		}
	}
	return false
}

// Encode writes value as one line of JSON, with a final newline.
func Encode(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return out.Bytes(), err
}

// Describe names a value's type for an error message.
func Describe(value any) string {
	switch value := value.(type) {
	case nil:
		return "null"
	case Object:
		return "an object"
	case []any:
		return "a list"
	case string:
		return "text"
	case json.Number:
		return "the number " + value.String()
	}
	return fmt.Sprint(value)
}
