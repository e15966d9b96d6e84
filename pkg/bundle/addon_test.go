package bundle_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/bundle"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// sampleAddon returns the files of an addon, with the replacements made. ACM's CSVs have other versions than their
// directories.
func sampleAddon(t *testing.T, pairs ...string) map[string]string {
	files := map[string]string{"main/config.yaml": "addons: []\n", "VERSION": "3.8.5-10\n"}
	versions := map[string]string{
		"main/3.8.5-9":               "2.8.5-9",
		"main/3.8.5-10":              "2.8.5-10",
		"multicluster-engine/2.10.5": "2.10.5",
	}
	sample := sampleBundle(t)
	delete(sample, extrasPath)
	for dir, version := range versions {
		for name, text := range edited(sample, "2.10.5", version) {
			files[dir+"/"+name] = text
		}
	}
	return edited(files, pairs...)
}

func TestAddon(t *testing.T) {
	t.Parallel()
	before := sampleAddon(t)
	dir, release := tasktest.Dir(t, before), bundle.Release{Operator: imageA}
	edit, err := bundle.NextAddon(dir, release)
	write(t, edit, err)
	tasktest.Equal(t, edit.Version, "3.8.5-11")
	tasktest.Contains(t, edit.Replaced, "sha256:3333")

	acm := wantUpgrade(t, dir+"/main/3.8.5-11", "2.8.5-10")
	tasktest.Equal(t, acm.Spec.Version.String(), "2.8.5-11")
	tasktest.Equal(t, acm.Spec.Replaces, "")
	mce := wantUpgrade(t, dir+"/multicluster-engine/2.10.6-1", "2.10.5")
	tasktest.Equal(t, mce.Annotations["olm.skipRange"], ">=2.8.0 <2.10.6-1")
	tasktest.Equal(t, mce.Spec.RelatedImages[0].Image, imageA.String())

	// There are four new files, and of the old ones only VERSION has changed.
	after := tree(t, dir)
	tasktest.Equal(t, len(after), len(before)+4)
	maps.DeleteFunc(after, func(name, _ string) bool { return before[name] == "" })
	before["VERSION"] = "3.8.5-11\n"
	tasktest.Equal(t, after, before)

	repeated := tasktest.Must(bundle.NextAddon(dir, release))
	tasktest.Equal(t, repeated.Paths(), []string{})
	tasktest.Equal(t, repeated.MergeRequest(imageA, nil), edit.MergeRequest(imageA, nil))
}

func TestAddonVersions(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, given            string
		edits                  []string
		wantVersion, wantInACM string
	}{
		{"given", "3.9.0", nil, "3.9.0", "3.9.0"},
		{"no file", "", []string{"VERSION", "OTHER"}, "3.8.5-11", "3.8.5-11"},
		{"file ahead", "", []string{"3.8.5-10\n", "\ufeff4.0.0-rc\r\n"}, "4.0.0-rc.1", "3.8.5-11"},
		{"file behind", "", []string{"3.8.5-10\n", "1.0.0\n"}, "3.8.5-11", "3.8.5-11"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := tasktest.Dir(t, sampleAddon(t, c.edits...))
			edit := tasktest.Must(bundle.NextAddon(dir, bundle.Release{Operator: imageA, Version: c.given}))
			tasktest.Equal(t, edit.Version, c.wantVersion)
			tasktest.Equal(t, edit.Paths()[0], dir+"/main/"+c.wantInACM)
		})
	}
}

func TestOnlyAnAddonKeepsAnOperatorVersionOfItsOwn(t *testing.T) {
	t.Parallel()
	own := []string{"value: 2.10.5", "value: 1.2.3"}
	addon := tasktest.Must(bundle.NextAddon(tasktest.Dir(t, sampleAddon(t, own...)), bundle.Release{Operator: imageA}))
	tasktest.Lacks(t, addon.Diff(), "OPERATOR_VERSION, value: 2.10.6-1")
	tasktest.Contains(t, addon.Diff(), "OPERATOR_VERSION, value: 2.8.5-11")
	next := tasktest.Must(bundle.Next(tasktest.Dir(t, sampleBundle(t, own...)), nextRelease))
	tasktest.Contains(t, next.Diff(), "OPERATOR_VERSION, value: 2.10.6")
}

func TestAddonCopiesTheImageManifest(t *testing.T) {
	t.Parallel()
	files := sampleAddon(t)
	files["multicluster-engine/2.10.5/"+extrasPath] = sampleBundle(t)[extrasPath]
	dir := tasktest.Dir(t, files)
	edit, err := bundle.NextAddon(dir, bundle.Release{Operator: imageA})
	write(t, edit, err)
	extras := tree(t, dir+"/multicluster-engine/2.10.6-1/extras")
	tasktest.Equal(t, len(extras), 1)
	tasktest.Contains(t, extras["2.10.6-1.json"], imageA.Digest)
}

func TestAddonRefusals(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		version string
		edits   []string
		want    string
	}{
		{"3.8.5-2", nil, "does not sort above 3.8.5-10"},
		{"next", nil, `"next" is not a version`},
		{"", []string{"3.8.5-10\n", "unknown\n"}, `VERSION: "unknown" is not a version`},
		{"", []string{"main/", "other/"}, "not an addon of managed-tenants-bundles"},
		{"", []string{"engine/2.10.5/", "engine/latest/"}, "no directory that is named for a version"},
		{"", []string{"v2.8.5-10 #", "latest #"}, "does not end in its version, 2.8.5-10"},
		{"", []string{"v2.10.5 #", "latest #"}, "does not end in its version, 2.10.5"},
	} {
		dir := tasktest.Dir(t, sampleAddon(t, c.edits...))
		_, err := bundle.NextAddon(dir, bundle.Release{Operator: imageA, Version: c.version})
		tasktest.ErrorContains(t, err, c.want)
	}
}

