package setup

import (
	"encoding/json"

	"go.yaml.in/yaml/v3"
	kyaml "sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/pkg/manifest"
)

// A Value is a part of the file that is handed on to one of Konflux's objects. It is kept as JSON.
type Value json.RawMessage

// UnmarshalYAML reads it as Kubernetes would.
func (v *Value) UnmarshalYAML(node *yaml.Node) error {
	text, err := yaml.Marshal(node)
	if err == nil {
		*v, err = kyaml.YAMLToJSONStrict(text)
	}
	if err != nil {
		return &Problem{Line: node.Line, Err: err}
	}
	return nil
}

// MarshalYAML writes it for people.
func (v Value) MarshalYAML() (any, error) { return manifest.Node(v) }

// MarshalJSON returns it as it is.
func (v Value) MarshalJSON() ([]byte, error) { return json.RawMessage(v).MarshalJSON() }

// UnmarshalJSON keeps a copy of text.
func (v *Value) UnmarshalJSON(text []byte) error { return (*json.RawMessage)(v).UnmarshalJSON(text) }

// valueOf is for our own types and for what was read from JSON, which always make JSON.
func valueOf(value any) Value {
	text, _ := json.Marshal(value)
	return text
}
