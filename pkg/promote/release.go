package promote

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/releasecontroller"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/nightly"
)

// errNothingToDo ends a run that has logged why it promotes nothing. That can last until the next Accepted nightly, so
// it is no failure.
var errNothingToDo = errors.New("there is nothing to promote")

// A promotion makes the Release of one Choice.
type promotion struct {
	Job
	Choice
	plan *konflux.ReleasePlan
	// mappingHidden is set if only the job's own stream is known.
	mappingHidden error
}

func (p promotion) run(ctx context.Context, byController bool) (outcome Outcome, err error) {
	outcome.Tag = p.Proofs[0].Tag
	var name string
	switch {
	case len(p.unmarked()) == 0:
		name = p.promotedAs(p.Newest().Nightly)
		p.Log.Infof("%s has been promoted already, as Release %s/%s", outcome.Tag, p.Plan.Namespace, name)
	case byController:
		p.Log.Infof("The release controller promotes by ReleasePlan %s, so %s is left to it", p.Plan, outcome.Tag)
	default:
		name, outcome.Created, err = p.release(ctx)
	}
	if name != "" {
		outcome.Release = kube.Ref{Namespace: p.Plan.Namespace, Name: name}
	}
	if errors.Is(err, errNothingToDo) {
		return outcome, nil
	}
	return outcome, err
}

func (p promotion) unmarked() []Proof {
	return slices.DeleteFunc(slices.Clone(p.Proofs), func(proof Proof) bool { return p.promotedAs(proof.Nightly) != "" })
}

// release creates the Release and then marks the tags. It returns the Release's name.
func (p promotion) release(ctx context.Context) (name string, created bool, err error) {
	if name := p.promotedByOtherTags(); name != "" {
		p.Log.Infof("The images of Snapshot %s have been promoted already, as Release %s", p.Snapshot, name)
		return name, false, p.markTags(ctx, name)
	}
	earlier, err := p.plan.Releases(ctx, p.Konflux)
	if err != nil {
		return "", false, err
	}
	// A run may have stopped between its writes, or someone may have promoted it by hand.
	for _, release := range earlier {
		if p.isMadeBy(&release) {
			p.Log.Infof("%s has been promoted already, as Release %s", p.Proofs[0].Tag, release.Name)
			return release.Name, false, p.markTags(ctx, release.Name)
		}
	}
	if err := p.checkSnapshot(ctx); err != nil {
		return "", false, err
	}
	for _, proof := range p.Proofs {
		if err := p.checkOrder(ctx, proof, earlier); err != nil {
			return "", false, err
		}
	}
	name = releaseName(p.Newest().Tag, p.Key, p.Snapshot)
	// A Release whose tags cannot be marked would be made again once it has expired, so that is tried first.
	trial := p
	trial.DryRun = true
	if err := trial.markTags(ctx, name); err != nil {
		return "", false, err
	}
	if err := p.checkStillAccepted(ctx); err != nil {
		return "", false, err
	}
	if created, err = p.create(ctx, name); err != nil {
		return "", false, err
	}
	return name, created, p.markTags(ctx, name)
}

// promotedByOtherTags returns a Release's name if each image has been promoted, and has only been tested again for
// another Snapshot. A component that does not change gets a new tag with every Snapshot of the others.
func (p promotion) promotedByOtherTags() string {
	isNew := func(proof Proof) bool { return proof.marked == nil || snapshotOf(proof.Nightly) == p.Snapshot }
	if slices.ContainsFunc(p.unmarked(), isNew) {
		return ""
	}
	lastChanged := slices.MaxFunc(p.Proofs, func(a, b Proof) int { return byArrival(a.first, b.first) })
	return p.promotedAs(lastChanged.marked)
}

// isMadeBy reports whether a Release is this promotion. One that was made by hand names no tag, and counts unless it
// failed. A promoter's that failed is made again only if a person has had the Snapshot tested again.
func (p promotion) isMadeBy(r *konflux.Release) bool {
	named := r.Annotations[releasecontroller.TagKey]
	namesAProof := slices.ContainsFunc(p.Proofs, func(proof Proof) bool { return proof.Tag == named })
	wasAskedFor := slices.ContainsFunc(p.unmarked(), func(proof Proof) bool {
		return nightly.OriginOf(proof.Annotations).Manual
	})
	return r.Spec.Snapshot == p.Snapshot && (!r.Failed() || namesAProof || (named != "" && !wasAskedFor))
}

// create reports whether it made the Release. One that has the name already is no error: another promoter made it, or
// an earlier try of this request did.
func (p promotion) create(ctx context.Context, name string) (created bool, err error) {
	ref, proof := kube.Ref{Namespace: p.Plan.Namespace, Name: name}, p.Proofs[0]
	release := konflux.NewRelease(ref, p.Snapshot, p.Plan.Name)
	release.Annotations = map[string]string{
		releasecontroller.SourceKey: proof.Gate.Source.Imagestream.String(), releasecontroller.TagKey: proof.Tag,
	}
	expiries := konflux.Expiries{}
	expiries.Add(p.Secret, p.Source.CI)
	expiries.Annotate(release)
	cluster := p.Konflux
	if p.DryRun {
		cluster = cluster.DryRun()
	}
	_, err = konflux.Releases.Create(ctx, cluster, ref.Namespace, release)
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return false, fmt.Errorf("creating Release %s: %w", ref, err)
	}
	if p.DryRun {
		p.Log.Infof("Dry run: would promote %s as Release %s", proof.Tag, ref)
		return false, nil
	}
	p.Log.Infof("Promoted %s as Release %s", proof.Tag, ref)
	return err == nil, nil
}

// markTags records the promotion on the tags, since Konflux deletes a Release after some days.
func (p promotion) markTags(ctx context.Context, release string) error {
	ci := p.Source.CI
	if p.DryRun {
		ci = ci.DryRun()
	}
	mark := map[string]string{releasecontroller.PromotedPrefix + p.Key: release}
	for _, proof := range p.unmarked() {
		if err := imagestream.Annotate(ctx, ci, proof.Gate.Source.Imagestream, proof.Tag, mark); err != nil {
			return err
		}
	}
	return nil
}
