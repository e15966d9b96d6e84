package task

import (
	"cmp"
	"reflect"

	"github.com/alecthomas/kong"
)

// Interface is what a task prints, as JSON, for --print-interface.
type Interface struct {
	Name        string   `json:"name"`
	Summary     string   `json:"summary"`
	Description string   `json:"description"`
	Params      []Field  `json:"params"`
	Settings    []Field  `json:"settings"`
	Flags       []Field  `json:"flags"`
	Results     []Field  `json:"results"`
	Secrets     []Secret `json:"secrets"`
	MemoryMiB   int      `json:"memoryMiB"`
}

// Field is one param, setting, flag or result.
type Field struct {
	Name     string `json:"name"`
	Help     string `json:"help"`
	Default  string `json:"default,omitempty"`
	Required bool   `json:"required,omitempty"`
}

func (l *commandLine) describe() Interface {
	s := l.spec
	face := Interface{
		Name: s.Name, Summary: s.Summary, Description: s.Description, Secrets: s.Secrets, MemoryMiB: cmp.Or(s.MemoryMiB, 64),
	}
	for _, param := range l.group(groupParams) {
		face.Params = append(face.Params, Field{param.Name, param.Help, param.Default, !param.HasDefault})
	}
	for _, setting := range l.group(groupSettings) {
		field := Field{Name: keyOf(setting), Help: setting.Help, Default: setting.Default}
		face.Settings = append(face.Settings, field)
	}
	for _, flag := range l.group(groupFlags) {
		face.Flags = append(face.Flags, Field{Name: flag.Name, Help: flag.Help, Default: flag.Default})
	}
	for field := range fieldsOf(s.Results) {
		face.Results = append(face.Results, Field{Name: field.Tag.Get("name"), Help: field.Tag.Get("help")})
	}
	return face
}

// keyOf returns a setting's key in the admission.
func keyOf(setting *kong.Flag) string { return setting.Tag.Get("json") }

// fieldsOf yields the exported fields of the struct that pointer points to, with those of embedded structs.
func fieldsOf(pointer any) func(func(reflect.StructField, reflect.Value) bool) {
	return func(yield func(reflect.StructField, reflect.Value) bool) {
		if pointer == nil {
			return
		}
		value := reflect.ValueOf(pointer).Elem()
		for _, field := range reflect.VisibleFields(value.Type()) {
			if field.IsExported() && !field.Anonymous && !yield(field, value.FieldByIndex(field.Index)) {
				return
			}
		}
	}
}
