package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/jobspec"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

// An image may ship if it passed its jobs or was accepted by hand, no tag of it is withdrawn, and its commit was
// merged. Accepted checks the first two, which the stream alone shows. Shippable also asks git.
var (
	// ErrWithdrawn matches the refusal of an image that a person has rejected, under any of its tags.
	ErrWithdrawn = errors.New("was withdrawn")
	// ErrNotMerged matches the refusal of a nightly whose commit is not known to be merged.
	ErrNotMerged = errors.New("only merged code is promoted or rolled out")
)

// CheckNotWithdrawn refuses an image, named by its digest, that has been withdrawn.
func (s *Stream) CheckNotWithdrawn(image string) error {
	withdrawn := s.withdrawn[digestPattern.FindString(image)]
	if withdrawn == nil {
		return nil
	}
	return fmt.Errorf("the image %w as %s (%s)", ErrWithdrawn, withdrawn.Tag, withdrawn.Detail)
}

// indexWithdrawals must follow the sorting of the nightlies.
func (s *Stream) indexWithdrawals() {
	s.withdrawn = map[string]*Nightly{}
	for _, n := range s.In(Rejected) {
		if n.Withdrawn() && n.Digest() != "" {
			s.withdrawn[n.Digest()] = n
		}
	}
}

// MergeCheck asks git whether a nightly's commit was merged. The zero value asks anonymously.
type MergeCheck struct {
	Git gitsource.Client
	// Branch is the one that commits are merged to; the repository's default if "". A git tag always counts.
	Branch string
	// Components and then Registry, if set, give the commit of a nightly whose tag does not.
	Components []snapshot.Component
	Registry   *registry.Client
	// Log is told of each nightly that Latest passes over.
	Log logrus.FieldLogger
}

// Shippable is Accepted for a nightly that is about to be promoted or rolled out: its commit must also have been
// merged. Latest passes over those that were not.
func (s *Stream) Shippable(ctx context.Context, tag string, check MergeCheck) (*Nightly, error) {
	if tag != Latest {
		n, err := s.Accepted(tag)
		if err != nil {
			return nil, err
		}
		return n, s.checkMerged(ctx, n, check)
	}
	var newestUnmerged error
	n, err := s.latest(func(n *Nightly) (bool, error) {
		err := s.checkMerged(ctx, n, check)
		if errors.Is(err, ErrNotMerged) {
			jobspec.Logger(check.Log).Infof("Passed over: %v", err)
			newestUnmerged = cmp.Or(newestUnmerged, err)
			return false, nil
		}
		return true, err
	})
	if errors.Is(err, ErrNoneAccepted) && newestUnmerged != nil {
		return nil, fmt.Errorf("no Accepted nightly may ship: %w", newestUnmerged)
	}
	return n, err
}

func (s *Stream) checkMerged(ctx context.Context, n *Nightly, check MergeCheck) error {
	built, err := check.pointOf(ctx, n)
	if err != nil {
		return err
	}
	if built.Repository == "" || built.Commit == "" {
		return fmt.Errorf("%s does not say which commit it is of, and %w", n.Tag, ErrNotMerged)
	}
	repository := cmp.Or(s.homeOf(n), built.Repository)
	merged, err := check.Git.IsMerged(ctx, repository, built.Commit, check.Branch)
	if err != nil || merged {
		return err
	}
	return fmt.Errorf("%s is of commit %.10s, which is neither on %s of %s nor on a git tag, and %w",
		n.Tag, built.Commit, cmp.Or(check.Branch, "the default branch"), gitsource.Canonical(repository), ErrNotMerged)
}

func (c MergeCheck) pointOf(ctx context.Context, n *Nightly) (changelog.Point, error) {
	origin := nightly.OriginOf(n.Annotations)
	if origin.Repository != "" && origin.Revision != "" {
		return changelog.Point{Repository: origin.Repository, Commit: origin.Revision}, nil
	}
	for _, component := range c.Components {
		if git, err := component.Commit(); err == nil && n.IsOf([]snapshot.Component{component}) {
			return changelog.Point{Repository: git.URL, Commit: git.Revision}, nil
		}
	}
	if c.Registry == nil {
		return changelog.Point{}, nil
	}
	return n.Point(ctx, c.Registry)
}

// homeOf returns the repository that a nightly which was released by hand must be merged to, or "" if it is its own.
// A pull request is built from its author's fork, whose default branch proves nothing. Konflux releases only pushes.
func (s *Stream) homeOf(n *Nightly) string {
	ours := nightly.OriginOf(n.Annotations)
	if !ours.Manual {
		return ""
	}
	for _, other := range s.Nightlies {
		theirs := nightly.OriginOf(other.Annotations)
		if !theirs.Manual && theirs.Component == ours.Component && theirs.Repository != "" {
			return theirs.Repository
		}
	}
	return ""
}
