package registry_test

import (
	"testing"

	"github.com/nightshift/nightshift/pkg/registry"
)

func TestSplitKeepsWhatWasWritten(t *testing.T) {
	for image, want := range map[string]registry.PullSpec{
		"":                        {},
		"host:5000/a":             {Repository: "host:5000/a"},
		"docker.io/a:v1":          {Repository: "docker.io/a", Tag: "v1"},
		"host:5000/a@sha256:1":    {Repository: "host:5000/a", Digest: "sha256:1"},
		"host:5000/a:v1@sha256:1": {Repository: "host:5000/a", Tag: "v1", Digest: "sha256:1"},
	} {
		if got := registry.Split(image); got != want {
			t.Errorf("%q gave %+v, want %+v", image, got, want)
		}
	}
}
