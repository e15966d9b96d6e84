package gate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/tidwall/gjson"
)

const maxConfig = 16 << 10

// read decodes the config as the controller does, and checks its encoding, its size and its keys.
func (l *lint) read(text []byte) {
	text, hasByteOrderMark := bytes.CutPrefix(text, []byte("\ufeff"))
	isUTF16 := bytes.IndexByte(text, 0) >= 0
	if hasByteOrderMark || isUTF16 {
		found := l.errorf(groupRunTime, "", "the file has a byte order mark or is in UTF-16, which the controller cannot "+
			"parse: save it as plain UTF-8")
		found.unparseable = true
	}
	if isUTF16 {
		return
	}
	// After a value of the wrong type the decoder goes on. checkValue reports each of those.
	err := json.Unmarshal(text, &l.config)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		l.cannotParse(text[:syntax.Offset], syntax.Error())
		return
	}
	l.decoded = true
	l.checkSize(text)
	schemaCheck{l, text}.checkValue(gjson.ParseBytes(text), reflect.TypeFor[config](), location{})
}

// cannotParse reports a problem at the end of before, which is the file up to that place.
func (l *lint) cannotParse(before []byte, problem string) *flaw {
	line := 1 + bytes.Count(before, []byte("\n"))
	found := l.errorf(groupRunTime, "", "the controller cannot parse it: line %d: %s", line, problem)
	found.identity = problem
	found.unparseable = true
	return found
}

func (l *lint) checkSize(text []byte) {
	var compact bytes.Buffer
	_ = json.Compact(&compact, text) // It has been parsed.
	switch {
	case compact.Len() > maxConfig:
		found := l.errorf(groupRunTime, "",
			"release config must be less than 16k, and this has %d bytes without its white space", compact.Len())
		found.identity = "size"
	case len(text) > maxConfig:
		found := l.warnf(groupRunTime, "",
			"it has %d bytes, and fits the limit of 16k only if it is annotated without its white space", len(text))
		found.identity = "size"
	}
}

// A schemaCheck finds every unknown key, repeated key and value of the wrong type. encoding/json names only the
// first, so an old one would hide a new one.
type schemaCheck struct {
	*lint
	text []byte
}

// A location is the keys that lead to a value. An item of a list has the list's location.
type location []string

func (at location) String() string { return strings.Join(at, ".") }

func (at location) child(key string) location { return append(at[:len(at):len(at)], key) }

// entry returns the entry that holds the value, such as verify.e2e-aks, or "" if there is none.
func (at location) entry() string {
	if len(at) < 2 {
		return ""
	}
	return strings.ToLower(at[0]) + "." + at[1]
}

// freeForm is the type of a value that may hold anything.
var freeForm = reflect.TypeFor[json.RawMessage]()

func (c schemaCheck) checkValue(value gjson.Result, want reflect.Type, at location) {
	if want.Kind() == reflect.Pointer {
		want = want.Elem()
	}
	switch {
	case value.IsObject() && (want == freeForm || want.Kind() == reflect.Struct || want.Kind() == reflect.Map):
		c.checkObject(value, want, at)
	case value.IsArray() && want.Kind() == reflect.Slice:
		if want != freeForm {
			want = want.Elem()
		}
		for _, item := range value.ForEach {
			c.checkValue(item, want, at)
		}
	default:
		err := json.Unmarshal([]byte(value.Raw), reflect.New(want).Interface())
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			found := c.cannotParse(c.text[:value.Index], fmt.Sprintf("a %s stands where a %s belongs", wrong.Value, want.Kind()))
			found.identity += " in " + at.String()
			found.entry = at.entry()
		}
	}
}

func (c schemaCheck) checkObject(object gjson.Result, want reflect.Type, at location) {
	seen := map[string]bool{}
	for key, value := range object.ForEach {
		name, valueType := lookUpKey(want, key.Str)
		if valueType == nil {
			c.unknownField(key.Str, at)
			continue
		}
		child := at.child(key.Str)
		if seen[name] {
			found := c.errorf(groupTrap, "", "duplicate field %q: the later one wins, so keep one", child)
			found.entry = child.entry()
		}
		seen[name] = true
		c.checkValue(value, valueType, child)
	}
}

func (c schemaCheck) unknownField(key string, at location) {
	where := "at the top level"
	if len(at) > 0 {
		where = "in " + at.String()
	}
	found := c.errorf(groupPresubmit, "", "unknown field %q, which the controller would ignore: it is %s", key, where)
	found.entry = at.entry()
}

// lookUpKey returns the name under which encoding/json stores a key of an object, and the type of its value. The type
// is nil if the key is unknown.
func lookUpKey(object reflect.Type, key string) (string, reflect.Type) {
	if object == freeForm {
		return key, freeForm
	}
	if object.Kind() == reflect.Map {
		return key, object.Elem()
	}
	for _, field := range reflect.VisibleFields(object) {
		name := field.Tag.Get("json")
		if name == "" {
			name = field.Name
		}
		if !field.Anonymous && strings.EqualFold(name, key) {
			return name, field.Type
		}
	}
	return key, nil
}
