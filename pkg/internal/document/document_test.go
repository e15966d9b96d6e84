package document_test

import (
	"encoding/json"
	"fmt"
	"log"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/internal/expect"
)

func Example() {
	weak := document.Object{"tags": []any{"b"}, "version": json.Number("1.10")}
	strong := document.Object{"tags": []any{"a", "b"}, "version": nil}
	text, err := document.Encode(document.Merge(weak, strong))
	if err != nil {
		log.Fatal(err)
	}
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

// randomObject returns an object as Parse gives it. The same seed gives the same object.
func randomObject(seed int) document.Object {
	text := expect.Must(json.Marshal(objects(3).Example(seed)))
	return expect.Must(document.Parse(text))
}

// The rule of collect-data, and that of apply-mapping, in jq's own terms.
const mergeInJQ = `def merge($weak; $strong):
  if $strong == null then $weak
  elif [$weak, $strong | type] == ["object", "object"] then
    $weak + ($strong | with_entries(.value = merge($weak[.key]; .value)))
  elif [$weak, $strong | type] == ["array", "array"] then $weak + $strong | unique
  else $strong end;
[merge(.[0]; .[1]), .[0] * .[1]]`

func TestMergeAgreesWithJQ(t *testing.T) {
	t.Parallel()
	jq := expect.Witness(t, "jq")
	var input []byte
	var ours []string
	for seed := range 2000 {
		a, b := randomObject(2*seed), randomObject(2*seed+1)
		ours = append(ours, string(expect.Must(document.Encode([]any{document.Merge(a, b), document.Overlay(a, b)}))))
		input = append(input, expect.Must(document.Encode([]any{a, b}))...)
	}
	file := filepath.Join(expect.Dir(t, map[string]string{"pairs": string(input)}), "pairs")
	theirs := expect.Command(t, nil, jq, "--compact-output", "--sort-keys", mergeInJQ, file)
	expect.Equal(t, ours, slices.Collect(strings.Lines(theirs)))
}

func TestMergingChangesNeitherArgument(t *testing.T) {
	t.Parallel()
	for seed := range 100 {
		a, b := randomObject(seed), randomObject(seed+1)
		document.Merge(a, b)
		document.Overlay(a, b)
		expect.Equal(t, a, randomObject(seed))
		expect.Equal(t, b, randomObject(seed+1))
	}
}

func TestParseRefuses(t *testing.T) {
	t.Parallel()
	deepObjects := strings.Repeat(`{"a":`, 101) + "1" + strings.Repeat("}", 101)
	deepLists := `{"a":` + strings.Repeat("[", 101) + strings.Repeat("]", 101) + "}"
	for _, c := range []struct{ text, complaint string }{
		{`{"a": 1} {}`, "more text follows"},
		{`{"a": `, "not valid JSON: unexpected EOF"},
		{`[1]`, "found a list"},
		{`"a"`, "found text"},
		{`1.10`, "found the number 1.10"},
		{`true`, "found true"},
		{deepObjects, "limit of 100 levels"},
		{deepLists, "limit of 100 levels"},
	} {
		_, err := document.Parse([]byte(c.text))
		expect.ErrorContains(t, err, c.complaint)
	}
}

func TestNothingIsAnEmptyObject(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"", " \n", "null"} {
		expect.Equal(t, expect.Must(document.Parse([]byte(text))), document.Object{})
	}
}

func TestValuesAreWrittenAsTheyWereRead(t *testing.T) {
	t.Parallel()
	const text = `{"a":1.10,"b":12345678901234567890,"c":"<&>"}` + "\n"
	expect.Equal(t, string(expect.Must(document.Encode(expect.Must(document.Parse([]byte(text)))))), text)
}

type settings struct {
	Text   string            `json:"text"`
	Flag   bool              `json:"flag"`
	Count  int               `json:"count"`
	List   []string          `json:"list"`
	Object map[string]string `json:"object"`
}

func TestAWrongTypeIsExplained(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ text, complaint string }{
		{`{"text": 1.10}`, "text must be text, not a YAML number; put it in quotes"},
		{`{"text": false}`, "put it in quotes"},
		{`{"flag": "true"}`, "flag must be true or false, without quotes"},
		{`{"count": "1"}`, "count must be a whole number"},
		{`{"list": "a"}`, "list must be a list"},
		{`{"object": []}`, "object must be an object"},
		{`[]`, "the value must be an object"},
		{`{`, "unexpected end"},
	} {
		expect.ErrorContains(t, document.Decode([]byte(c.text), new(settings)), c.complaint)
	}
}

func TestQuotesAreAdvisedOnlyWhereTheyHelp(t *testing.T) {
	t.Parallel()
	for _, text := range []string{`{"text": []}`, `{"list": 1}`} {
		expect.Lacks(t, document.Decode([]byte(text), new(settings)).Error(), "put it in quotes")
	}
}

func TestKeysAreCaseSensitive(t *testing.T) {
	t.Parallel()
	var got settings
	expect.NoError(t, document.Convert(document.Object{"Text": "a", "count": 1}, &got))
	expect.Equal(t, got, settings{Count: 1})
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"a": [1.10, {"b": null}], "c": "<"}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if object, err := document.Parse(text); err == nil {
			expect.Equal(t, expect.Must(document.Parse(expect.Must(document.Encode(object)))), object)
		}
	})
}
