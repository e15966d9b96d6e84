package stream

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/registry"
)

// ErrNoNightly matches the error for a name that no nightly of the stream has.
var ErrNoNightly = reason.NotFound.Sentinel("no such nightly")

// SplitName reads NAMESPACE/STREAM:TAG, as the Pipeline prints it. Any other name is returned whole, with the zero Ref.
func SplitName(name string) (_ kube.Ref, tag string) {
	before, tag, found := strings.Cut(name, ":")
	if ref, err := imagestream.ParseRef(before); found && err == nil {
		return ref, tag
	}
	return kube.Ref{}, name
}

// Resolve returns the tag that a person means by a name: a tag, the start of only one, or the image, digest or commit
// of only one. NAMESPACE/STREAM: may stand before it. Latest is returned as it is.
func (s *Stream) Resolve(name string) (tag string, _ error) {
	ref, name := SplitName(name)
	if ref.Name != "" && s.Imagestream != nil && ref != s.Imagestream.Ref {
		return "", fmt.Errorf("%s is of the imagestream %s, not of %s", name, ref, s.Imagestream)
	}
	_, notFound := s.Find(name)
	if notFound == nil || name == Latest {
		return name, nil
	}
	var tags []string
	for _, n := range s.Nightlies {
		if name != "" && s.MatchesComponent(&n) && n.isNamedBy(name) {
			tags = append(tags, n.Tag)
		}
	}
	const shown = 5
	switch {
	case len(tags) == 0:
		return "", notFound
	case len(tags) > shown:
		tags = append(slices.Clone(tags[:shown]), fmt.Sprintf("%d more", len(tags)-shown))
	case len(tags) == 1:
		return tags[0], nil
	}
	return "", fmt.Errorf("%s fits several nightlies, so name one: %s", name, words.List(tags))
}

var shortID = regexp.MustCompile(`^(sha256:)?[0-9a-f]{7,}$`)

func (n *Nightly) isNamedBy(name string) bool {
	digest := registry.Split(n.Image).Digest
	isItsID := shortID.MatchString(name) && (strings.HasPrefix(n.Commit, name) || strings.HasPrefix(digest, name))
	return isItsID || strings.HasPrefix(n.Tag, name) || n.Image == name
}
