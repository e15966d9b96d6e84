package tasks_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// collect runs the task, and returns its data directory too.
func collect(t testing.TB, s *sandbox.Sandbox, refs konflux.References, args ...string) (tasktest.Outcome, string) {
	dir := t.TempDir()
	env := []string{"KUBECONFIG=" + s.WriteFile("kubeconfig", s.Konflux.Kubeconfig(sandbox.AdminToken))}
	args = slices.Concat(tasktest.ReferenceArgs(refs), []string{"--dataDir=" + dir}, args)
	return runTask(t, "collect-data", env, args...), dir
}

// Konflux lets the Releases of these cases, by number, override a key of the admission. We refuse them.
var refused = map[string]string{"03": "destination-imagestream", "04": "containerImage", "05": "release-version"}

// The want files are what Konflux's own task gave.
func TestCollectData_SameAsKonflux(t *testing.T) {
	for _, entry := range tasktest.Must(os.ReadDir("collect-data/testdata")) {
		t.Run(entry.Name(), func(t *testing.T) {
			t.Parallel()
			read := func(name string) string {
				text, _ := os.ReadFile(filepath.Join("collect-data/testdata", entry.Name(), name))
				return string(text)
			}
			s := tasktest.Sandbox(t)
			for document := range strings.SplitSeq(read("resources.yaml"), "\n---\n") {
				var object any // in YAML 1.2, since the cases use n as a key
				tasktest.NoError(t, yaml.Unmarshal([]byte(document), &object))
				s.Konflux.PutYAML(string(tasktest.Must(json.Marshal(object))))
			}
			ref := func(kind string) string { return kube.RefOf(s.Konflux.List(kind)[0]).String() }
			refs := konflux.References{
				Release: ref("Release"), ReleasePlan: ref("ReleasePlan"), Admission: ref("ReleasePlanAdmission"),
				Config: ref("ReleaseServiceConfig"), Snapshot: ref("Snapshot"),
			}
			var args []string
			for name, value := range gjson.Parse(read("params.json")).Map() {
				args = append(args, "--"+name+"="+value.Str)
			}
			outcome, dir := collect(t, s, refs, args...)

			var files []string
			tasktest.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
				if entry.IsDir() {
					path += "/"
				}
				files = append(files, path)
				return err
			}))
			complaint := strings.TrimSpace(read("want-error.txt"))
			if key := refused[entry.Name()[:2]]; key != "" {
				complaint = "Found disallowed key: mapping.components[]." + key + " in resource Release"
			}
			if complaint != "" {
				outcome.Failed(t, 1, strings.Split(complaint, "\n")...)
				tasktest.Equal(t, files, []string{"./"})
				return
			}
			outcome.Succeeded(t)
			want := gjson.Parse(read("want.json"))
			for _, document := range []string{"data", "snapshotSpec"} {
				tasktest.EqualJSON(t, string(tasktest.ReadFile(t, dir, outcome.Results[document])), want.Get(document).Raw)
			}
			delete(outcome.Results, "sourceDataArtifact")
			tasktest.EqualJSON(t, string(tasktest.Must(json.Marshal(outcome.Results))), want.Get("results").Raw)
			tasktest.EqualJSON(t, string(tasktest.Must(json.Marshal(files[1:]))), want.Get("files").Raw)
		})
	}
}

func TestCollectData_Warnings(t *testing.T) {
	t.Parallel()
	s, sample := tasktest.Sample(t)
	s.Konflux.Delete("ReleaseServiceConfig")
	s.Konflux.Patch("Release", `spec: {snapshot: another}`)
	outcome, _ := collect(t, s, sample.References)
	outcome.Succeeded(t, "WARNING: ReleaseServiceConfig release-service/release-service-config does not exist",
		"WARNING: the objects do not belong together: Release nightly-x7k2p is for Snapshot another",
		`policy "hypershift-nightly" is not evaluated`)
}

func TestCollectData_SubdirectoryStaysInside(t *testing.T) {
	t.Parallel()
	s, sample := tasktest.Sample(t)
	absolute := filepath.Join(t.TempDir(), "a")
	for subdirectory, complaint := range map[string]string{
		"../up":  "path must stay under",
		absolute: "path must be relative to",
	} {
		outcome, _ := collect(t, s, sample.References, "--subdirectory="+subdirectory)
		outcome.Refused(t, "bad-param", complaint)
	}
}

func TestCollectData_PushSecret(t *testing.T) {
	t.Parallel()
	s, sample := tasktest.Sample(t)
	s.Registry.RequireLogin("user", "secret")
	store := "--ociStorage=" + s.Registry.Host + "/team/artifacts"
	outcome, _ := collect(t, s, sample.References, store)
	outcome.Refused(t, "forbidden", "push secret")
	authFile := s.WriteFile("auth", sandbox.AuthFile(s.Registry.Host+"/team", "user", "secret"))
	outcome, _ = collect(t, s, sample.References, store, "--authfile="+authFile)
	outcome.Succeeded(t)
	tasktest.Contains(t, outcome.Results["sourceDataArtifact"], "oci:"+s.Registry.Host+"/team/artifacts@sha256:")
}
