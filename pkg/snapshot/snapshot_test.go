package snapshot_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

func Example() {
	components, _ := snapshot.Parse([]byte(`{"components": [{"name": "operator", "source": {"git": {"url": "https://example.com/a"}}}]}`))
	_, err := components[0].Commit()
	fmt.Println(err)
	// Output: component operator has no source.git.revision
}

func TestVersionReadAsANumber(t *testing.T) {
	_, err := snapshot.Parse([]byte(`{"components": [{"name": "operator", "release-version": 1.1}]}`))
	tasktest.ErrorContains(t, err, "component operator", "release-version must be text", "put it in quotes")
}

func TestKeysAreCaseSensitive(t *testing.T) {
	components := tasktest.Must(snapshot.Parse([]byte(`{"components": [{"containerImage": "built", "containerimage": "other"}]}`)))
	tasktest.Equal(t, components[0].ContainerImage, "built")
}

func TestRevisionEndingInANewline(t *testing.T) {
	id := strings.Repeat("a", 40)
	components := tasktest.Must(snapshot.Parse([]byte(`{"components": [{"source": {"git": {"url": "u", "revision": "` + id + `\n"}}}]}`)))
	tasktest.Equal(t, tasktest.Must(components[0].Commit()).Revision, id)
}
