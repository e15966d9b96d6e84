package promote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/internal/jobspec"
	"github.com/nightshift/nightshift/pkg/internal/order"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/snapshot"
	"github.com/nightshift/nightshift/pkg/stream"
)

// Proof is the nightly under which one image of a Snapshot was Accepted. It need not be that Snapshot's own: the
// streams skip different tags, and a component that was not built again keeps its image.
type Proof struct {
	*stream.Nightly
	Gate Gate
	// first is the earliest nightly of the same image, and marked the newest that is marked as promoted, or nil.
	first, marked *stream.Nightly
	// promoted has the earliest nightly of each image that has been promoted from this gate.
	promoted []*stream.Nightly
}

// Choice is a Snapshot whose gated images may all ship.
type Choice struct {
	Snapshot string
	// Proofs are in the order of the gates.
	Proofs []Proof
	// goesBack is set if it is yet to be promoted, and has an image that is older than one which was.
	goesBack bool
}

// Newest returns the proof that arrived last.
func (c Choice) Newest() Proof {
	return slices.MaxFunc(c.Proofs, func(a, b Proof) int { return byArrival(a.Nightly, b.Nightly) })
}

func byArrival(a, b *stream.Nightly) int { return order.ByTime(a.Age(), b.Age()) }

func snapshotOf(n *stream.Nightly) string { return nightly.OriginOf(n.Annotations).Snapshot }

// Chooser finds the Snapshot that promotion is about. It needs all its fields but the last.
type Chooser struct {
	Konflux   *kube.Client
	Namespace string
	Gates     []Gate
	// IsPromoted reports whether a tag is marked as promoted.
	IsPromoted func(*stream.Nightly) bool
	// IsTooRecent, if set, reports whether to go without a verdict, and so gives the choice of an earlier time.
	IsTooRecent func(*stream.Nightly) bool
}

// Choose returns the newest Snapshot whose gated images may all ship, or nil. If all its proofs are marked as promoted
// there is nothing to do, so git is not asked whether they were merged.
func (c Chooser) Choose(ctx context.Context) (*Choice, error) {
	var tested []testedImages
	for _, gate := range c.Gates {
		images, err := c.imagesOf(gate)
		if err != nil {
			return nil, err
		}
		tested = append(tested, images)
	}
	pastPromotion := false
	unmerged, ages := map[*stream.Nightly]bool{}, imageAges{}
	var best *Choice
	for _, n := range c.candidates() {
		choice, err := c.prove(ctx, n, tested, pastPromotion || (best != nil && !best.goesBack))
		if err != nil {
			return nil, err
		}
		pastPromotion = pastPromotion || c.IsPromoted(n)
		// Old images can get new tags, by --again or from a slow Release. They must not hide a Snapshot of newer ones.
		isBetter := choice != nil
		if isBetter && best != nil {
			if isBetter, err = ages.isBetter(ctx, choice, best); err != nil {
				return nil, err
			}
		}
		if !isBetter {
			continue
		}
		if slices.ContainsFunc(choice.Proofs, func(p Proof) bool { return !c.IsPromoted(p.Nightly) }) {
			merged, err := allMerged(ctx, choice, unmerged)
			if err != nil {
				return choice, err
			}
			if !merged {
				continue
			}
			if choice.goesBack, err = ages.goesBack(ctx, choice); err != nil {
				return nil, err
			}
		}
		best = choice
	}
	return best, nil
}

// testedImages is what one gate's stream shows.
type testedImages struct {
	// These are by digest: its newest Accepted nightly, its earliest, and its newest that is marked as promoted.
	accepted, first, marked map[string]*stream.Nightly
	// bySnapshot has the newest nightly of each Snapshot.
	bySnapshot map[string]*stream.Nightly
	// promoted has the earliest nightly of each marked image.
	promoted []*stream.Nightly
}

