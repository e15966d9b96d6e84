package promote

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/stream"
)

// imageAges says which of two images in a stream is the newer. Automated Releases bring commits in their order, so
// that is the one whose first tag came later. But a person may release an old commit, as when its own Release has
// failed. So for an image that a person brought, git is asked once, and this keeps the Accepted commits that follow it.
type imageAges map[*stream.Nightly][]string

// improves reports whether a choice has a newer image than best, and no older one.
func (ages imageAges) improves(ctx context.Context, choice, best *Choice) (improves bool, _ error) {
	if len(choice.Proofs) != len(best.Proofs) {
		return false, nil
	}
	// This settles almost every case without git.
	for i, proof := range choice.Proofs {
		if theirs := best.Proofs[i].first; byArrival(proof.first, theirs) < 0 && !isManual(theirs) {
			return false, nil
		}
	}
	for i, proof := range choice.Proofs {
		age, err := ages.compare(ctx, proof.Gate, proof.first, best.Proofs[i].first)
		if err != nil || age < 0 {
			return false, err
		}
		improves = improves || age > 0
	}
	return improves, nil
}

// compare takes the first nightlies of two images. It returns a negative number if a's is the older.
func (ages imageAges) compare(ctx context.Context, gate Gate, a, b *stream.Nightly) (int, error) {
	age, earlier, later := byArrival(a, b), a, b
	if age > 0 {
		earlier, later = b, a
	}
	if age == 0 || !isManual(later) || !gitCanCompare(earlier, later) {
		return age, nil
	}
	following, err := ages.commitsAfter(ctx, gate, later)
	if slices.Contains(following, buildOf(earlier).Commit) {
		return -age, nil
	}
	return age, err
}

func (ages imageAges) commitsAfter(ctx context.Context, gate Gate, n *stream.Nightly) ([]string, error) {
	if known, asked := ages[n]; asked {
		return known, nil
	}
	var accepted []string
	for _, other := range gate.Stream.In(stream.Accepted) {
		if gitCanCompare(other, n) {
			accepted = append(accepted, buildOf(other).Commit)
		}
	}
	built := buildOf(n)
	following, err := gate.Merged.Git.Descendants(ctx, built.Repository, built.Commit, accepted...)
	if err != nil && !errors.Is(err, gitsource.ErrUnknownCommit) {
		return nil, fmt.Errorf("finding out whether %s is of an old commit: %w", n.Tag, err)
	}
	ages[n] = following
	return following, nil
}

func gitCanCompare(a, b *stream.Nightly) bool {
	x, y := buildOf(a), buildOf(b)
	return x.Repository == y.Repository && x.Commit != y.Commit && words.IsCommitID(x.Commit) && words.IsCommitID(y.Commit)
}

func isManual(n *stream.Nightly) bool { return nightly.OriginOf(n.Annotations).Manual }
