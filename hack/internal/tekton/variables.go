package tekton

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	v1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"
	"github.com/tektoncd/pipeline/pkg/substitution"
	"github.com/tidwall/gjson"
)

// Variables holds the value of each $(NAME), under every spelling of the name.
type Variables map[string]string

// Add sets the variable prefix.name.
func (v Variables) Add(prefix, name, value string) {
	for _, spelling := range []string{"%s.%s", "%s[%q]", "%s['%s']"} {
		v[fmt.Sprintf(spelling, prefix, name)] = value
	}
}

// Apply replaces the variables in text. What it puts in is not searched again.
func (v Variables) Apply(text string) string { return substitution.ApplyReplacements(text, v) }

// Defaults returns the params that have a default, as variables.
func Defaults(params v1.ParamSpecs) Variables {
	variables := Variables{}
	for _, param := range params {
		if param.Default != nil && param.Default.Type == v1.ParamTypeString {
			variables.Add("params", param.Name, param.Default.StringVal)
		}
	}
	return variables
}

// The functions below take one of Tekton's or Kubernetes' types, which always make JSON.

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// MapText returns a copy of object with change applied to every string in it.
func MapText[T any](object T, change func(string) string) (changed T) {
	text, _ := json.Marshal(object)
	text = jsonString.ReplaceAllFunc(text, func(quoted []byte) []byte {
		quoted, _ = json.Marshal(change(gjson.ParseBytes(quoted).Str))
		return quoted
	})
	_ = json.Unmarshal(text, &changed)
	return changed
}

// Find returns every match of pattern in the strings of object, each with its groups.
func Find(object any, pattern *regexp.Regexp) (matches [][]string) {
	text, _ := json.Marshal(object)
	for _, quoted := range jsonString.FindAll(text, -1) {
		matches = append(matches, pattern.FindAllStringSubmatch(gjson.ParseBytes(quoted).Str, -1)...)
	}
	return matches
}

// OtherField returns a field that object sets and that is not among the known ones, or "" if there is none.
func OtherField(object any, known ...string) (other string) {
	text, _ := json.Marshal(object)
	for name, value := range gjson.ParseBytes(text).ForEach {
		if value.Raw != "{}" && value.Raw != "null" && !slices.Contains(known, name.Str) {
			return name.Str
		}
	}
	return ""
}

// TaskStatus matches $(tasks.NAME.status) and $(tasks.NAME.reason), with the name and the last word as its groups.
var TaskStatus = regexp.MustCompile(`\$\(tasks\.([^.()]+)\.(status|reason)\)`)
