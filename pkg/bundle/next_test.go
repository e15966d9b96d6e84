package bundle_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/pkg/bundle"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

var nextRelease = bundle.Release{Operator: imageA, Version: "2.10.6"}

func TestBundleTouchesOnlyWhatMustChange(t *testing.T) {
	t.Parallel()
	for name, savedAs := range map[string][]string{
		"clean":           nil,
		"CRLF":            {"\n", "\r\n"},
		"BOM":             {"apiVersion:", "\ufeffapiVersion:", "[\n", "\ufeff[\n"},
		"blank documents": {"apiVersion:", "---\n# none\n---\napiVersion:"},
	} {
		t.Run(name, func(t *testing.T) {
			before := sampleBundle(t, savedAs...)
			dir, release := tasktest.Dir(t, before), bundle.Release{Operator: imageA, Version: "2.10.6-1"}
			edit, err := bundle.Next(dir, release)
			tasktest.Equal(t, tree(t, dir), before)
			write(t, edit, err)
			// The first two pairs keep text that the later ones would match.
			tasktest.Equal(t, tree(t, dir), edited(before,
				"Née 2.10.5", "Née 2.10.5",
				`"example.com/mce", `, `"example.com/mce", `,
				"2.10.5", "2.10.6-1",
				"2.10.4", "2.10.5",
				"mce/hypershift-rhel9-operator", "team/operator",
				`"example.com/mce"`, `"example.com/team"`,
				"hypershift-rhel9-operator", "operator",
				"33333333", "aaaaaaaa",
			))
			tasktest.Equal(t, edit.Warnings, nil)
			tasktest.Equal(t, tasktest.Must(bundle.Next(dir, release)).Paths(), []string{})
			if savedAs == nil {
				wantUpgrade(t, dir, "2.10.5")
			}
		})
	}
}

func TestBundleAlwaysHasAnEdge(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		edits        []string
		wantReplaces bool
	}{
		{[]string{replacesLine, ""}, false},
		{[]string{skipRangeLine, ""}, true},
		{[]string{replacesLine, "", skipRangeLine, ""}, true},
		{[]string{replacesLine, "", ">=2.8.0", ">=2.10.6"}, true},
	} {
		dir := tasktest.Dir(t, sampleBundle(t, c.edits...))
		edit, err := bundle.Next(dir, bundle.Release{Operator: imageA, Version: "2.10.7"})
		write(t, edit, err)
		tasktest.Equal(t, wantUpgrade(t, dir, "2.10.5").Spec.Replaces != "", c.wantReplaces)
	}
}

// ownedCRDs returns a file for each CRD that a CSV owns, since a bundle without them is not valid.
func ownedCRDs(csv []byte) (files []string) {
	const format = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %s}
