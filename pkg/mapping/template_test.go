package mapping_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	kyaml "sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/pkg/mapping"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// apply maps one component, and returns it. The mapping is YAML in which R stands for the registry.
func apply(t testing.TB, s *sandbox.Sandbox, mapper mapping.Mapper, image sandbox.Image, data string) (gjson.Result, error) {
	mapper.Registry = tasktest.Must(registry.New(tasktest.Quick, registry.Options{}))
	spec := fmt.Sprintf(`{"components": [{"name": "op", "containerImage": %q}]}`, s.Registry.Push("op", image))
	mapped, err := mapper.Apply(t.Context(), []byte(spec), tasktest.Must(kyaml.YAMLToJSON([]byte("mapping: "+strings.ReplaceAll(data, "R/", s.Registry.Host+"/")))))
	return gjson.GetBytes(mapped, "components.0"), err
}

func tagged(template string) string {
	return fmt.Sprintf(`{components: [{name: op, repositories: [{url: R/a, tags: [%q]}]}]}`, template)
}

func TestTemplates(t *testing.T) {
	s := tasktest.Sandbox(t)
	s.Registry.Push("a:v1-4", sandbox.Image{})
	s.Registry.Push("b:v1-7", sandbox.Image{})
	image := sandbox.Image{Created: time.Unix(1000, 0), Labels: map[string]string{
		"name": "op", "nested": "x-{{ labels.name }}", "loop": "{{ labels.loop }}", "growing": "{{labels.growing}}{{labels.growing}}",
	}}
	for _, c := range []struct{ data, path, want string }{
		{tagged("{{labels.nested}}"), "repositories.0.tags", `["x-op"]`},
		{tagged("{{ oci_version }}"), "repositories.0.tags", `["unknown"]`},
		{tagged("v1-{{ incrementer }}-rc"), "repositories.0.tags", `["v1-1-rc"]`},
		{`{components: [{name: op, componentTags: ["v1-{{ component-incrementer }}"], repositories: [{url: R/a}, {url: R/b}]}]}`, "repositories.#.tags", `[["v1-8"],["v1-8"]]`},
		{`{components: [{name: op, staged: {files: [{filename: "{{ labels.name }}-{{ timestamp }}.iso", source: s}]}}]}`, "staged.files", `[{"filename":"op-1000.iso","source":"s"}]`},
		{`{defaults: {contentGateway: {a: 1, l: [z]}}, components: [{name: op, contentGateway: {l: [b]}}]}`, "contentGateway", `{"a":1,"l":["b","z"]}`},
	} {
		component, err := apply(t, s, mapping.Mapper{}, image, c.data)
		tasktest.NoError(t, err)
		tasktest.Equal(t, component.Get(c.path).Raw, c.want)
	}
	for data, complaint := range map[string]string{
		tagged("{{ labels.loop }}"): "refer to itself", tagged("{{ labels.growing }}"): "refer to itself", tagged("{{ git_sha }}"): "no source.git.revision",
		`{components: [{name: op, componentTags: [1.10]}]}`:                              "put it in quotes",
		`{components: [{name: op, repositories: [null]}]}`:                               "an empty item",
		`{components: [{name: op, staged: {files: [{filename: "{{ incrementer }}"}]}}]}`: "unknown or empty: incrementer",
	} {
		_, err := apply(t, s, mapping.Mapper{}, image, data)
		tasktest.ErrorContains(t, err, "op", complaint)
	}

	component, err := apply(t, s, mapping.Mapper{ImplicitTimestampTag: true}, image, tagged("z"))
	tasktest.NoError(t, err)
	tasktest.Equal(t, component.Get("repositories.0.tags").Raw, `["1000","z"]`)
	_, err = apply(t, s, mapping.Mapper{ImplicitTimestampTag: true}, sandbox.Image{}, tagged("z"))
	tasktest.ErrorContains(t, err, "timestamp is empty")
}

func TestNoRegistryUnlessATemplateNeedsIt(t *testing.T) {
	s := tasktest.Sandbox(t)
	s.Intercept(func(_ string, _ http.ResponseWriter, r *http.Request, _ http.Handler) {
		t.Errorf("it asked for %s", r.URL)
	})
	component, err := apply(t, s, mapping.Mapper{}, sandbox.Image{}, tagged("{{ digest_sha }}-{{ release_timestamp }}"))
	tasktest.NoError(t, err)
	tasktest.Contains(t, component.Get("repositories.0.tags.0").Str, component.Get("containerImage").Str[len(s.Registry.Host+"/op@sha256:"):])
}
