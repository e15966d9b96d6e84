package document_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func Example() {
	weak, _ := document.Parse([]byte(`{"tags": ["b"], "version": 1.10}`))
	strong, _ := document.Parse([]byte(`{"tags": ["a", "b"], "version": null}`))
	text, _ := document.Encode(document.Merge(weak, strong))
	fmt.Print(string(text))
	// Output: {"tags":["a","b"],"version":1.10}
}

func values(depth int) *rapid.Generator[any] {
	scalars := rapid.SampledFrom([]any{nil, true, false, 0, 1, 2, 10, -1, 1.5, "", "a", "B", "é", "10"})
	if depth == 0 {
		return scalars
	}
	return rapid.OneOf(scalars, rapid.SliceOfN(values(depth-1), 0, 3).AsAny(), objects(depth-1).AsAny())
}

func objects(depth int) *rapid.Generator[document.Object] {
	return rapid.MapOfN(rapid.SampledFrom([]string{"a", "b", "c"}), values(depth), 0, 3)
}

// The rule of collect-data, and that of apply-mapping, in jq's own terms.
const mergeInJQ = `def merge($weak; $strong):
  if $strong == null then $weak
  elif [$weak, $strong | type] == ["object", "object"] then $weak + ($strong | with_entries(.value = merge($weak[.key]; .value)))
  elif [$weak, $strong | type] == ["array", "array"] then $weak + $strong | unique
  else $strong end;
[merge(.[0]; .[1]), .[0] * .[1]]`

func TestMergeAgreesWithJQ(t *testing.T) {
	jq := tasktest.Witness(t, "jq")
	var input []byte
	var ours []string
	for seed := range 2000 {
		parse := func(seed int) document.Object {
			return tasktest.Must(document.Parse(tasktest.Must(json.Marshal(objects(3).Example(seed)))))
		}
		a, b := parse(2*seed), parse(2*seed+1)
		ours = append(ours, string(tasktest.Must(document.Encode([]any{document.Merge(a, b), document.Overlay(a, b)}))))
		input = append(input, tasktest.Must(document.Encode([]any{a, b}))...)
	}
	file := filepath.Join(tasktest.Dir(t, map[string]string{"pairs": string(input)}), "pairs")
	tasktest.Equal(t, ours, slices.Collect(strings.Lines(tasktest.Command(t, nil, jq, "--compact-output", "--sort-keys", mergeInJQ, file))))
}

func TestParseRefuses(t *testing.T) {
	for text, complaint := range map[string]string{
		`{"a": 1} {}`: "more text follows", `[1]`: "found a list", `{"a": `: "not valid JSON",
		strings.Repeat(`{"a":`, 200) + "1" + strings.Repeat("}", 200): "limit of 100 levels",
	} {
		_, err := document.Parse([]byte(text))
		tasktest.ErrorContains(t, err, complaint)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"a": [1.10, {"b": null}], "c": "<"}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if object, err := document.Parse(text); err == nil {
			tasktest.Equal(t, tasktest.Must(document.Parse(tasktest.Must(document.Encode(object)))), object)
		}
	})
}
