package mapping_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	kyaml "sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/mapping"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// apply maps one component, op, and returns it. The mapping is YAML in which R/ stands for the registry.
func apply(t *testing.T, s *sandbox.Sandbox, m mapping.Mapper, image sandbox.Image, yaml string) (gjson.Result, error) {
	m.Registry = tasktest.Must(registry.New(tasktest.Quick, registry.Options{}))
	spec := fmt.Sprintf(`{"components": [{"name": "op", "containerImage": %q}]}`, s.Registry.Push("op", image))
	data := tasktest.Must(kyaml.YAMLToJSON([]byte("mapping: " + strings.ReplaceAll(yaml, "R/", s.Registry.Host+"/"))))
	mapped, err := m.Apply(t.Context(), []byte(spec), data)
	return gjson.GetBytes(mapped, "components.0"), err
}

// op returns a mapping that gives the component these fields.
func op(fields string) string { return "{components: [{name: op, " + fields + "}]}" }

// tagged returns a mapping that gives the component one repository with one tag.
func tagged(template string) string {
	return op(fmt.Sprintf(`repositories: [{url: R/out, tags: [%q]}]`, template))
}

var labelled = sandbox.Image{Created: time.Unix(1000, 0), Labels: map[string]string{
	"name":    "op",
	"nested":  "x-{{ labels.name }}",
	"loop":    "{{ labels.loop }}",
	"growing": "{{labels.growing}}{{labels.growing}}",
	"long":    strings.Repeat("x", 5000),
}}

func TestTemplates(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	for _, tag := range []string{"out:v1-4", "out:v1-20260101", "out:v1-9x", "out:12", "other:v1-7"} {
		s.Registry.Push(tag, sandbox.Image{})
	}
	const tags = "repositories.0.tags"
	for _, c := range []struct{ mapping, path, want string }{
		{tagged("{{labels.nested}}"), tags, `["x-op"]`},
		{op(`source: {git: {revision: main}}, repositories: [{tags: ["{{ git_short_sha }}"]}]`), tags, `["main"]`},
		{tagged("{{ oci_version }}"), tags, `["unknown"]`},
		{tagged("v1-{{ incrementer }}"), tags, `["v1-5"]`},
		{tagged("v1-{{ incrementer }}-rc"), tags, `["v1-1-rc"]`},
		{op(`repositories: [{url: R/new, tags: ["v1-{{ incrementer }}"]}]`), tags, `["v1-1"]`},
		{op(`timestampFormat: "%-", repositories: [{url: R/out, tags: [a]}]`), tags, `["a"]`},
		{
			op(`componentTags: ["v1-{{ component-incrementer }}"], repositories: [{url: R/out}, {url: R/other}]`),
			"repositories.#.tags", `[["v1-8"],["v1-8"]]`,
		},
		{
			op(`staged: {files: [{source: a}, {filename: "{{ labels.name }}-{{ timestamp }}.iso", source: b}]}`),
			"staged.files", `[{"source":"a"},{"filename":"op-1000.iso","source":"b"}]`,
		},
		{
			`{defaults: {contentGateway: {a: 1, l: [z]}}, components: [{name: op, contentGateway: {l: [b]}}]}`,
			"contentGateway", `{"a":1,"l":["b","z"]}`,
		},
	} {
		component, err := apply(t, s, mapping.Mapper{}, labelled, c.mapping)
		tasktest.NoError(t, err)
		tasktest.Equal(t, component.Get(c.path).Raw, c.want)
	}
}

