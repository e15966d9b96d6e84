package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/nightshift/nightshift/pkg/internal/jobspec"
	"github.com/nightshift/nightshift/pkg/internal/reason"
)

// An image may ship if it passed its jobs or was accepted by hand, no tag of it is withdrawn, and its commit was
// merged. Accepted checks the first two, which the stream alone shows. Shippable also asks git.

// ErrWithdrawn matches the refusal of an image that a person has rejected, under any of its tags.
var ErrWithdrawn = reason.NotAccepted.Sentinel("was withdrawn")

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

// Shippable is Accepted for a nightly that is about to be promoted or rolled out: its commit must also have been
// merged. Latest passes over pull requests. It stops at a push to another branch, since the stream may be built from
// that branch now, and the merged nightlies before it may be old.
func (s *Stream) Shippable(ctx context.Context, tag string, check MergeCheck) (*Nightly, error) {
	if tag != Latest {
		n, err := s.Accepted(tag)
		if err != nil {
			return nil, err
		}
		_, err = s.checkMerged(ctx, n, check)
		return n, err
	}
	var newestUnmerged error
	n, err := s.latest(func(n *Nightly) (bool, error) {
		mayBePush, err := s.checkMerged(ctx, n, check)
		switch {
		case !errors.Is(err, ErrNotMerged):
			return true, err
		case mayBePush:
			return false, fmt.Errorf("latest does not go back to an older nightly, which you can name by its tag: %w", err)
		}
		jobspec.Logger(check.Log).Warnf("passed over: %v", err)
		newestUnmerged = cmp.Or(newestUnmerged, err)
		return false, nil
	})
	if errors.Is(err, ErrNoneAccepted) && newestUnmerged != nil {
		return nil, fmt.Errorf("no Accepted nightly may ship: %w", newestUnmerged)
	}
	return n, err
}
