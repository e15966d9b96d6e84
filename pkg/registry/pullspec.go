package registry

import "strings"

// PullSpec is the parts of an image's reference, as they were written. A part that is absent is "".
type PullSpec struct{ Repository, Tag, Digest string }

// Split takes a reference apart. Unlike ParseReference, it checks nothing and fills in no default.
func Split(image string) PullSpec {
	name, digest, _ := strings.Cut(image, "@")
	// A colon before the last slash is that of the registry's port.
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		return PullSpec{Repository: name[:colon], Tag: name[colon+1:], Digest: digest}
	}
	return PullSpec{Repository: name, Digest: digest}
}
