package bundle_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	olmsemver "github.com/blang/semver/v4"
	olmv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/pkg/bundle"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// The paths, and some lines, of the bundle in testdata.
const (
	csvPath       = "manifests/multicluster-engine.v2.10.5.clusterserviceversion.yaml"
	extrasPath    = "extras/2.10.5.json"
	replacesLine  = "  replaces: multicluster-engine.v2.10.4\n"
	skipRangeLine = "    olm.skipRange: '>=2.8.0 <2.10.5'\n"
)

// imageOf returns an image that is only ever a name: nothing fetches it or its source.
func imageOf(letter string) bundle.Image {
	return bundle.Image{
		Repository: "example.com/team/operator",
		Digest:     "sha256:" + strings.Repeat(letter, 64),
		Source: nightly.Source{
			Repository: "https://example.com/openshift/hypershift", Commit: strings.Repeat(letter, 40),
		},
	}
}

var imageA, imageB = imageOf("a"), imageOf("b")

// tree returns the content of each file under dir, by path.
func tree(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	tasktest.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = string(tasktest.ReadFile(t, dir, path))
		}
		return err
	}))
	return files
}

// edited returns files with the replacements made in their names and contents.
func edited(files map[string]string, pairs ...string) map[string]string {
	replacer, changed := strings.NewReplacer(pairs...), map[string]string{}
	for name, text := range files {
		changed[replacer.Replace(name)] = replacer.Replace(text)
	}
	return changed
}

// sampleBundle returns the files of the bundle in testdata, with the replacements made.
func sampleBundle(t *testing.T, pairs ...string) map[string]string {
	return edited(tree(t, "testdata/bundle"), pairs...)
}

func write(t *testing.T, edit *bundle.Edit, err error) {
	t.Helper()
	tasktest.NoError(t, err)
	tasktest.NoError(t, edit.Write())
}

// slowBundleChecks are added by the long tests.
var slowBundleChecks []func(t *testing.T, dir string)

// wantUpgrade reads a bundle's CSV as operator-framework's type, and checks its edge from the old version.
func wantUpgrade(t *testing.T, dir, old string) *olmv1alpha1.ClusterServiceVersion {
	t.Helper()
	for _, check := range slowBundleChecks {
		check(t, dir)
	}
	paths := tasktest.Must(filepath.Glob(dir + "/manifests/*clusterserviceversion.y*ml"))
	if len(paths) != 1 {
		t.Fatalf("want one CSV, got %q", paths)
	}
	csv := new(olmv1alpha1.ClusterServiceVersion)
	tasktest.NoError(t, yaml.Unmarshal(tasktest.ReadFile(t, paths[0]), csv))
	inRange, err := olmsemver.ParseRange(csv.Annotations["olm.skipRange"])
	skipsOld := err == nil && inRange(olmsemver.MustParse(old))
	replacesOld := strings.HasSuffix(csv.Spec.Replaces, ".v"+old)
	if !skipsOld && !replacesOld {
		t.Errorf("there is no edge from %s", old)
	}
	return csv
}
