package rollout_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"strings"
	"testing"

	olmsemver "github.com/blang/semver/v4"
	"github.com/operator-framework/api/pkg/manifests"
	olmv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	olmvalidation "github.com/operator-framework/api/pkg/validation"
	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const csvPath, extrasPath = "manifests/multicluster-engine.v2.10.5.clusterserviceversion.yaml", "extras/2.10.5.json"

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

func write(t *testing.T, edit *rollout.Edit, err error) {
	t.Helper()
	tasktest.NoError(t, err)
	tasktest.NoError(t, edit.Write())
}

// wantUpgrade has operator-framework's library read and validate a bundle, and checks its edge from the old version.
func wantUpgrade(t *testing.T, dir, old string) *olmv1alpha1.ClusterServiceVersion {
	t.Helper()
	bundle := tasktest.Must(manifests.GetBundleFromDir(dir))
	for _, result := range olmvalidation.DefaultBundleValidators.Validate(bundle.ObjectsToValidate()...) {
		for _, flaw := range result.Errors {
			t.Error(flaw)
		}
	}
	skips, err := olmsemver.ParseRange(bundle.CSV.Annotations["olm.skipRange"])
	if !strings.HasSuffix(bundle.CSV.Spec.Replaces, ".v"+old) && (err != nil || !skips(olmsemver.MustParse(old))) {
		t.Errorf("there is no edge from %s", old)
	}
	return bundle.CSV
}

func TestBundleTouchesOnlyWhatMustChange(t *testing.T) {
	for name, saved := range map[string][]string{
		"clean": nil, "CRLF": {"\n", "\r\n"}, "BOM": {"apiVersion:", "\ufeffapiVersion:", "[\n", "\ufeff[\n"}, "blank documents": {"apiVersion:", "---\n# none\n---\napiVersion:"},
	} {
		t.Run(name, func(t *testing.T) {
			before := edited(tree(t, "testdata/bundle"), saved...)
			dir, release := tasktest.Dir(t, before), rollout.Release{Operator: imageA, Version: "2.10.6-1"}
			edit, err := rollout.Bundle(dir, release)
			tasktest.Equal(t, tree(t, dir), before)
			write(t, edit, err)
			want := edited(before, "Née 2.10.5", "Née 2.10.5", "2.10.5", "2.10.6-1", "2.10.4", "2.10.5", `"addon"`, `"addon"`,
				`"example.com/mce", `, `"example.com/mce", `, "mce/hypershift-rhel9-operator", "team/operator", `"example.com/mce"`, `"example.com/team"`,
				"hypershift-rhel9-operator", "operator", "33333333", "aaaaaaaa")
			tasktest.Equal(t, tree(t, dir), want)
			tasktest.Equal(t, tasktest.Must(rollout.Bundle(dir, release)).Paths(), []string{})
			if saved == nil {
				wantUpgrade(t, dir, "2.10.5")
			}
		})
	}
}

func TestBundleAlwaysHasAnEdge(t *testing.T) {
	const replaces, skipRange = "  replaces: multicluster-engine.v2.10.4\n", "    olm.skipRange: '>=2.8.0 <2.10.5'\n"
	for _, without := range [][]string{{replaces, ""}, {skipRange, ""}, {replaces, "", skipRange, ""}, {replaces, "", ">=2.8.0", ">=2.10.6"}} {
		dir := tasktest.Dir(t, edited(tree(t, "testdata/bundle"), without...))
		edit, err := rollout.Bundle(dir, rollout.Release{Operator: imageA, Version: "2.10.7"})
		write(t, edit, err)
		wantUpgrade(t, dir, "2.10.5")
	}
}

