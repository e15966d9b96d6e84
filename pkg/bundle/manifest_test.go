package bundle_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/bundle"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

var commitInManifest = strings.Repeat("3", 40)

// A manifestEditor edits manifests whose images are in a sandbox's registry.
type manifestEditor struct {
	*sandbox.Sandbox
	t      *testing.T
	images *registry.Client
}

func newManifestEditor(t *testing.T) manifestEditor {
	t.Parallel()
	return manifestEditor{tasktest.Sandbox(t), t, tasktest.Must(registry.New(tasktest.Quick, registry.Options{}))}
}

// byTag returns a pipeline's manifest.json, in which the tag decides.
func (m manifestEditor) byTag() string {
	return fmt.Sprintf(`[{"image-name": "hypershift-addon-operator"},
	{"image-name": "hypershift-operator", "image-version": "2.2", "image-tag": "2.2.0-%s", "git-sha256": "%[1]s",
	"git-repository": "openshift/hypershift", "image-remote": "%s/org"}]`, commitInManifest, m.Registry.Host)
}

// snapshot is byTag with a digest, and any more fields.
func (m manifestEditor) snapshot(more string) string {
	const fields = `, "image-digest": "sha256:3", "image-key": "hypershift_operator"`
	return strings.Replace(m.byTag(), `/org"`, `/org"`+fields+more, 1)
}

func (m manifestEditor) edit(before string, image bundle.Image) (after, warnings string, err error) {
	path := m.WriteFile("manifest.json", []byte(before))
	edit, err := bundle.EditManifest(m.t.Context(), path, image, m.images)
	if err != nil {
		return "", "", err
	}
	tasktest.NoError(m.t, edit.Write())
	return string(tasktest.ReadFile(m.t, path)), strings.Join(edit.Warnings, "\n"), nil
}

func TestManifestInWhichTheTagDecides(t *testing.T) {
	m, commit := newManifestEditor(t), imageA.Source.Commit
	tag := "org/hypershift-operator:2.2.0-" + commit

	after, warnings, err := m.edit(m.byTag(), imageA)
	tasktest.NoError(t, err)
	tasktest.Equal(t, after, strings.ReplaceAll(m.byTag(), commitInManifest, commit))
	command := fmt.Sprintf("skopeo copy --all docker://%s docker://%s/%s", imageA, m.Registry.Host, tag)
	tasktest.Contains(t, warnings, command)

	after, _, _ = m.edit(strings.Replace(m.byTag(), "2.2.0-"+commitInManifest, "latest", 1), imageA)
	tasktest.Contains(t, after, `"image-tag": "2.2-`+commit)

	after, _, _ = m.edit(strings.Replace(m.byTag(), "git-sha256", "other", 1), imageA)
	tasktest.Contains(t, after, `"image-tag": "2.2-`+commit+`"`)

	m.Registry.Push(tag, sandbox.Image{})
	_, _, err = m.edit(m.byTag(), imageA)
	tasktest.ErrorContains(t, err, "the tag decides", "not "+imageA.Digest)
}

func TestManifestTakesTheTagOfAnImageWithTheEntrysName(t *testing.T) {
	m, commit := newManifestEditor(t), imageA.Source.Commit
	const own = "mine/hypershift-operator:fix"
	_, digest, _ := strings.Cut(m.Registry.Push(own, sandbox.Image{}), "@")
	image := bundle.Image{
		Repository: m.Registry.Host + "/mine/hypershift-operator", Tag: "fix", Digest: digest,
		Source: nightly.Source{Commit: commit},
	}
	after, warnings, err := m.edit(m.byTag(), image)
	tasktest.NoError(t, err)
	changes := strings.NewReplacer("2.2.0-"+commitInManifest, "fix", commitInManifest, commit, "/org", "/mine")
	tasktest.Equal(t, after, changes.Replace(m.byTag()))
	tasktest.Equal(t, warnings, "")
}

func TestManifestWithADigest(t *testing.T) {
	m := newManifestEditor(t)
	before := m.snapshot(`, "git-url": "https://example.com/fork/hypershift"`)
	after, warnings, err := m.edit(strings.Replace(before, "openshift/", "fork/", 1), imageA)
	tasktest.NoError(t, err)
	tasktest.Equal(t, warnings, "")
	tasktest.Equal(t, after, strings.NewReplacer(
		commitInManifest, imageA.Source.Commit,
		"sha256:3", imageA.Digest,
		m.Registry.Host+"/org", "example.com/team",
		"hypershift-operator", "operator",
		"fork/", "openshift/",
	).Replace(before))

	sameURL := `"git-url": "` + imageA.Source.Repository + `.git"`
	after, _, _ = m.edit(m.snapshot(", "+sameURL), imageA)
	tasktest.Contains(t, after, sameURL)
}

func TestManifestWarnsOfTheMirrorsSourceOnlyWhenTheImageMoves(t *testing.T) {
	m := newManifestEditor(t)
	after, warnings, _ := m.edit(m.snapshot(`, "image-remote-src": "mirror.invalid/org"`), imageA)
	tasktest.Contains(t, warnings, "image-remote-src stays mirror.invalid/org")
	_, warnings, err := m.edit(after, imageA)
	tasktest.NoError(t, err)
	tasktest.Equal(t, warnings, "")
}

func TestManifestNeedsTheCommitOnlyIfTheEntryNamesIt(t *testing.T) {
	m := newManifestEditor(t)
	image := bundle.Image{Repository: m.Registry.Host + "/org/other", Tag: "fix", Digest: imageA.Digest}
	for fields, needed := range map[string]bool{
		`"image-digest": "d", "git-sha256": "c"`:   true,
		`"image-digest": "d", "git-revision": "c"`: true,
		`"image-tag": "2.2-c"`:                     true,
		`"image-digest": "d", "image-tag": "t"`:    false,
		`"image-digest": "d"`:                      false,
	} {
		const format = `[{"image-remote": "%s/org", "image-name": "hypershift-operator", %s}]`
		_, _, err := m.edit(fmt.Sprintf(format, m.Registry.Host, fields), image)
		if !needed {
			tasktest.NoError(t, err)
		} else if !errors.Is(err, bundle.ErrCommitUnknown) {
			t.Errorf("with %s: got %v, want ErrCommitUnknown", fields, err)
		}
	}
}

func TestManifestRefusals(t *testing.T) {
	m := newManifestEditor(t)
	for text, want := range map[string]string{
		`{}`: "is not an image manifest",
		`[{"image-name": "hypershift-operator", "image-digest": "d"}]`:                     "the entry needs image-remote",
		`[{"image-name": "hypershift-operator", "image-remote": "r"}]`:                     "the entry needs image-remote",
		`[{"image-key": "hypershift_operator", "image-remote": "r", "image-digest": "d"}]`: "the entry needs image-remote",
		strings.Replace(m.byTag(), "/org", "/not a path", 1):                               "manifest.json: ",
	} {
		_, _, err := m.edit(text, imageA)
		tasktest.ErrorContains(t, err, want)
	}
	m.images = nil
	_, _, err := m.edit(m.byTag(), imageA)
	tasktest.ErrorContains(t, err, "a registry client is needed")
}

func TestManifestKeepsItsRepositoryForAnImageWithNoTag(t *testing.T) {
	m, image := newManifestEditor(t), imageA
	image.Repository = m.Registry.Host + "/mine/hypershift-operator"
	after, _, err := m.edit(m.byTag(), image)
	tasktest.NoError(t, err)
	tasktest.Equal(t, after, strings.ReplaceAll(m.byTag(), commitInManifest, image.Source.Commit))
}
