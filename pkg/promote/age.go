package promote

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/order"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/stream"
)

// imageAges says which of two images in a stream is the newer. As tag-image skips an older commit, that is the one
// whose first tag came later. But a person may release an old commit, or force its run. So for such an image git is
// asked once, and this keeps the Accepted or promoted commits that follow it.
type imageAges map[*stream.Nightly][]string

// isBetter reports whether to take a choice in place of best. If best goes back it will not be promoted, so any choice
// that brings a new image and does not go back is better.
func (ages imageAges) isBetter(ctx context.Context, choice, best *Choice) (bool, error) {
	if improves, err := ages.improves(ctx, choice, best); improves || err != nil || !best.goesBack {
		return improves, err
	}
	if !slices.ContainsFunc(choice.Proofs, func(p Proof) bool { return p.marked == nil }) {
		return false, nil
	}
	goesBack, err := ages.goesBack(ctx, choice)
	return !goesBack, err
}

// goesBack reports whether one of a choice's images is older than one that was promoted. It only ranks choices:
// checkOrder, which always asks git, decides whether one is promoted.
func (ages imageAges) goesBack(ctx context.Context, choice *Choice) (bool, error) {
	for _, proof := range choice.Proofs {
		for _, promoted := range slices.Backward(proof.promoted) {
			if age, err := ages.compare(ctx, proof.Gate, proof.first, promoted); err != nil || age < 0 {
				return age < 0, err
			}
		}
	}
	return false, nil
}

// improves reports whether a choice has a newer image than best, and no older one.
func (ages imageAges) improves(ctx context.Context, choice, best *Choice) (improves bool, _ error) {
	if len(choice.Proofs) != len(best.Proofs) {
		return false, nil
	}
	// This settles almost every case without git.
	for i, proof := range choice.Proofs {
		if theirs := best.Proofs[i].first; byArrival(proof.first, theirs) < 0 && !mayBeOld(theirs) {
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
	if age == 0 || !mayBeOld(later) || !order.GitCanCompare(earlier.Age(), later.Age()) {
		return age, nil
	}
	following, err := ages.commitsAfter(ctx, gate, later)
	if slices.Contains(following, earlier.Age().Commit) {
		return -age, nil
	}
	return age, err
}

func (ages imageAges) commitsAfter(ctx context.Context, gate Gate, n *stream.Nightly) ([]string, error) {
	if known, asked := ages[n]; asked {
		return known, nil
	}
	built := n.Age()
	var candidates []string
	for _, other := range gate.Stream.Nightlies {
		if (other.State == stream.Accepted || len(other.Promotions()) > 0) && order.GitCanCompare(other.Age(), built) {
			candidates = append(candidates, other.Age().Commit)
		}
	}
	following, err := gate.Merged.Git.Descendants(ctx, built.Repository, built.Commit, candidates...)
	if err != nil && !errors.Is(err, gitsource.ErrUnknownCommit) {
		return nil, fmt.Errorf("finding out whether %s is of an old commit: %w", n.Tag, err)
	}
	ages[n] = following
	return following, nil
}

func mayBeOld(n *stream.Nightly) bool {
	origin := nightly.OriginOf(n.Annotations)
	return origin.Manual || origin.OutOfOrder
}