func TestRealBundles(t *testing.T) {
	for old, next := range map[string]string{"2.10.5": "2.10.6-1", "5.0.0-204": "5.0.0-205"} {
		text := tasktest.ReadFile(t, tasktest.PublicData(t, "acm/mce-"+old+".csv.yaml"))
		files := edited(tree(t, "testdata/bundle"), "2.10.5", old)
		files[strings.ReplaceAll(csvPath, "2.10.5", old)] = string(text)
		files["extras/"+old+".json"] = string(tasktest.ReadFile(t, tasktest.PublicData(t, "acm/mce-2.10.5.image-manifest.json")))
		for i, owned := range gjson.GetBytes(tasktest.Must(yaml.YAMLToJSON(text)), "spec.customresourcedefinitions.owned").Array() {
			plural, group, _ := strings.Cut(owned.Get("name").Str, ".")
			files[fmt.Sprint("manifests/crd", i, ".yaml")] = fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s.%s},
 spec: {group: %[2]s, scope: Cluster, names: {plural: %[1]s, kind: %[3]s}, versions: [{name: %[4]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`,
				plural, group, owned.Get("kind"), owned.Get("version"))
		}
		dir := tasktest.Dir(t, files)
		edit, err := rollout.Bundle(dir, rollout.Release{Operator: imageA, CLI: &imageB, Version: next})
		write(t, edit, err)
		after := string(tasktest.Must(json.Marshal(wantUpgrade(t, dir, old))))
		tasktest.Equal(t, []int{strings.Count(after, imageA.Digest), strings.Count(after, imageB.Digest), strings.Count(after, next)}, []int{2, 2, 4})
		// Four versions, four images, five fields of two entries, and two file headers.
		tasktest.Equal(t, strings.Count(edit.Diff(), "\n+"), 4+4+10+2+strings.Count(string(text), "\n  replaces:"))
	}
}

func TestBundleRefusalsChangeNothing(t *testing.T) {
	const related = "  - name: hypershift_operator\n"
	for complaint, c := range map[string]struct {
		version string
		edits   []string
	}{
		"the next is 2.10.6-1": {version: "2.10.5-1"}, "does not sort above": {version: "2.10.5"}, "is not a version": {version: "2.11"},
		"without a +":          {version: "2.10.6+a"},
		"2 values at spec.rel": {"2.10.6", []string{related, related + "    image: x\n" + related}},
		"0 values at spec.ins": {"2.10.6", []string{"IMAGE_HYPERSHIFT_OPERATOR", "IMAGE_OTHER"}},
		"through an anchor":    {"2.10.6", []string{`version: "2.10.5"`, "version: &v 2.10.5\n  minKubeVersion: *v"}},
		"0 entries":            {"2.10.6", []string{`"hypershift_operator"`, `"other"`}},
		"2 entries":            {"2.10.6", []string{"hypershift_addon_operator", "hypershift_operator"}},
		"2.10.5.json:9: it is": {"2.10.6", []string{`[1.10],`, `[1.10]`}},
		"ends in an upper":     {"2.10.6", []string{" <2.10.5", ""}},
		"split or escaped":     {"2.10.6", []string{" <2.10.5", "\n      <2.10.5"}},
	} {
		before := edited(tree(t, "testdata/bundle"), c.edits...)
		dir := tasktest.Dir(t, before)
		_, err := rollout.Bundle(dir, rollout.Release{Operator: imageA, Version: c.version})
		tasktest.ErrorContains(t, err, complaint)
		tasktest.Equal(t, tree(t, dir), before)
	}
}

func TestRepeatedBundleMendsEveryPlace(t *testing.T) {
	before := tree(t, "testdata/bundle")
	dir, release := tasktest.Dir(t, before), rollout.Release{Operator: imageA, Version: "2.10.6"}
	edit, err := rollout.Bundle(dir, release)
	write(t, edit, err)
	want, partial := tree(t, dir), tree(t, dir)
	partial["extras/2.10.6.json"] = before[extrasPath]
	dir = tasktest.Dir(t, partial)
	edit, err = rollout.Bundle(dir, release)
	write(t, edit, err)
	tasktest.Equal(t, tree(t, dir), want)
}

func TestFailedWriteIsTakenBack(t *testing.T) {
	before := tree(t, "testdata/bundle")
	before[strings.Replace(csvPath, "2.10.5", "2.10.6", 1)] = "in the way"
	dir := tasktest.Dir(t, before)
	tasktest.ErrorContains(t, tasktest.Must(rollout.Bundle(dir, rollout.Release{Operator: imageA, Version: "2.10.6"})).Write(), "already exists")
	tasktest.Equal(t, tree(t, dir), before)
}

func TestAddon(t *testing.T) {
	bundle, before := tree(t, "testdata/bundle"), map[string]string{"main/config.yaml": "addons: []\n", "VERSION": "3.8.5-10\n"}
	delete(bundle, extrasPath)
	for dir, version := range map[string]string{"main/3.8.5-9": "2.8.5-9", "main/3.8.5-10": "2.8.5-10", "multicluster-engine/2.10.5": "2.10.5"} {
		for name, text := range edited(bundle, "2.10.5", version) {
			before[dir+"/"+name] = text
		}
	}
	dir, release := tasktest.Dir(t, before), rollout.Release{Operator: imageA}
	edit, err := rollout.Addon(dir, release)
	write(t, edit, err)
	acm, mce := wantUpgrade(t, dir+"/main/3.8.5-11", "2.8.5-10"), wantUpgrade(t, dir+"/multicluster-engine/2.10.6-1", "2.10.5")
	tasktest.Equal(t, []string{edit.Version, acm.Spec.Version.String(), acm.Spec.Replaces, mce.Annotations["olm.skipRange"], mce.Spec.RelatedImages[0].Image},
		[]string{"3.8.5-11", "2.8.5-11", "", ">=2.8.0 <2.10.6-1", imageA.String()})

	after := tree(t, dir)
	before["VERSION"] = "3.8.5-11\n"
	tasktest.Equal(t, len(after), len(before)+4)
	maps.DeleteFunc(after, func(name, _ string) bool { return before[name] == "" })
	tasktest.Equal(t, after, before)
	tasktest.Equal(t, tasktest.Must(rollout.Addon(dir, release)).Paths(), []string{})
	_, err = rollout.Addon(dir, rollout.Release{Operator: imageB, Version: "3.8.5-2"})
	tasktest.ErrorContains(t, err, "does not sort above")
}

func TestManifestShapes(t *testing.T) {
	s, images := tasktest.Sandbox(t), tasktest.Must(registry.New(tasktest.Quick, registry.Options{}))
	old, commit := strings.Repeat("3", 40), imageA.Source.Commit
	byTag := fmt.Sprintf(`[{"image-name": "hypershift-addon-operator"}, {"image-name": "hypershift-operator", "image-version": "2.2", "image-tag": "2.2.0-%s",
	"git-sha256": "%[1]s", "git-repository": "openshift/hypershift", "image-remote": "%s/org"}]`, old, s.Registry.Host)
	run := func(text string, image rollout.Image) (string, []string, error) {
		path := s.WriteFile("manifest.json", []byte(text))
		edit, err := rollout.Manifest(t.Context(), path, image, images)
		if err != nil {
			return "", nil, err
		}
		tasktest.NoError(t, edit.Write())
		return string(tasktest.ReadFile(t, path)), edit.Warnings, nil
	}

	got, warnings, _ := run(byTag, imageA)
	tasktest.Equal(t, got, strings.ReplaceAll(byTag, old, commit))
	tasktest.Contains(t, strings.Join(warnings, ""), "the tag decides", "skopeo copy --all docker://"+imageA.String())

	s.Registry.Push("org/hypershift-operator:2.2.0-"+commit, sandbox.Image{})
	_, _, err := run(byTag, imageA)
	tasktest.ErrorContains(t, err, "not "+imageA.Digest)

	s.Registry.Push("mine/hypershift-operator:fix", sandbox.Image{Labels: map[string]string{"vcs-ref": commit}})
	got, warnings, _ = run(byTag, tasktest.Must(rollout.Pin(t.Context(), images, s.Registry.Host+"/mine/hypershift-operator:fix", nil)))
	tasktest.Equal(t, got+strings.Join(warnings, ""), strings.NewReplacer("2.2.0-"+old, "fix", old, commit, "/org", "/mine").Replace(byTag))

	snapshot := strings.Replace(byTag, `/org"`, `/org", "image-digest": "sha256:3", "image-key": "hypershift_operator"`, 1)
	got, _, _ = run(snapshot, imageA)
	tasktest.Equal(t, got, strings.NewReplacer(old, commit, "sha256:3", imageA.Digest, s.Registry.Host+"/org", "example.com/team", "hypershift-operator", "operator").Replace(snapshot))

	_, _, err = run(snapshot, rollout.Image{Repository: imageA.Repository, Digest: imageA.Digest})
	tasktest.ErrorContains(t, err, "--commit")
}
