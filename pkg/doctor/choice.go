package doctor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/order"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/promote"
	"github.com/nightshift/nightshift/pkg/stream"
)

// gates returns the stream of each gated component, or nil if one of them could not be read.
func (d *diagnosis) gates() (gates []promote.Gate) {
	for _, one := range d.followed {
		// If the promoter has not been told of this branch, it passes every nightly over, and that must show.
		branches := slices.DeleteFunc(one.builtBranches(), func(name string) bool { return strings.HasPrefix(name, "refs/") })
		merged := stream.MergeCheck{Git: d.Git, Branch: cmp.Or(append(branches, d.Branch)...)}
		merged.Konflux, merged.Snapshot.Namespace = d.Konflux, d.Namespace
		switch {
		case one.stream == nil || one.stream.Imagestream == nil:
			return nil
		case one.stream.Imagestream.Config == "" && one != d.followed[0]:
		case len(one.components) == 0:
			gates = append(gates, promote.Gate{Source: one.Source, Stream: one.stream, Merged: merged})
		default:
			for _, component := range one.components {
				gate := promote.Gate{Source: one.Source, Stream: one.stream.Of(component), Merged: merged}
				gate.Source.Component = component
				gates = append(gates, gate)
			}
		}
	}
	return gates
}

func isPromoted(n *stream.Nightly) bool { return len(n.Promotions()) > 0 }

// judgeChoice follows the Snapshot that the promoter would choose.
func (d *diagnosis) judgeChoice(ctx context.Context, plan *konflux.ReleasePlan, releases []konflux.Release) Link {
	gates := d.gates()
	if gates == nil {
		return unknownWithout("imagestream")
	}
	if len(gates) > 1 && promote.ByController(gates, plan) {
		return broken("the release controller promotes by ReleasePlan %s, and does not wait for the other components",
			plan.Name).
			withRemedy("remove konfluxRelease from the stream's config, and let promote-accepted promote")
	}
	chooser := promote.Chooser{Konflux: d.Konflux, Namespace: d.Namespace, Gates: gates, IsPromoted: isPromoted}
	choice, err := chooser.Choose(ctx)
	if err != nil {
		return unknown("%v", err)
	}
	if held := d.heldBack(ctx, gates, choice); held != nil {
		return broken("%s was Accepted %s, and no Snapshot that holds it can be promoted",
			held.Tag, d.ago(d.acceptedAt(held))).withRemedy("see the link acceptance of each other stream")
	}
	if choice == nil {
		return ok("no nightly may ship yet, so there is nothing to promote")
	}
	n := choice.Newest()
	release, promoted := promotionOf(choice, releases)
	switch {
	case !promoted:
		return d.judgeUnpromoted(ctx, plan, chooser, choice, releases)
	case release == nil:
		return expectedGap("%s was promoted, and its Release has expired", n.Tag)
	case release.Finished():
		return ok("%s was promoted as Release %s", n.Tag, release.Name)
	case d.isStuck(ctx, plan, release):
		return broken("Release %s, made %s, has not finished", release.Name, d.ago(release.CreationTimestamp.Time)).
			withRemedy("see why it is stuck: %s", d.ocAtKonflux("describe -n "+release.Namespace+" release "+release.Name))
	}
	return waiting("%s was promoted, and Release %s is running", n.Tag, release.Name)
}

// promotionOf returns the choice's Release, which is nil if that has expired.
func promotionOf(choice *promote.Choice, releases []konflux.Release) (release *konflux.Release, promoted bool) {
	release = firstRelease(releases, func(r konflux.Release) bool { return r.Spec.Snapshot == choice.Snapshot })
	marked := !slices.ContainsFunc(choice.Proofs, func(p promote.Proof) bool { return !isPromoted(p.Nightly) })
	if marked { // An image can be in several Snapshots, and its mark says which was promoted.
		release = cmp.Or(release, firstRelease(releases, func(r konflux.Release) bool {
			return slices.Contains(choice.Newest().Promotions(), r.Name)
		}))
	}
	return release, marked || release != nil
}

