// Package operand has the HyperShift operator's image, which MCE calls an operand, for the packages rollout, bundle and
// olm. They export Image, and rollout exports Pinner, so both types are promises.
package operand

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/nightshift/nightshift/pkg/changelog"
)

// Key is the image's name in MCE's bundle. It is matched exactly: hypershift_addon_operator is another image.
const Key = "hypershift_operator"

// Variable returns the variable from which MCE's operator takes the image that has this key.
func Variable(key string) string { return "OPERAND_IMAGE_" + strings.ToUpper(key) }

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

// DigestOf returns "" if spec has no digest.
func DigestOf(spec string) string {
	_, digest, _ := strings.Cut(spec, "@")
	return digest
}

// Same compares digests where there are any, so that a mirror's copy is the same image. a and b are each a pull
// spec or a bare digest.
func Same(a, b string) bool { return cmp.Or(DigestOf(a), a) == cmp.Or(DigestOf(b), b) }

var fullCommit = regexp.MustCompile(`^[0-9a-f]{40}$`)

// IsFullCommit reports whether a commit id is there, and not abbreviated.
func IsFullCommit(id string) bool { return fullCommit.MatchString(id) }
