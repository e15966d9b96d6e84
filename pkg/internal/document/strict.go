package document

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	kjson "sigs.k8s.io/json"

	"github.com/nightshift/nightshift/pkg/internal/words"
)

// DecodeStrict is Decode, but refuses a key that into has no field for, at any depth, and names the nearest valid one.
func DecodeStrict(data []byte, into any) error {
	complaints, err := kjson.UnmarshalStrict(data, into, kjson.DisallowUnknownFields)
	if err != nil || len(complaints) == 0 {
		return explain(err)
	}
	unknown, isAboutField := errors.AsType[kjson.FieldError](complaints[0])
	if !isAboutField {
		return complaints[0]
	}
	steps := strings.Split(unknown.FieldPath(), ".")
	fields := fieldsByKey(reflect.TypeOf(into))
	for _, step := range steps[:len(steps)-1] {
		if key, _, _ := strings.Cut(step, "["); fields[key] != nil {
			fields = fieldsByKey(fields[key])
		}
	}
	key := steps[len(steps)-1]
	nearest, _ := words.Nearest(key, slices.Sorted(maps.Keys(fields)))
	return fmt.Errorf("unknown key %q at %s; the nearest valid key is %q", key, unknown.FieldPath(), nearest)
}

// fieldsByKey returns the types of the fields of the struct that t is, points to or is a list of.
func fieldsByKey(t reflect.Type) map[string]reflect.Type {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	fields := map[string]reflect.Type{}
	if t.Kind() != reflect.Struct {
		return fields
	}
	for _, field := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" {
			fields[key] = field.Type
		}
	}
	return fields
}