func (c Chooser) imagesOf(gate Gate) (testedImages, error) {
	// This refuses a stream whose newest verdict is unknown.
	if _, err := gate.Stream.Accepted(stream.Latest); err != nil && !errors.Is(err, stream.ErrNoneAccepted) {
		return testedImages{}, err
	}
	type index = map[string]*stream.Nightly
	images := testedImages{accepted: index{}, first: index{}, marked: index{}, bySnapshot: index{}}
	for i := range slices.Backward(gate.Stream.Nightlies) {
		n := &gate.Stream.Nightlies[i]
		if !gate.Stream.MatchesComponent(n) {
			continue
		}
		images.bySnapshot[snapshotOf(n)] = n
		if images.first[n.Digest()] == nil && n.State != stream.ImportFailed {
			images.first[n.Digest()] = n
		}
		if first := images.first[n.Digest()]; first != nil && c.IsPromoted(n) {
			if images.marked[n.Digest()] == nil {
				images.promoted = append(images.promoted, first)
			}
			images.marked[n.Digest()] = n
		}
		isTooRecent := c.IsTooRecent != nil && c.IsTooRecent(n)
		if n.State == stream.Accepted && !isTooRecent && gate.Stream.CheckNotWithdrawn(n.Image) == nil {
			images.accepted[n.Digest()] = n
		}
	}
	return images, nil
}

// candidates returns a nightly of each Snapshot that may be the one, newest first. With one gate, a Snapshot that was
// not tested itself brings nothing new.
func (c Chooser) candidates() (nightlies []*stream.Nightly) {
	for _, gate := range c.Gates {
		for i := range gate.Stream.Nightlies {
			n := &gate.Stream.Nightlies[i]
			if gate.Stream.MatchesComponent(n) && (n.State == stream.Accepted || len(c.Gates) > 1) {
				nightlies = append(nightlies, n)
			}
		}
	}
	if len(c.Gates) > 1 {
		slices.SortStableFunc(nightlies, func(a, b *stream.Nightly) int { return byArrival(b, a) })
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(nightlies, func(n *stream.Nightly) bool {
		repeated := seen[snapshotOf(n)]
		seen[snapshotOf(n)] = true
		return repeated
	})
}

// prove returns nil unless each gated image of n's Snapshot is Accepted. It reads the Snapshot only if some stream has
// no tag of it, and never for one that is older than a promotion.
func (c Chooser) prove(
	ctx context.Context, n *stream.Nightly, tested []testedImages, pastPromotion bool,
) (*Choice, error) {
	choice := &Choice{Snapshot: snapshotOf(n)}
	proofs := make([]*stream.Nightly, len(tested))
	for i, images := range tested {
		if own := images.bySnapshot[choice.Snapshot]; own != nil {
			if proofs[i] = images.accepted[own.Digest()]; proofs[i] == nil {
				return nil, nil
			}
		}
	}
	var components []snapshot.Component
	if slices.Contains(proofs, nil) {
		if pastPromotion || choice.Snapshot == "" {
			return nil, nil
		}
		found, err := konflux.Snapshots.Get(ctx, c.Konflux, kube.Ref{Namespace: c.Namespace, Name: choice.Snapshot})
		if apierrors.IsNotFound(err) {
			return nil, nil
		} else if err != nil {
			return nil, fmt.Errorf("reading Snapshot %s/%s: %w", c.Namespace, choice.Snapshot, err)
		}
		components = found.Spec.Components
	}
	for i, gate := range c.Gates {
		isGated := func(built snapshot.Component) bool { return built.Name == gate.Source.Component }
		if at := slices.IndexFunc(components, isGated); at >= 0 {
			if proofs[i] = cmp.Or(proofs[i], tested[i].accepted[components[at].Digest()]); proofs[i] == nil {
				return nil, nil
			}
		}
		if proofs[i] != nil {
			digest := proofs[i].Digest()
			choice.Proofs = append(choice.Proofs, Proof{
				Nightly: proofs[i], Gate: gate,
				first: tested[i].first[digest], marked: tested[i].marked[digest], promoted: tested[i].promoted,
			})
		}
	}
	return choice, nil
}

// allMerged adds to unmerged, so that git is asked about a nightly only once.
func allMerged(ctx context.Context, choice *Choice, unmerged map[*stream.Nightly]bool) (bool, error) {
	if slices.ContainsFunc(choice.Proofs, func(p Proof) bool { return unmerged[p.Nightly] }) {
		return false, nil
	}
	if choice.Snapshot == "" {
		return false, fmt.Errorf("%s does not say which Snapshot it is of: "+
			"it was not made by tag-image, so wait for one that was", choice.Newest().Tag)
	}
	for _, proof := range choice.Proofs {
		_, err := proof.Gate.Stream.Shippable(ctx, proof.Tag, proof.Gate.Merged)
		if errors.Is(err, stream.ErrNotMerged) {
			jobspec.Logger(proof.Gate.Merged.Log).Infof("Passed over: %v", err)
			unmerged[proof.Nightly] = true
			return false, nil
		}
		if err != nil {
			return false, err
		}
	}
	return true, nil
}
