package mapping_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/mapping"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func Example() {
	mapped, _ := mapping.Mapper{}.Apply(context.Background(),
		[]byte(`{"components": [{"name": "cli"}, {"name": "operator", "containerImage": "example.com/operator@sha256:ab"}]}`),
		[]byte(`{"mapping": {"components": [{"name": "operator", "release-version": "0.0.1"}]}}`))
	fmt.Print(string(mapped))
	// Output: {"components":[{"containerImage":"example.com/operator@sha256:ab","name":"operator","release-version":"0.0.1"}]}
}

func components(names ...string) string {
	for i, name := range names {
		names[i] = fmt.Sprintf(`{"name": %q, "containerImage": "example.com/a@sha256:ab", "destination-imagestream": "team/nightly"}`, name)
	}
	return `{"components": [` + strings.Join(names, ",") + `]}`
}

func TestIntersection(t *testing.T) {
	for name, c := range map[string]struct {
		built, mapped, kept string
		strict              bool
		logged, complaint   string
	}{
		"both sides":            {built: "b a cli", mapped: "a b", kept: `["a","b"]`, logged: "the mapping does not name them: cli"},
		"destination":           {built: "a", mapped: "a", kept: `["a"]`, logged: "Component a goes to imagestream team/nightly"},
		"near miss":             {built: "a operator", mapped: "a operater", kept: `["a"]`, logged: "operater (did you mean operator?)"},
		"strict":                {built: "a", mapped: "a b", strict: true, complaint: "the Snapshot lacks: b"},
		"no match":              {built: "operator-main", mapped: "operator", complaint: "did you mean operator-main?"},
		"doubled, not mapped":   {built: "a b b", mapped: "a", kept: `["a"]`},
		"doubled, not built":    {built: "a", mapped: "a b b", kept: `["a"]`},
		"doubled in a Snapshot": {built: "a a", mapped: "a", complaint: "in the Snapshot 2 times"},
		"too many":              {built: strings.Repeat("a ", 10_001), mapped: "a", complaint: "the limit is 10000"},
	} {
		t.Run(name, func(t *testing.T) {
			log, logged := tasktest.Log()
			mapped, err := mapping.Mapper{FailOnEmpty: true, Strict: c.strict, Log: log}.Apply(t.Context(),
				[]byte(components(strings.Fields(c.built)...)), []byte(`{"mapping": `+components(strings.Fields(c.mapped)...)+`}`))
			if c.complaint != "" {
				tasktest.ErrorContains(t, err, c.complaint)
				return
			}
			tasktest.NoError(t, err)
			tasktest.Equal(t, gjson.GetBytes(mapped, "components.#.name").Raw, c.kept)
			tasktest.Contains(t, logged.String(), c.logged)
		})
	}
}