func TestBadTemplatesAreRefused(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	for _, c := range []struct{ mapping, complaint string }{
		{tagged("{{ labels.loop }}"), "refer to itself"},
		{tagged("{{ labels.growing }}"), "refer to itself"},
		{tagged("{{ labels.long }}"), "4096 characters"},
		{tagged("{{ git_sha }}"), "no source.git.revision"},
		{tagged("{{ gitsha }}"), "unknown or empty: gitsha"},
		{op(`componentTags: [1.10]`), "put it in quotes"},
		{op(`repositories: [null]`), "an empty item"},
		{op(`staged: {files: [null]}`), "an empty item"},
		{op(`staged: {files: [{filename: "{{ incrementer }}"}]}`), "unknown or empty: incrementer"},
		{op(`repositories: [{url: R/NOT VALID, tags: ["{{ incrementer }}"]}]`), "list-tags failed"},
		{op(`timestampFormat: "%10Y", staged: {files: [{filename: "{{ timestamp }}"}]}`), "is not supported"},
	} {
		_, err := apply(t, s, mapping.Mapper{}, labelled, c.mapping)
		expect.Reason(t, err, reason.BadMapping, "component op", c.complaint)
	}
}

func TestABadImageFailsOnlyWhereItIsUsed(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	inspecting := mapping.Mapper{InspectImages: true}
	badDate := sandbox.Image{Labels: map[string]string{"build-date": "yesterday"}}
	_, err := apply(t, s, inspecting, badDate, tagged("a"))
	tasktest.NoError(t, err)
	_, err = apply(t, s, inspecting, badDate, tagged("{{ timestamp }}"))
	expect.Reason(t, err, reason.BadMapping, `"yesterday"`)

	_, err = apply(t, s, inspecting, sandbox.Image{Platforms: []string{"unknown/unknown"}}, tagged("a"))
	expect.Reason(t, err, reason.BadImage, "No architectures were discovered for component op")
}

func TestImplicitTimestampTag(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	mapper := mapping.Mapper{ImplicitTimestampTag: true}
	component, err := apply(t, s, mapper, labelled, tagged("z"))
	tasktest.NoError(t, err)
	tasktest.Equal(t, component.Get("repositories.0.tags").Raw, `["1000","z"]`)

	_, err = apply(t, s, mapper, sandbox.Image{}, tagged("z"))
	expect.Reason(t, err, reason.BadMapping, "addImplicitTimestampTag")
	_, err = apply(t, s, mapper, labelled, op(`timestampFormat: "%T", repositories: [{url: R/out}]`))
	expect.Reason(t, err, reason.BadMapping, "00:16:40")
}

func TestAnIncrementerDoesNotGuess(t *testing.T) {
	t.Parallel()
	for status, phrases := range map[int][]string{
		// Quay answers 401 for a repository that does not exist.
		http.StatusUnauthorized: {"either the repository does not exist", "create it first", "credentials for it"},
		http.StatusBadRequest:   {"list-tags failed"},
	} {
		s := tasktest.Sandbox(t)
		s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
			if strings.HasSuffix(r.URL.Path, "/tags/list") {
				w.WriteHeader(status)
				return
			}
			next.ServeHTTP(w, r)
		})
		_, err := apply(t, s, mapping.Mapper{}, labelled, tagged("v1-{{ incrementer }}"))
		tasktest.ErrorContains(t, err, phrases...)
	}
}

func TestARepositoryIsListedOnce(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	var listings atomic.Int32
	s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/tags/list") {
			listings.Add(1)
		}
		next.ServeHTTP(w, r)
	})
	twice := op(`repositories: [{url: R/out, tags: ["a{{ incrementer }}", "b{{ component-incrementer }}"]}]`)
	_, err := apply(t, s, mapping.Mapper{}, labelled, twice)
	tasktest.NoError(t, err)
	tasktest.Equal(t, listings.Load(), 1)
}

func TestNoRegistryUnlessATemplateNeedsIt(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	s.Intercept(func(_ string, _ http.ResponseWriter, r *http.Request, _ http.Handler) {
		t.Errorf("it asked for %s", r.URL)
	})
	component, err := apply(t, s, mapping.Mapper{}, sandbox.Image{}, tagged("{{ digest_sha }}-{{ release_timestamp }}"))
	tasktest.NoError(t, err)
	_, digest, _ := strings.Cut(component.Get("containerImage").Str, "@sha256:")
	tasktest.Contains(t, component.Get("repositories.0.tags.0").Str, digest+"-")
}
