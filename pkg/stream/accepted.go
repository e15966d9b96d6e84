package stream

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/internal/order"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/nightly"
)

// Latest stands, in place of a tag, for the newest Accepted nightly.
const Latest = "latest"

var (
	// ErrNoneAccepted says that every nightly's state is known, and none is Accepted.
	ErrNoneAccepted = errors.New("no nightly is Accepted")
	// ErrWhichComponent matches the error of a stream for which Source.Component must be set, or corrected.
	ErrWhichComponent = errors.New("cannot tell which component is meant")
)

// Lookup is Find, but also takes Latest.
func (s *Stream) Lookup(tag string) (*Nightly, error) {
	if tag == Latest {
		return s.Accepted(tag)
	}
	return s.Find(tag)
}

// Accepted returns the nightly of a tag, or the Latest one, if it is Accepted and of the source's component.
func (s *Stream) Accepted(tag string) (*Nightly, error) {
	if err := s.checkComponent(); err != nil {
		return nil, err
	}
	if tag == Latest {
		// A newer nightly whose verdict is unknown may be the one, so it is not passed over.
		i := slices.IndexFunc(s.Nightlies, func(n Nightly) bool {
			return (n.State == Accepted || n.State == Unknown) && !n.Ignored && s.IsMeant(&n)
		})
		if i < 0 {
			return nil, ErrNoneAccepted
		}
		tag = s.Nightlies[i].Tag
	}
	n, err := s.Find(tag)
	switch {
	case err != nil:
		return nil, err
	case !s.IsMeant(n):
		return nil, fmt.Errorf("%s is not a nightly of the component %s", tag, s.component)
	case n.Ignored:
		return nil, fmt.Errorf("%s has no verdict: %s", tag, n.Detail)
	case n.State == Accepted:
		return n, nil
	case n.State == Unknown:
		return nil, fmt.Errorf("the verdict on %s is unknown: %w", tag, cmp.Or(s.unjudged, errors.New(n.Detail)))
	case n.State == Rejected || n.State == Failed:
		return nil, fmt.Errorf("%s was %s by the release controller: see nightshift status %[1]s", tag, n.State)
	case n.State == Skipped:
		return nil, fmt.Errorf("%s was never verified: it was skipped for %s", tag, n.SkippedBy)
	case n.Detail != "":
		return nil, fmt.Errorf("%s has no verdict yet: its state is %s (%s)", tag, n.State, n.Detail)
	}
	return nil, fmt.Errorf("%s has no verdict yet: its state is %s", tag, n.State)
}

// AcceptedBefore returns the newest Accepted nightly that came before n, and is not of another component, or nil.
func (s *Stream) AcceptedBefore(n *Nightly) *Nightly {
	ours := s.componentOf(n)
	for _, other := range s.In(Accepted) {
		theirs := s.componentOf(other)
		if (ours == theirs || ours == "" || theirs == "") && order.ByTime(other.build(), n.build()) < 0 {
			return other
		}
	}
	return nil
}

// IsMeant reports whether n is of the source's component. If the source names none, every nightly is.
func (s *Stream) IsMeant(n *Nightly) bool {
	return s.component == "" || s.componentOf(n) == s.component
}

// componentOf is "" if it is not known. The controller does not show a tag's annotations, so without the CI cluster the
// name of the image's repository stands in: Konflux names that after the component.
func (s *Stream) componentOf(n *Nightly) string {
	if repository, _, pinned := strings.Cut(n.Image, "@"); s.Imagestream == nil && pinned {
		return path.Base(repository)
	}
	return nightly.OriginOf(n.Annotations).Component
}

// checkComponent keeps the nightly of one component from being taken for another's.
func (s *Stream) checkComponent() error {
	held := map[string]bool{}
	for i := range s.Nightlies {
		if n := &s.Nightlies[i]; !n.Ignored && s.componentOf(n) != "" {
			held[s.componentOf(n)] = true
		}
	}
	names := words.List(slices.Sorted(maps.Keys(held)))
	switch {
	case s.component == "" && len(held) > 1:
		return fmt.Errorf("%w: the stream holds several components, %s", ErrWhichComponent, names)
	case s.component != "" && len(held) > 0 && !held[s.component]:
		return fmt.Errorf("%w: the stream has no nightly of %s, only of %s", ErrWhichComponent, s.component, names)
	}
	return nil
}
