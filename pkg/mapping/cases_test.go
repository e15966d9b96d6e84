package mapping_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/mapping"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

type rawManifest struct {
	text      string
	mediaType types.MediaType
}

func (m rawManifest) RawManifest() ([]byte, error)        { return []byte(m.text), nil }
func (m rawManifest) MediaType() (types.MediaType, error) { return m.mediaType, nil }

// serveImages pushes real images like those that a case describes, and returns how to rewrite the case for them.
func serveImages(s *sandbox.Sandbox, described gjson.Result) *strings.Replacer {
	const host = "registry.example.com/"
	pairs := []string{host + "tenant/", s.Registry.Host + "/tenant/", host + "out/", s.Registry.Host + "/out/"}
	s.Registry.Push("tenant/op:another", sandbox.Image{})
	push := func(ref string, manifest rawManifest) {
		repository, madeUp, _ := strings.Cut(strings.TrimPrefix(ref, host), "@sha256:")
		_, digest, _ := strings.Cut(s.Registry.PushBuilt(repository, manifest), "@sha256:")
		pairs = append(pairs, madeUp, digest)
	}
	for ref, spec := range described.Get("images").ForEach {
		if spec.Get("manifests").Exists() {
			continue
		}
		image := sandbox.Image{Created: spec.Get("created").Time(), ConfigType: spec.Get("configMediaType").Str}
		_ = json.Unmarshal([]byte(spec.Get("{labels,env}").Raw), &image)
		built := image.Build("linux/" + cmp.Or(spec.Get("architecture").Str, "amd64"))
		repository, _, _ := strings.Cut(strings.TrimPrefix(ref.Str, host), "@")
		s.Registry.PushBuilt(strings.Split(repository, ":")[0], built)
		// The annotations go in as text, to keep their order.
		text := strings.TrimSuffix(string(tasktest.Must(built.RawManifest())), "}") + `,"annotations":` + cmp.Or(spec.Get("annotations").Raw, "{}") + "}"
		push(ref.Str, rawManifest{text, types.OCIManifestSchema1})
	}
	for ref, spec := range described.Get("images").ForEach {
		if children := spec.Get("manifests"); children.Exists() {
			push(ref.Str, rawManifest{`{"schemaVersion":2,"manifests":` + strings.NewReplacer(pairs...).Replace(children.Raw) + "}", types.OCIImageIndex})
		}
	}
	for repository, tags := range described.Get("tags").ForEach {
		for _, tag := range tags.Array() {
			s.Registry.Push(strings.TrimPrefix(repository.Str, host)+":"+tag.Str, sandbox.Image{})
		}
	}
	return strings.NewReplacer(pairs...)
}

// The want files are what Konflux's own task gave.
func TestSameAsKonflux(t *testing.T) {
	for _, entry := range tasktest.Must(os.ReadDir("testdata/konflux")) {
		t.Run(entry.Name(), func(t *testing.T) {
			rewrite := strings.NewReplacer()
			read := func(name string) string {
				text, _ := os.ReadFile(filepath.Join("testdata/konflux", entry.Name(), name))
				return strings.TrimSpace(rewrite.Replace(string(text)))
			}
			rewrite = serveImages(tasktest.Sandbox(t), gjson.Parse(read("image.json")))
			params := gjson.Parse(read("params.json"))
			mapped, err := mapping.Mapper{
				FailOnEmpty: params.Get("failOnEmptyResult").Bool(), ImplicitTimestampTag: params.Get("addImplicitTimestampTag").Bool(),
				InspectImages: true, Registry: tasktest.Must(registry.New(tasktest.Quick, registry.Options{})), Now: params.Get("now").Time,
			}.Apply(t.Context(), []byte(read("snapshot_spec.json")), []byte(read("data.json")))

			switch number, complaint := entry.Name()[:2], read("want-error.txt"); {
			case number == "09" || number == "10": // Konflux takes a name doubled on one side for a match.
				tasktest.NoError(t, err)
				tasktest.Equal(t, gjson.GetBytes(mapped, "components.#.name").Raw, `["op"]`)
			case number == "04": // The advice between these is our own.
				tasktest.ErrorContains(t, err, strings.Split(complaint, " This means")[0], strings.Split(complaint, "of the component). ")[1])
			case complaint != "":
				tasktest.ErrorContains(t, err, strings.Split(complaint, ": ")...)
			case read("want-mapped.txt") == "false":
				tasktest.Equal(t, errors.Is(err, mapping.ErrNoMapping), true)
			default:
				tasktest.NoError(t, err)
				tasktest.EqualJSON(t, string(mapped), read("want.json"))
			}
		})
	}
}
