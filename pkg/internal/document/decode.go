package document

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	kjson "sigs.k8s.io/json"
)

// Decode fills a typed value from JSON. Keys are case-sensitive, and a value of the wrong type is explained in the
// terms of the YAML that someone wrote.
func Decode(data []byte, into any) error {
	return explain(kjson.UnmarshalCaseSensitivePreserveInts(data, into))
}

// Convert is Decode for a value that is already parsed.
func Convert(value, into any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return Decode(data, into)
}

// explain rewrites a decoder's complaint about a type; other errors pass through.
func explain(err error) error {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err
	}
	subject := wrong.Field
	if subject == "" {
		subject = "the value"
	}
	advice := ""
	if wrong.Type.Kind() == reflect.String && (wrong.Value == "number" || wrong.Value == "bool") {
		advice = `; put it in quotes (YAML reads 1.10 as the number 1.1, and "no" without quotes as false)`
	}
	return fmt.Errorf("%s must be %s, not a YAML %s%s", subject, kindName(wrong.Type), wrong.Value, advice)
}

// kindName names a Go type as the writer of a YAML file would.
func kindName(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "text"
	case reflect.Bool:
		return "true or false, without quotes"
	case reflect.Slice:
		return "a list"
	case reflect.Struct, reflect.Map:
		return "an object"
	default:
		return "a whole number"
	}
}
