package rollout

import (
	"strings"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/internal/operand"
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
	Source changelog.Point
}

// String is the pull spec.
func (i Image) String() string { return i.Repository + "@" + i.Digest }

// splitSpec takes a pull spec apart. Unlike registry.ParseReference, it keeps the repository as it was written.
func splitSpec(spec string) Image {
	name, digest, _ := strings.Cut(spec, "@")
	colon := strings.LastIndex(name, ":")
	// A colon before the last slash is that of the registry's port.
	if colon > strings.LastIndex(name, "/") {
		return Image{Repository: name[:colon], Tag: name[colon+1:], Digest: digest}
	}
	return Image{Repository: name, Digest: digest}
}

func digestOf(spec string) string { return operand.DigestOf(spec) }

func sameImage(a, b string) bool { return operand.Same(a, b) }
