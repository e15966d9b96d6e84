package snapshot_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

func Example() {
	const spec = `{"components": [{"name": "operator", "source": {"git": {"url": "https://example.com/a"}}}]}`
	components, _ := snapshot.Parse([]byte(spec))
	_, err := components[0].Commit()
	fmt.Println(err)
	// Output: component operator has no source.git.revision
}

func TestVersionReadAsANumber(t *testing.T) {
	_, err := snapshot.Parse([]byte(`{"components": [{"name": "operator", "release-version": 1.1}]}`))
	expect.Reason(t, err, reason.BadMapping, "component operator", "release-version", "quotes")
}

func TestKeysAreCaseSensitive(t *testing.T) {
	const spec = `{"components": [{"containerImage": "built", "containerimage": "other"}]}`
	components := expect.Must(snapshot.Parse([]byte(spec)))
	expect.Equal(t, components[0].ContainerImage, "built")
}

func TestRevisionEndingInANewline(t *testing.T) {
	id := strings.Repeat("a", 40)
	spec := `{"components": [{"source": {"git": {"url": "u", "revision": "` + id + `\n"}}}]}`
	components := expect.Must(snapshot.Parse([]byte(spec)))
	expect.Equal(t, expect.Must(components[0].Commit()).Revision, id)
}

func TestOnlyAFullCommitIDWillDo(t *testing.T) {
	for complaint, git := range map[string]snapshot.Git{
		"has no source.git.url":   {Revision: strings.Repeat("a", 40)},
		`"main", which is not a`:  {URL: "u", Revision: "main"},
		`"abc1234", which is not`: {URL: "u", Revision: "abc1234"},
	} {
		_, err := snapshot.Component{Source: snapshot.Source{Git: git}}.Commit()
		expect.ErrorContains(t, err, complaint)
	}
}
