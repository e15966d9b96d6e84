package stream

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/nightshift/nightshift/pkg/internal/order"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/registry"
)

// Latest stands, in place of a tag, for the newest Accepted nightly.
const Latest = "latest"

var (
	// ErrNoneAccepted says that every nightly's state is known, and none is Accepted.
	ErrNoneAccepted = reason.NotAccepted.Sentinel("no nightly is Accepted")
	// ErrWhichComponent matches the error of a stream for which Source.Component must be set, or corrected.
	ErrWhichComponent = reason.WhichComponent.Sentinel("cannot tell which component is meant")
	// ErrOtherComponent matches the refusal of a nightly that is not of Source.Component.
	ErrOtherComponent = reason.WhichComponent.Sentinel("is not a nightly of the component")
	// ErrNoVerdict matches the refusal of a nightly that has no verdict yet, or will get none.
	ErrNoVerdict = reason.NotAccepted.Sentinel("has no verdict")
	// ErrRejected matches the refusal of a nightly that the release controller has Rejected or Failed.
	ErrRejected = reason.NotAccepted.Sentinel("by the release controller")
	// ErrSkipped matches the refusal of a nightly that was skipped for a later one.
	ErrSkipped = reason.NotAccepted.Sentinel("was never verified")
)

// Lookup returns the nightly of a tag, whatever its state. For Latest it returns the newest Accepted one.
func (s *Stream) Lookup(tag string) (*Nightly, error) {
	if tag == Latest {
		return s.Accepted(tag)
	}
	return s.Find(tag)
}

// Accepted returns the nightly of a tag, which may be Latest. If that nightly is not Accepted, its image has been
// withdrawn, or it is not of the source's component, the error says why.
func (s *Stream) Accepted(tag string) (*Nightly, error) {
	if tag == Latest {
		return s.latest(func(*Nightly) (bool, error) { return true, nil })
	}
	if err := s.CheckComponent(); err != nil {
		return nil, err
	}
	n, err := s.Find(tag)
	if err == nil {
		err = s.checkAccepted(n)
	}
	if err != nil {
		return nil, err
	}
	return n, nil
}

// latest returns the newest Accepted nightly for which suits is true.
func (s *Stream) latest(suits func(*Nightly) (bool, error)) (*Nightly, error) {
	if err := s.CheckComponent(); err != nil {
		return nil, err
	}
	for i := range s.Nightlies {
		n := &s.Nightlies[i]
		// A nightly whose verdict is unknown may be the one, so it is not passed over.
		if n.State == Unknown && !n.Ignored && s.MatchesComponent(n) {
			return nil, s.whyNotAccepted(n)
		}
		if n.State != Accepted || s.checkAccepted(n) != nil {
			continue
		}
		if ok, err := suits(n); err != nil {
			return nil, err
		} else if ok {
			return n, nil
		}
	}
	if s.whyEmpty != "" {
		return nil, fmt.Errorf("%w, as %s", ErrNoneAccepted, s.whyEmpty)
	}
	return nil, ErrNoneAccepted
}

func (s *Stream) checkAccepted(n *Nightly) error {
	switch {
	case !s.MatchesComponent(n):
		return fmt.Errorf("%s %w %s", n.Tag, ErrOtherComponent, s.component)
	case n.Ignored:
		return fmt.Errorf("%s %w: %s", n.Tag, ErrNoVerdict, n.Detail)
	case n.Withdrawn():
		return fmt.Errorf("%s %w (%s)", n.Tag, ErrWithdrawn, n.Detail)
	case n.State != Accepted:
		return s.whyNotAccepted(n)
	}
	if err := s.CheckNotWithdrawn(n.Image); err != nil {
		return fmt.Errorf("%s is Accepted, but %w", n.Tag, err)
	}
	return nil
}

func (s *Stream) whyNotAccepted(n *Nightly) error {
	switch n.State {
	case Unknown:
		if s.verdictErr != nil {
			return fmt.Errorf("the verdict on %s is unknown: %w", n.Tag, s.verdictErr)
		}
		return reason.NotAccepted.Default("", fmt.Errorf("the verdict on %s is unknown: %s", n.Tag, n.Detail))
	case Rejected, Failed:
		return fmt.Errorf("%s was %s %w: see %s", n.Tag, n.State, ErrRejected, s.Command("status", n.Tag))
	case Skipped:
		return fmt.Errorf("%s %w: it was skipped for %s", n.Tag, ErrSkipped, n.SkippedBy)
	}
	if n.Detail != "" {
		return fmt.Errorf("%s %w yet: its state is %s (%s)", n.Tag, ErrNoVerdict, n.State, n.Detail)
	}
	return fmt.Errorf("%s %w yet: its state is %s", n.Tag, ErrNoVerdict, n.State)
}

// AcceptedBefore returns the newest Accepted nightly that came before n, or nil. It passes over other components.
func (s *Stream) AcceptedBefore(n *Nightly) *Nightly {
	ours := s.componentOf(n)
	for _, other := range s.In(Accepted) {
		theirs := s.componentOf(other)
		ofAnotherComponent := ours != "" && theirs != "" && ours != theirs
		if !ofAnotherComponent && order.ByTime(other.Age(), n.Age()) < 0 {
			return other
		}
	}
	return nil
}

// MatchesComponent reports whether n is of the source's component. If the source names none, every nightly is.
func (s *Stream) MatchesComponent(n *Nightly) bool {
	return s.component == "" || s.componentOf(n) == s.component
}

// componentOf returns a nightly's component, or "" if that is not known. The controller does not show a tag's
// annotations, so without the CI cluster this uses the image's repository, which Konflux names after the component.
func (s *Stream) componentOf(n *Nightly) string {
	if image := registry.Split(n.Image); s.Imagestream == nil && image.Digest != "" {
		return path.Base(image.Repository)
	}
	return nightly.OriginOf(n.Annotations).Component
}

// CheckComponent returns an error that matches ErrWhichComponent if the stream holds several components and the source
// names none, or if it names one that the stream lacks.
func (s *Stream) CheckComponent() error {
	held := map[string]bool{}
	for _, n := range s.Nightlies {
		component := s.componentOf(&n)
		if component != "" && !n.Ignored {
			held[component] = true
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