func (d *diagnosis) acceptedAt(n *stream.Nightly) time.Time {
	return cmp.Or(n.Judged, n.Adopted.Add(d.StuckAfter))
}

// heldBack returns a nightly that may ship, and has waited too long for the other components' verdicts, or nil.
func (d *diagnosis) heldBack(ctx context.Context, gates []promote.Gate, choice *promote.Choice) *stream.Nightly {
	if len(gates) == 1 {
		return nil
	}
	isChosen := func(n *stream.Nightly) bool {
		return choice != nil && slices.ContainsFunc(choice.Proofs, func(p promote.Proof) bool {
			return p.Digest() == n.Digest()
		})
	}
	for _, gate := range gates {
		for _, n := range gate.Stream.In(stream.Accepted) {
			if isChosen(n) || isPromoted(n) {
				break
			}
			if d.since(d.acceptedAt(n)) <= d.StaleAfter {
				continue
			}
			if _, err := gate.Stream.Shippable(ctx, n.Tag, gate.Merged); err != nil {
				continue
			}
			if _, mayBeOlder := d.judgeAge(ctx, gate, n); !mayBeOlder {
				return n
			}
		}
	}
	return nil
}

// judgeUnpromoted goes by what could have been promoted an hour ago. Otherwise each new verdict would hide, for an
// hour, that nothing is promoted.
func (d *diagnosis) judgeUnpromoted(
	ctx context.Context, plan *konflux.ReleasePlan, chooser promote.Chooser, choice *promote.Choice,
	releases []konflux.Release,
) Link {
	if link, isOlder := d.judgeOrder(ctx, choice); isOlder {
		return link
	}
	chooser.IsTooRecent = func(n *stream.Nightly) bool { return d.since(d.acceptedAt(n)) <= timeToPromote }
	overdue, err := chooser.Choose(ctx)
	if err != nil {
		return unknown("%v", err)
	}
	aboutTo := waiting("%s is about to be promoted", choice.Newest().Tag)
	if overdue == nil {
		return aboutTo
	}
	if _, promoted := promotionOf(overdue, releases); promoted {
		return aboutTo
	}
	switch link, isOlder := d.judgeOrder(ctx, overdue); {
	case link.State == Unknown:
		return link
	case isOlder:
		return aboutTo
	}
	return broken("%s is Accepted, but has not been promoted by ReleasePlan %s", overdue.Newest().Tag, plan.Name).
		withRemedy("see the log of the CronJob promote-accepted in %s, or the events of the release controller "+
			"if that promotes", plan.Namespace)
}

// judgeOrder returns a link if one of the choice's images is, or may be, older than one that was promoted.
func (d *diagnosis) judgeOrder(ctx context.Context, choice *promote.Choice) (_ Link, mayBeOlder bool) {
	for _, proof := range choice.Proofs {
		if link, mayBeOlder := d.judgeAge(ctx, proof.Gate, proof.Nightly); mayBeOlder {
			return link, true
		}
	}
	return Link{}, false
}

// judgeAge is judgeOrder for one nightly.
func (d *diagnosis) judgeAge(ctx context.Context, gate promote.Gate, n *stream.Nightly) (_ Link, mayBeOlder bool) {
	var promoted []order.Build
	for _, other := range gate.Stream.Nightlies {
		if gate.Stream.MatchesComponent(&other) && isPromoted(&other) && other.Digest() != n.Digest() {
			promoted = append(promoted, other.Age())
		}
	}
	switch newer, err := order.FindNewer(ctx, d.Git, n.Age(), promoted); {
	case newer != "":
		return ok("%s is older than %s, which was promoted", n.Tag, newer), true
	case errors.Is(err, network.ErrUnavailable):
		return unknown("%v", err), true
	}
	return Link{}, false
}