spec:
  group: %s
  scope: Cluster
  names: {plural: %s, kind: %s}
  versions: [{name: %s, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`
	owned := gjson.GetBytes(tasktest.Must(yaml.YAMLToJSON(csv)), "spec.customresourcedefinitions.owned")
	for _, crd := range owned.Array() {
		plural, group, _ := strings.Cut(crd.Get("name").Str, ".")
		files = append(files, fmt.Sprintf(format, crd.Get("name"), group, plural, crd.Get("kind"), crd.Get("version")))
	}
	return files
}

func TestRealBundles(t *testing.T) {
	t.Parallel()
	extras := tasktest.ReadFile(t, tasktest.PublicData(t, "acm/mce-2.10.5.image-manifest.json"))
	for old, next := range map[string]string{"2.10.5": "2.10.6-1", "5.0.0-204": "5.0.0-205"} {
		csv := tasktest.ReadFile(t, tasktest.PublicData(t, "acm/mce-"+old+".csv.yaml"))
		withoutBuild, _, _ := strings.Cut(old, "-")
		manifest := "extras/" + withoutBuild + ".json"
		files := sampleBundle(t, extrasPath, manifest, "2.10.5", old)
		files[strings.ReplaceAll(csvPath, "2.10.5", old)] = string(csv)
		files[manifest] = string(extras)
		for i, crd := range ownedCRDs(csv) {
			files[fmt.Sprintf("manifests/crd%d.yaml", i)] = crd
		}
		dir := tasktest.Dir(t, files)
		edit, err := bundle.Next(dir, bundle.Release{Operator: imageA, CLI: &imageB, Version: next})
		write(t, edit, err)
		tasktest.Lacks(t, strings.Join(edit.Warnings, "\n"), "hypershift_cli")

		after := string(tasktest.Must(json.Marshal(wantUpgrade(t, dir, old))))
		tasktest.Equal(t, strings.Count(after, imageA.Digest), 2)
		tasktest.Equal(t, strings.Count(after, imageB.Digest), 2)
		tasktest.Equal(t, strings.Count(after, next), 4)
		const versions, images, entryFields, fileHeaders = 4, 4, 10, 2
		replaces := strings.Count(string(csv), "\n  replaces:")
		tasktest.Equal(t, strings.Count(edit.Diff(), "\n+"), versions+images+entryFields+fileHeaders+replaces)
	}
}

func TestBundleWarnings(t *testing.T) {
	t.Parallel()
	const env = "                env:\n"
	const cli = "                - {name: OPERAND_IMAGE_HYPERSHIFT_CLI, value: cli}\n"
	for _, c := range []struct {
		version string
		edits   []string
		want    string
	}{
		{"2.10.6", []string{replacesLine, "  skips: [old]\n"}, "spec.skips stays as it was for 2.10.5"},
		{"2.10.6", []string{env, env + cli}, "hypershift_cli is built from the same repository"},
		{"2.10.6", []string{"extras/", "other/"}, "no directory extras"},
		{"2.11.0", nil, "leaves 2.10, but the bundle's channel is still stable-2.10"},
		{"3.10.0", nil, "leaves 2.10"},
	} {
		dir := tasktest.Dir(t, sampleBundle(t, c.edits...))
		edit := tasktest.Must(bundle.Next(dir, bundle.Release{Operator: imageA, Version: c.version}))
		tasktest.Equal(t, len(edit.Warnings), 1)
		tasktest.Contains(t, strings.Join(edit.Warnings, ""), c.want)
	}
}

func TestBundleRefusesAVersion(t *testing.T) {
	t.Parallel()
	for version, want := range map[string]string{
		"2.10.5-1": "the next is 2.10.6-1",
		"2.10.5":   "does not sort above",
		"2.11":     "is not a version",
		"2.10.6+a": "without a +",
	} {
		_, err := bundle.Next("testdata/bundle", bundle.Release{Operator: imageA, Version: version})
		tasktest.ErrorContains(t, err, want)
	}
}

func TestBundleRefusalsChangeNothing(t *testing.T) {
	t.Parallel()
	const related, version = "  - name: hypershift_operator\n", `version: "2.10.5"`
	withFile := func(path, content string) map[string]string {
		files := sampleBundle(t)
		files[path] = content
		return files
	}
	csv := sampleBundle(t)[csvPath]
	for want, before := range map[string]map[string]string{
		"is not a bundle":                sampleBundle(t, "manifests/", "other/"),
		"0 ClusterServiceVersions":       sampleBundle(t, "kind: ClusterServiceVersion", "kind: Other"),
		"2 ClusterServiceVersions":       withFile("manifests/copy.yaml", csv),
		"is not UTF-8":                   withFile(csvPath, csv+"# \xe9\n"),
		"at most 16 MiB":                 withFile(extrasPath, strings.Repeat(" ", 16<<20+1)),
		"is not a plain file":            sampleBundle(t, extrasPath, extrasPath+"/inside"),
		"more than one document":         withFile(csvPath, csv+"---\nkind: Other\n"),
		"yaml: line":                     withFile(csvPath, csv+"{"),
		`spec.version: "two"`:            sampleBundle(t, version, "version: two"),
		"does not end in its version":    sampleBundle(t, "v2.10.5 #", "latest #"),
		"2 values at spec.relatedImages": sampleBundle(t, related, related+"    image: x\n"+related),
		"0 values at spec.install":       sampleBundle(t, "IMAGE_HYPERSHIFT_OPERATOR", "IMAGE_OTHER"),
		"one that is not empty":          sampleBundle(t, replacesLine, "  replaces: ''\n"),
		"through an anchor":              sampleBundle(t, version, "version: &v 2.10.5\n  minKubeVersion: *v"),
		"ends in an upper bound":         sampleBundle(t, " <2.10.5", ""),
		`skipRange is "any"`:             sampleBundle(t, ">=2.8.0 <2.10.5", "any"),
		"split or escaped":               sampleBundle(t, " <2.10.5", "\n      <2.10.5"),
		"on a line of its own": sampleBundle(t,
			replacesLine, "", skipRangeLine, "", version, "version: >-\n    2.10.5"),
		"has 0 of 2.10.5.json and 2.10.6.json": sampleBundle(t, extrasPath, "extras/other.json"),
		"has 2 of 2.10.5.json and 2.10.6.json": withFile("extras/2.10.6.json", "[]"),
		"0 entries":                            sampleBundle(t, `"hypershift_operator"`, `"other"`),
		"2 entries":                            sampleBundle(t, "hypershift_addon_operator", "hypershift_operator"),
		"2.10.5.json:9: it is not JSON":        sampleBundle(t, `[1.10],`, `[1.10]`),
	} {
		t.Run(want, func(t *testing.T) {
			dir := tasktest.Dir(t, before)
			_, err := bundle.Next(dir, nextRelease)
			tasktest.ErrorContains(t, err, want)
			tasktest.Equal(t, tree(t, dir), before)
		})
	}
}

func TestBundleFollowsAnAnchorThatOnlyItsOwnPlacesShare(t *testing.T) {
	t.Parallel()
	dir := tasktest.Dir(t, sampleBundle(t, `version: "2.10.5"`, "version: &v 2.10.5", "value: 2.10.5", "value: *v"))
	edit, err := bundle.Next(dir, nextRelease)
	write(t, edit, err)
	tasktest.Contains(t, tree(t, dir)[strings.Replace(csvPath, "2.10.5", "2.10.6", 1)], "version: &v 2.10.6\n", "*v")
}

func TestRepeatedBundleMendsEveryPlace(t *testing.T) {
	t.Parallel()
	before := sampleBundle(t)
	dir := tasktest.Dir(t, before)
	edit, err := bundle.Next(dir, nextRelease)
	write(t, edit, err)
	want := tree(t, dir)

	// The manifest has its new name but its old text, and the CSV its new text but its old name.
	partial := edited(want, "v2.10.6.clusterserviceversion", "v2.10.5.clusterserviceversion")
	partial["extras/2.10.6.json"] = before[extrasPath]
	dir = tasktest.Dir(t, partial)
	edit, err = bundle.Next(dir, nextRelease)
	write(t, edit, err)
	tasktest.Equal(t, tree(t, dir), want)
}

func TestFailedWriteIsTakenBack(t *testing.T) {
	t.Parallel()
	before := sampleBundle(t)
	before[strings.Replace(csvPath, "2.10.5", "2.10.6", 1)] = "in the way"
	dir := tasktest.Dir(t, before)
	tasktest.ErrorContains(t, tasktest.Must(bundle.Next(dir, nextRelease)).Write(), "already exists")
	tasktest.Equal(t, tree(t, dir), before)
}

func TestWriteReplacesAFileInOneStep(t *testing.T) {
	t.Parallel()
	before := sampleBundle(t)[extrasPath]
	dir := tasktest.Dir(t, map[string]string{"real.json": before})
	path, link := filepath.Join(dir, "real.json"), filepath.Join(dir, "link.json")
	tasktest.NoError(t, os.Chmod(path, 0o640))
	tasktest.NoError(t, os.Symlink(path, link))
	// A second name for the old file shows whether that was written to.
	tasktest.NoError(t, os.Link(path, filepath.Join(dir, "old.json")))

	edit, err := bundle.EditManifest(t.Context(), link, imageA, nil)
	write(t, edit, err)
	tasktest.Contains(t, tree(t, dir)["real.json"], imageA.Digest)
	tasktest.Equal(t, tree(t, dir)["old.json"], before)
	tasktest.Equal(t, tasktest.Must(os.Stat(path)).Mode(), 0o640)
	tasktest.Equal(t, tasktest.Must(os.Lstat(link)).Mode().Type(), fs.ModeSymlink)
}

func TestBundleDoesNotGoBackEvenWithTheSameImage(t *testing.T) {
	t.Parallel()
	dir := tasktest.Dir(t, sampleBundle(t))
	edit, err := bundle.Next(dir, nextRelease)
	write(t, edit, err)
	_, err = bundle.Next(dir, bundle.Release{Operator: imageA, Version: "2.10.5"})
	tasktest.ErrorContains(t, err, "does not sort above 2.10.6")
}

func TestBundleWithAnUnreadableFileAndNoOperatorVersion(t *testing.T) {
	t.Parallel()
	files := sampleBundle(t, "OPERATOR_VERSION", "OTHER")
	files["manifests/icon.png"] = "\x89PNG"
	dir := tasktest.Dir(t, files)
	diff := tasktest.Must(bundle.Next(dir, nextRelease)).Diff()
	tasktest.Contains(t, diff, "--- "+dir+"/"+extrasPath+"\n+++ "+dir+"/extras/2.10.6.json\n")
	tasktest.Lacks(t, diff, "OTHER, value: 2.10.6")
}

// withBuildNumber returns the sample as MCE 5.0 lays it out: the image manifest's name has no build number.
func withBuildNumber(t *testing.T) map[string]string {
	return sampleBundle(t, extrasPath, "extras/5.0.0.json", "2.10.5", "5.0.0-204")
}

func TestManifestNamedWithoutTheBuildNumber(t *testing.T) {
	t.Parallel()
	for version, want := range map[string]string{
		"5.0.0-205": "5.0.0.json", "5.0.0": "5.0.0.json", "5.0.1-1": "5.0.1.json", "5.1.0": "5.1.0.json",
	} {
		dir, release := tasktest.Dir(t, withBuildNumber(t)), bundle.Release{Operator: imageA, Version: version}
		edit, err := bundle.Next(dir, release)
		write(t, edit, err)
		tasktest.Equal(t, wantUpgrade(t, dir, "5.0.0-204").Spec.Version.String(), version)
		extras := tree(t, dir+"/extras")
		tasktest.Equal(t, len(extras), 1)
		tasktest.Contains(t, extras[want], imageA.Digest)
		tasktest.Equal(t, tasktest.Must(bundle.Next(dir, release)).Paths(), []string{})
	}
}

func TestManifestWithTheBuildNumberComesFirst(t *testing.T) {
	t.Parallel()
	files, release := withBuildNumber(t), bundle.Release{Operator: imageA, Version: "5.0.1-1"}
	files["extras/5.0.1.json"] = files["extras/5.0.0.json"]
	_, err := bundle.Next(tasktest.Dir(t, files), release)
	tasktest.ErrorContains(t, err, "has 2 of 5.0.0-204.json and 5.0.1-1.json, or of those names without the build")

	files["extras/5.0.0-204.json"] = files["extras/5.0.0.json"]
	dir := tasktest.Dir(t, files)
	tasktest.Equal(t, tasktest.Must(bundle.Next(dir, release)).Paths()[0], dir+"/extras/5.0.1-1.json")
}
