package scrub

import (
	"reflect"
	"sync"
)

// Messages scrubs, within what pointer points to, each field called Message or Reason. By Kubernetes' conventions,
// that is where an object has free text. Maps and raw JSON are data, and stay as they are.
func Messages(pointer any) { walk(reflect.ValueOf(pointer)) }

func walk(value reflect.Value) {
	switch value.Kind() {
	case reflect.Pointer:
		walk(value.Elem())
	case reflect.Slice:
		if value.Type().Elem().Kind() == reflect.Uint8 {
			return
		}
		for i := range value.Len() {
			walk(value.Index(i))
		}
	case reflect.Struct:
		for _, i := range fieldsToVisit(value.Type()) {
			if field := value.Field(i); field.Kind() == reflect.String {
				field.SetString(Text(field.String()))
			} else {
				walk(field)
			}
		}
	}
}

// visited remembers fieldsToVisit, since a stream has thousands of objects of a few types.
var visited sync.Map

// fieldsToVisit returns the positions of the fields that are free text, or may hold some.
func fieldsToVisit(structure reflect.Type) (positions []int) {
	if known, found := visited.Load(structure); found {
		return known.([]int)
	}
	for i := range structure.NumField() {
		field := structure.Field(i)
		isText := field.Name == "Message" || field.Name == "Reason"
		if field.IsExported() && (field.Type.Kind() != reflect.String || isText) {
			positions = append(positions, i)
		}
	}
	visited.Store(structure, positions)
	return positions
}
