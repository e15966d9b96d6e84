// Package promote creates the Konflux Release of the newest Snapshot whose gated images may all ship, once.
//
// The release controller can promote too. Where it does so by the same plan, this package leaves that to it.
package promote

import (
	"context"
	"errors"
	"fmt"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/jobspec"
	"github.com/nightshift/nightshift/pkg/internal/releasecontroller"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/stream"
	"github.com/nightshift/nightshift/pkg/withdraw"
)

// ErrAutoReleases matches the refusal of a plan by which untested builds would be released.
var ErrAutoReleases = errors.New("auto-releases, so builds would reach it without passing the gate")

// Job is one look at a stream.
type Job struct {
	Konflux *kube.Client
	Plan    kube.Ref
	// Source needs CI and Imagestream. The streams of the application's other components are found by the admission.
	Source stream.Source
	// Key is the controller's publish key. If it is "", it is that of the config's entry for Plan, or else Plan's name.
	Key    string
	DryRun bool
	// Secret, if set, names the Secret that the credential for CI came from. Its expiry is noted on each Release.
	Secret string
	// Branch is the one that commits are merged to; the repository's default if "".
	Branch string
	Git    gitsource.Client
	Log    logrus.FieldLogger
}

// Outcome names the nightly that was chosen, and its Release. It is empty if none may ship. It has no Release if the
// nightly is older than one which was promoted, or if the release controller is yet to promote it.
type Outcome struct {
	Tag     string
	Release kube.Ref
	// Created is false if the nightly had been promoted before, and in a dry run.
	Created bool
}

// Run promotes the newest Snapshot that may ship, unless that has been done.
func (j Job) Run(ctx context.Context) (Outcome, error) {
	fields := jobspec.Required{
		"Konflux":            j.Konflux != nil,
		"Plan":               j.Plan.Namespace != "" && j.Plan.Name != "",
		"Source.CI":          j.Source.CI != nil,
		"Source.Imagestream": j.Source.Imagestream.Namespace != "" && j.Source.Imagestream.Name != "",
	}
	if err := fields.Check("promote.Job"); err != nil {
		return Outcome{}, err
	}
	j.Log = jobspec.Logger(j.Log)
	plan, err := j.readPlan(ctx)
	if err != nil {
		return Outcome{}, err
	}
	destinations, hidden := j.destinations(ctx, plan)
	if hidden != nil && !errors.Is(hidden, errMappingHidden) {
		return Outcome{}, hidden
	}
	gates, err := j.readGates(ctx, destinations)
	if err != nil {
		return Outcome{}, err
	}
	j.keepWithdrawals(ctx, gates)
	j.Key, err = j.publishKey(gates)
	if err != nil {
		return Outcome{}, err
	}
	choice, err := Chooser{
		Konflux: j.Konflux, Namespace: plan.Namespace, Gates: gates,
		IsPromoted: func(n *stream.Nightly) bool { return j.promotedAs(n) != "" },
	}.Choose(ctx)
	if err != nil {
		return Outcome{}, err
	}
	if choice == nil {
		j.Log.Info("There is nothing to promote: no Snapshot has all its gated images Accepted, merged and not withdrawn")
		return Outcome{}, nil
	}
	p := promotion{Job: j, Choice: *choice, plan: plan, mappingHidden: hidden}
	return p.run(ctx, ByController(gates, plan))
}

// keepWithdrawals is for those by a person who may not mark a tag. A failure must not hold back a fix.
func (j Job) keepWithdrawals(ctx context.Context, gates []Gate) {
	if j.DryRun {
		return
	}
	for _, gate := range gates {
		if err := withdraw.Keep(ctx, gate.Source.CI, gate.Stream); err != nil {
			j.Log.Warnf("a withdrawal will end when the release controller deletes its tag: %v", err)
		}
	}
}

func (j Job) readPlan(ctx context.Context) (*konflux.ReleasePlan, error) {
	plan, err := konflux.ReleasePlans.Get(ctx, j.Konflux, j.Plan)
	if err != nil {
		return nil, fmt.Errorf("reading ReleasePlan %s: %w", j.Plan, err)
	}
	autoReleases, _ := plan.AutoRelease()
	if autoReleases {
		return nil, fmt.Errorf("ReleasePlan %s %w: "+
			`set its label release.appstudio.openshift.io/auto-release to "false", `+
			"and remove any annotation of that name", j.Plan, ErrAutoReleases)
	}
	return plan, nil
}

// promotedAs returns the name of the Release that a nightly's tag is marked with, or "".
func (j Job) promotedAs(n *stream.Nightly) string {
	return n.Annotations[releasecontroller.PromotedPrefix+j.Key]
}
