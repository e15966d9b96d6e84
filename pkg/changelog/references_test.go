package changelog_test

import (
	"strings"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

var built = nightly.Source{Repository: "https://git.invalid/operator", Commit: strings.Repeat("1", 40)}

func referencesTo(at nightly.Source) []byte {
	return tasktest.Must(changelog.References("operator", "registry.invalid/operator:"+at.Commit, at, time.Unix(1e9, 0)))
}

func TestReferencesHoldNoCredential(t *testing.T) {
	at := nightly.Source{Repository: "https://user:secret@git.invalid/operator.git", Commit: built.Commit}
	committed := time.Date(2026, time.March, 2, 9, 0, 0, 5, time.FixedZone("", 3600))
	file := tasktest.Must(changelog.References("operator", "registry.invalid/operator:1", at, committed))
	tasktest.EqualJSON(t, string(file), `{
		"kind": "ImageStream", "apiVersion": "image.openshift.io/v1",
		"metadata": {"name": "operator-1111111111", "creationTimestamp": "2026-03-02T08:00:00Z"},
		"spec": {"tags": [{
			"name": "operator", "from": {"kind": "DockerImage", "name": "registry.invalid/operator:1"},
			"annotations": {
				"io.openshift.build.source-location": "https://git.invalid/operator",
				"io.openshift.build.commit.id": "`+built.Commit+`"}}]}}`)
}

func TestReferencesTakesAPlainHTTPRepository(t *testing.T) {
	file := referencesTo(nightly.Source{Repository: "http://git.invalid/operator", Commit: built.Commit})
	tasktest.Contains(t, string(file), `"http://git.invalid/operator"`)
}

func TestReferencesRefusesWhatOcCouldNotUse(t *testing.T) {
	const image, notHTTPS = "registry.invalid/operator:1", "must be an https URL"
	for _, c := range []struct{ component, image, repository, commit, want string }{
		{"operator", image, built.Repository, "main", "main"},
		{"operator", image, "git@git.invalid:operator", built.Commit, notHTTPS},
		{"operator", image, "ssh://git.invalid/operator", built.Commit, notHTTPS},
		{"operator", image, "https:///operator", built.Commit, notHTTPS},
		{"Operator", image, built.Repository, built.Commit, "lower-case letters"},
		{"operator", "not an image", built.Repository, built.Commit, "not an image"},
	} {
		at := nightly.Source{Repository: c.repository, Commit: c.commit}
		_, err := changelog.References(c.component, c.image, at, time.Time{})
		tasktest.ErrorContains(t, err, c.want)
	}
}
