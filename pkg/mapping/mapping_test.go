package mapping_test

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/mapping"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// components returns an object with a list of components. The names are separated by spaces.
func components(names string) string {
	const format = `{"name": %q, "containerImage": "example.com/a@sha256:ab", "destination-imagestream": "team/nightly"}`
	var items []string
	for name := range strings.FieldsSeq(names) {
		items = append(items, fmt.Sprintf(format, name))
	}
	return `{"components": [` + strings.Join(items, ",") + `]}`
}

func mappingOf(object string) string { return `{"mapping": ` + object + `}` }

func TestIntersection(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		built, mapped, kept string
		strict              bool
		logged, complaint   string
		code                reason.Code
	}{
		"both sides":  {built: "b a cli", mapped: "a b", kept: `["a","b"]`, logged: "does not name them: cli"},
		"destination": {built: "a", mapped: "a", kept: `["a"]`, logged: "a goes to imagestream team/nightly"},
		"near miss":   {built: "a operator", mapped: "a operater", complaint: "operater (did you mean operator?)"},
		"a part":      {built: "a api-main cli", mapped: "a api", complaint: "api (did you mean api-main?)"},
		"not built":   {built: "a cli", mapped: "a operator", kept: `["a"]`, logged: "lacks them: operator"},
		"like a kept": {built: "operator", mapped: "operator operator2", kept: `["operator"]`},
		"all matched": {built: "a b", mapped: "a", strict: true, kept: `["a"]`},
		"strict":      {built: "a", mapped: "a b", strict: true, complaint: "the Snapshot lacks: b"},
		"no match":    {built: "api-main", mapped: "api", code: reason.NoComponents, complaint: "mean api-main?"},
		"too many":    {built: strings.Repeat("a ", 10_001), mapped: "a", code: reason.BadMapping, complaint: "10000"},

		"doubled, not mapped":   {built: "a b b", mapped: "a", kept: `["a"]`},
		"doubled, not built":    {built: "a", mapped: "a b b", kept: `["a"]`},
		"doubled in a Snapshot": {built: "a a", mapped: "a", code: reason.BadMapping, complaint: "2 times"},
	} {
		t.Run(name, func(t *testing.T) {
			log, logged := tasktest.Log()
			mapper := mapping.Mapper{FailOnEmpty: true, Strict: c.strict, Log: log}
			mapped, err := mapper.Apply(t.Context(), []byte(components(c.built)), []byte(mappingOf(components(c.mapped))))
			if c.complaint != "" {
				expect.Reason(t, err, cmp.Or(c.code, reason.UnmatchedMapping))
				tasktest.ErrorContains(t, err, c.complaint)
				return
			}
			tasktest.NoError(t, err)
			tasktest.Equal(t, gjson.GetBytes(mapped, "components.#.name").Raw, c.kept)
			tasktest.Contains(t, logged.String(), c.logged)
		})
	}
}

// entry returns data that maps the component a, with these fields.
func entry(fields string) string { return mappingOf(`{"components": [{"name": "a", ` + fields + `}]}`) }

func TestBadInputIsRefused(t *testing.T) {
	t.Parallel()
	snapshot, data := components("a"), mappingOf(components("a"))
	for _, c := range []struct{ snapshot, data, complaint string }{
		{"[", data, "reading the snapshot: not valid JSON"},
		{snapshot, "[", "reading the data: not valid JSON"},
		{snapshot, mappingOf("[]"), "mapping must be an object, not a list"},
		{`{"components": {}}`, data, "the components of the snapshot must be a list"},
		{snapshot, mappingOf(`{"components": [{"name": 1}]}`), "item 1 of the mapping has the number 1 for its name"},
		{snapshot, mappingOf(`{"defaults": {"tags": "a"}}`), "reading mapping.defaults: tags must be a list"},
		{snapshot, entry(`"release-version": 1.10`), "release-version must be text, not a YAML number; put it in quotes"},
		{snapshot, entry(`"releaseVersion": "1.0.0"`), "did you mean release-version?"},
		{snapshot, entry(`"release-versio": "1.0.0"`), "did you mean release-version?"},
		{snapshot, entry(`"destination-imagestream": {}`), "destination-imagestream must be text"},
	} {
		_, err := mapping.Mapper{}.Apply(t.Context(), []byte(c.snapshot), []byte(c.data))
		expect.Reason(t, err, reason.BadMapping, c.complaint)
	}
	_, err := mapping.Mapper{}.Apply(t.Context(), []byte(snapshot), []byte(entry(`"containerImage": "example.com/a:v1"`)))
	tasktest.Equal(t, reason.Of(err), reason.Reason{Code: reason.BadImage, Subject: "a"})
}

func TestAnEntryForAnotherPipelineIsOnlyWarnedOf(t *testing.T) {
	t.Parallel()
	log, logged := tasktest.Log()
	built := `{"components": [{"name": "a", "containerImage": "example.com/a@sha256:ab"}, {"name": "operator"}]}`
	data := entry(`"releaseVersion": "1"}, {"name": "operater"`)
	_, err := mapping.Mapper{Log: log}.Apply(t.Context(), []byte(built), []byte(data))
	tasktest.NoError(t, err)
	tasktest.Contains(t, logged.String(), "did you mean release-version?", "did you mean operator?")
	tasktest.Lacks(t, logged.String(), "did you mean destination-imagestream")
}

func TestAMapperWithoutARegistry(t *testing.T) {
	t.Parallel()
	for _, mapper := range []mapping.Mapper{{InspectImages: true}, {ImplicitTimestampTag: true}} {
		_, err := mapper.Apply(t.Context(), nil, nil)
		tasktest.ErrorContains(t, err, "the Mapper has no Registry")
	}
	for _, variable := range []string{"timestamp", "oci_version", "labels.a", "incrementer"} {
		data := entry(`"repositories": [{"url": "example.com/out", "tags": ["{{ ` + variable + ` }}"]}]`)
		_, err := mapping.Mapper{}.Apply(t.Context(), []byte(components("a")), []byte(data))
		expect.Reason(t, err, reason.BadMapping, "the Mapper has no Registry")
	}
}

func TestAStoppedMapperGivesNoSnapshot(t *testing.T) {
	t.Parallel()
	stopped, stop := context.WithCancel(t.Context())
	stop()
	_, err := mapping.Mapper{}.Apply(stopped, []byte(components("a")), []byte(mappingOf(components("a"))))
	expect.Is(t, err, context.Canceled)
}
