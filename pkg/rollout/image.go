package rollout

import (
	"github.com/nightshift/nightshift/pkg/internal/operand"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/registry"
)

// Image is an image that has been pinned to a digest.
type Image struct {
	// Repository has the registry's host, and Digest is that of the index.
	Repository, Digest string
	// Tag is the one that it was named by, if any.
	Tag string
	// Nightly is its tag in the stream, if it came from there.
	Nightly string
	// Source is what is known of its commit.
	Source nightly.Source
}

// String is the pull spec.
func (i Image) String() string { return i.Repository + "@" + i.Digest }

func digestOf(spec string) string { return registry.Split(spec).Digest }

func sameImage(a, b string) bool { return operand.Same(a, b) }
