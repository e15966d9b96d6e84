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

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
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

// caseHost is the registry that the cases name.
const caseHost = "registry.example.com/"

// A caseRegistry pushes real images like those that a case describes.
type caseRegistry struct {
	*sandbox.Registry
	// rewrites are pairs of a name or a digest in the case, and the real one.
	rewrites []string
}

// serveImages returns how to rewrite a case for the images that it has pushed.
func serveImages(s *sandbox.Sandbox, described gjson.Result) *strings.Replacer {
	r := &caseRegistry{Registry: s.Registry}
	for _, organisation := range []string{"tenant/", "out/"} {
		r.rewrites = append(r.rewrites, caseHost+organisation, r.Host+"/"+organisation)
	}
	r.Push("tenant/op:another", sandbox.Image{})
	for ref, spec := range described.Get("images").ForEach {
		if !spec.Get("manifests").Exists() {
			r.pushImage(ref.Str, spec)
		}
	}
	// An index names the real digests of its images, so it comes after them.
	for ref, spec := range described.Get("images").ForEach {
		if children := spec.Get("manifests"); children.Exists() {
			index := `{"schemaVersion":2,"manifests":` + strings.NewReplacer(r.rewrites...).Replace(children.Raw) + "}"
			r.pushManifest(ref.Str, rawManifest{index, types.OCIImageIndex})
		}
	}
	for repository, tags := range described.Get("tags").ForEach {
		for _, tag := range tags.Array() {
			r.Push(strings.TrimPrefix(repository.Str, caseHost)+":"+tag.Str, sandbox.Image{})
		}
	}
	return strings.NewReplacer(r.rewrites...)
}

func (r *caseRegistry) pushImage(ref string, spec gjson.Result) {
	image := sandbox.Image{Created: spec.Get("created").Time(), ConfigType: spec.Get("configMediaType").Str}
	_ = json.Unmarshal([]byte(spec.Get("{labels,env}").Raw), &image)
	built := image.Build("linux/" + cmp.Or(spec.Get("architecture").Str, "amd64"))
	name := strings.TrimPrefix(ref, caseHost)
	r.PushBuilt(name[:strings.IndexAny(name, ":@")], built)

	// The annotations go in as text, to keep their order.
	manifest := strings.TrimSuffix(string(tasktest.Must(built.RawManifest())), "}")
	manifest += `,"annotations":` + cmp.Or(spec.Get("annotations").Raw, "{}") + "}"
	r.pushManifest(ref, rawManifest{manifest, types.OCIManifestSchema1})
}

func (r *caseRegistry) pushManifest(ref string, manifest rawManifest) {
	repository, caseDigest, _ := strings.Cut(strings.TrimPrefix(ref, caseHost), "@sha256:")
	_, realDigest, _ := strings.Cut(r.PushBuilt(repository, manifest), "@sha256:")
	r.rewrites = append(r.rewrites, caseDigest, realDigest)
}

// The want files are what Konflux's own task gave.
func TestSameAsKonflux(t *testing.T) {
	t.Parallel()
	for _, entry := range tasktest.Must(os.ReadDir("testdata/konflux")) {
		t.Run(entry.Name(), func(t *testing.T) { runCase(t, entry.Name()) })
	}
}

func runCase(t *testing.T, name string) {
	readAsItIs := func(file string) string {
		text, _ := os.ReadFile(filepath.Join("testdata/konflux", name, file)) // A case has only the files it needs.
		return strings.TrimSpace(string(text))
	}
	rewrite := serveImages(tasktest.Sandbox(t), gjson.Parse(readAsItIs("image.json")))
	read := func(file string) string { return rewrite.Replace(readAsItIs(file)) }
	params := gjson.Parse(read("params.json"))
	mapper := mapping.Mapper{
		FailOnEmpty:          params.Get("failOnEmptyResult").Bool(),
		ImplicitTimestampTag: params.Get("addImplicitTimestampTag").Bool(),
		InspectImages:        true,
		Registry:             tasktest.Must(registry.New(tasktest.Quick, registry.Options{})),
		Now:                  params.Get("now").Time,
	}
	mapped, err := mapper.Apply(t.Context(), []byte(read("snapshot_spec.json")), []byte(read("data.json")))

	complaint := read("want-error.txt")
	switch {
	case name == "09-duplicate-in-snapshot-survives", name == "10-duplicate-in-mapping-only":
		// Konflux takes a name doubled on one side for a match.
		tasktest.NoError(t, err)
		tasktest.Equal(t, gjson.GetBytes(mapped, "components.#.name").Raw, `["op"]`)
	case name == "04-nightly-no-match-fails":
		// The advice between the start and the end is our own.
		start, _, _ := strings.Cut(complaint, " This means")
		_, end, _ := strings.Cut(complaint, "of the component). ")
		expect.Reason(t, err, reason.NoComponents, start, end)
	case complaint != "":
		tasktest.ErrorContains(t, err, strings.Split(complaint, ": ")...)
	case read("want-mapped.txt") == "false":
		tasktest.Equal(t, errors.Is(err, mapping.ErrNoMapping), true)
	default:
		tasktest.NoError(t, err)
		tasktest.EqualJSON(t, string(mapped), read("want.json"))
	}
}