func TestFailedAddonIsTakenBack(t *testing.T) {
	t.Parallel()
	before := sampleAddon(t)
	before["multicluster-engine/2.10.6-1"] = "in the way"
	dir := tasktest.Dir(t, before)
	edit := tasktest.Must(bundle.NextAddon(dir, bundle.Release{Operator: imageA}))
	tasktest.ErrorContains(t, edit.Write(), "already exists")
	tasktest.Equal(t, tree(t, dir), before)
}

func TestMergeRequest(t *testing.T) {
	t.Parallel()
	edit, image := &bundle.Edit{Version: "3.8.5-11", Replaced: "old"}, imageA
	tasktest.Lacks(t, edit.MergeRequest(image, nil), "Nightly")
	image.Nightly = "tonight"
	text := edit.MergeRequest(image, nil)
	title, _, _ := strings.Cut(text, "\n")
	tasktest.Equal(t, title, "Addon 3.8.5-11: update the HyperShift operator")
	tasktest.Contains(t, text, "From: old", strings.Repeat("a", 64), "Nightly: tonight", "The changelog is unknown")
}

func TestAddonWithTheSameImageAndAHigherVersion(t *testing.T) {
	t.Parallel()
	dir := tasktest.Dir(t, sampleAddon(t, "2.8.5-10", "3.8.5-10"))
	for _, version := range []string{"3.9.0", "3.10.0"} {
		release := bundle.Release{Operator: imageA, Version: version}
		edit, err := bundle.NextAddon(dir, release)
		write(t, edit, err)
		// A CSV that had its directory's version has the new directory's.
		tasktest.Equal(t, wantUpgrade(t, dir+"/main/"+version, "3.8.5-10").Spec.Version.String(), version)
		tasktest.Equal(t, tasktest.Must(bundle.NextAddon(dir, release)).Paths(), []string{})
	}
}

func TestAddonKeepsReplacesWithoutARange(t *testing.T) {
	t.Parallel()
	dir := tasktest.Dir(t, sampleAddon(t, skipRangeLine, ""))
	edit, err := bundle.NextAddon(dir, bundle.Release{Operator: imageA})
	write(t, edit, err)
	wantUpgrade(t, dir+"/multicluster-engine/2.10.6-1", "2.10.5")
}

func TestAddonKeepsTheNameOfAManifestWithoutTheBuildNumber(t *testing.T) {
	t.Parallel()
	files := sampleAddon(t, "2.10.5", "5.0.0-204")
	files["multicluster-engine/5.0.0-204/extras/5.0.0.json"] = sampleBundle(t)[extrasPath]
	dir := tasktest.Dir(t, files)
	edit, err := bundle.NextAddon(dir, bundle.Release{Operator: imageA})
	write(t, edit, err)
	extras := tree(t, dir+"/multicluster-engine/5.0.0-205/extras")
	tasktest.Equal(t, len(extras), 1)
	tasktest.Contains(t, extras["5.0.0.json"], imageA.Digest)
}

const notePath = ".nightshift-unfinished.json"

// halfDoneAddon is what a run leaves if it is killed once it has written ACM's bundle, 3.8.5-10, and VERSION.
func halfDoneAddon(t *testing.T) map[string]string {
	files := sampleAddon(t)
	files[notePath] = `{"version": "3.8.5-10", "acm": "3.8.5-10", "mce": "2.10.6-1"}`
	return files
}

func TestNoteOfAnUnfinishedAddon(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		edits                    []string
		given, want, wantRefusal string
	}{
		"half done":        {want: "3.8.5-10"},
		"saved by editor":  {edits: []string{`{"version"`, "\ufeff{\r\n\"version\""}, want: "3.8.5-10"},
		"ACM moved on":     {edits: []string{`"acm": "3.8.5-10"`, `"acm": "3.8.5-9"`}, want: "3.8.5-11"},
		"MCE moved on":     {edits: []string{`"2.10.6-1"`, `"2.10.4"`}, want: "3.8.5-11"},
		"VERSION moved on": {edits: []string{"3.8.5-10\n", "4.0.0-1\n"}, want: "4.0.0-2"},
		"another version":  {given: "3.9.0", wantRefusal: "left version 3.8.5-10 of"},
		"damaged":          {edits: []string{`"mce":`, ""}, wantRefusal: notePath + " is damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			before := edited(halfDoneAddon(t), c.edits...)
			dir := tasktest.Dir(t, before)
			edit, err := bundle.NextAddon(dir, bundle.Release{Operator: imageA, Version: c.given})
			tasktest.Equal(t, tree(t, dir), before)
			if c.wantRefusal != "" {
				tasktest.ErrorContains(t, err, c.wantRefusal)
				return
			}
			write(t, edit, err)
			tasktest.Equal(t, edit.Version, c.want)
			tasktest.Equal(t, tree(t, dir)[notePath], "")
		})
	}
}

func TestFailedRerunKeepsTheNote(t *testing.T) {
	t.Parallel()
	files := halfDoneAddon(t)
	files["multicluster-engine/2.10.6-1"] = "in the way"
	dir, release := tasktest.Dir(t, files), bundle.Release{Operator: imageA}
	tasktest.ErrorContains(t, tasktest.Must(bundle.NextAddon(dir, release)).Write(), "already exists")
	tasktest.Equal(t, tasktest.Must(bundle.NextAddon(dir, release)).Version, "3.8.5-10")
}
