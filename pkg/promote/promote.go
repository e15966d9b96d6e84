// Package promote creates the Konflux Release of the newest Accepted nightly, once.
//
// The release controller can do the same. Both give the Release one name and mark the tag with one annotation, so they
// never both release a nightly.
package promote

import (
	"context"
	"errors"
	"fmt"

	"github.com/sirupsen/logrus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/logs"
	"github.com/nightshift/nightshift/pkg/internal/required"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/stream"
)

// The release controller's annotations: the first on a tag, followed by the publish key, and the others on a Release.
const (
	guardPrefix = "release.openshift.io/konflux-release-"
	keySource   = "release.openshift.io/source"
	keyTag      = "release.openshift.io/releaseTag"
)

// Job is one look at a stream.
type Job struct {
	Konflux *kube.Client
	Plan    kube.Ref
	// Source needs CI and Imagestream.
	Source stream.Source
	// Key is the controller's publish key. If it is "", it is that of the config's entry for Plan, or else Plan's name.
	Key    string
	DryRun bool
	// Secret, if set, names the Secret that the credential for CI came from. Its expiry is noted on each Release.
	Secret string
	Git    gitsource.Client
	Log    logrus.FieldLogger
}

// Outcome names the newest Accepted nightly and its Release. It is empty if no nightly is Accepted. It has no
// Release if that nightly is older than one which was promoted and then withdrawn.
type Outcome struct {
	Tag     string
	Release kube.Ref
	// Created is false if the nightly had been promoted before, and in a dry run.
	Created bool
}

// Run promotes the newest Accepted nightly, unless that has been done.
func (j Job) Run(ctx context.Context) (Outcome, error) {
	fields := required.Fields{
		"Konflux":            j.Konflux != nil,
		"Plan":               j.Plan.Namespace != "" && j.Plan.Name != "",
		"Source.CI":          j.Source.CI != nil,
		"Source.Imagestream": j.Source.Imagestream.Namespace != "" && j.Source.Imagestream.Name != "",
	}
	if err := fields.Check("promote.Job"); err != nil {
		return Outcome{}, err
	}
	j.Log = logs.OrDiscard(j.Log)
	plan, err := j.readPlan(ctx)
	if err != nil {
		return Outcome{}, err
	}
	found, err := j.Source.Read(ctx)
	if err != nil {
		return Outcome{}, err
	}
	if err := found.CheckExists(); err != nil {
		return Outcome{}, err
	}
	j.Key, err = j.publishKey(found)
	if err != nil {
		return Outcome{}, err
	}
	n, err := found.Accepted(stream.Latest)
	if errors.Is(err, stream.ErrNoneAccepted) {
		j.Log.Infof("No nightly of %s is Accepted, so there is nothing to promote", j.Source.Imagestream)
		return Outcome{}, nil
	}
	if err != nil {
		return Outcome{}, err
	}
	outcome := Outcome{Tag: n.Tag, Release: kube.Ref{Namespace: j.Plan.Namespace, Name: j.promotedAs(n)}}
	if outcome.Release.Name != "" {
		j.Log.Infof("%s has been promoted already, as Release %s", n.Tag, outcome.Release)
		return outcome, nil
	}
	outcome.Release.Name, outcome.Created, err = j.promote(ctx, plan, found, n)
	if errors.Is(err, errBehindWithdrawn) {
		return Outcome{Tag: n.Tag}, nil
	}
	return outcome, err
}

func (j Job) readPlan(ctx context.Context) (*konflux.ReleasePlan, error) {
	plan, err := konflux.ReleasePlans.Get(ctx, j.Konflux, j.Plan)
	if err != nil {
		return nil, fmt.Errorf("reading ReleasePlan %s: %w", j.Plan, err)
	}
	autoReleases, _ := plan.AutoRelease()
	if autoReleases {
		return nil, fmt.Errorf("ReleasePlan %s auto-releases, so builds would reach it without passing the gate: "+
			`set its label release.appstudio.openshift.io/auto-release to "false", `+
			"and remove any annotation of that name", j.Plan)
	}
	return plan, nil
}

// promotedAs returns the name of the Release that a nightly's tag is marked with, or "".
func (j Job) promotedAs(n *stream.Nightly) string { return n.Annotations[guardPrefix+j.Key] }

// promote creates the Release and then marks the tag. It returns the Release's name.
func (j Job) promote(
	ctx context.Context, plan *konflux.ReleasePlan, found *stream.Stream, n *stream.Nightly,
) (name string, created bool, err error) {
	snapshot := nightly.OriginOf(n.Annotations).Snapshot
	if snapshot == "" {
		return "", false, fmt.Errorf("%s does not say which Snapshot it is of: "+
			"it was not made by tag-image, so wait for one that was", n.Tag)
	}
	earlier, err := plan.Releases(ctx, j.Konflux)
	if err != nil {
		return "", false, err
	}
	// A run may have stopped between its two writes, or someone may have promoted it by hand.
	for _, release := range earlier {
		if promotes(&release, n) {
			j.Log.Infof("%s has been promoted already, as Release %s", n.Tag, release.Name)
			return release.Name, false, j.markTag(ctx, n, release.Name)
		}
	}
	if err := j.checkSnapshot(ctx, plan, snapshot, n); err != nil {
		return "", false, err
	}
	if err := j.checkOrder(ctx, found, earlier, n); err != nil {
		return "", false, err
	}
	name = releaseName(n.Tag, j.Key, snapshot)
	// A Release whose tag cannot be marked would be made again once it has expired, so that is tried first.
	trial := j
	trial.DryRun = true
	if err := trial.markTag(ctx, n, name); err != nil {
		return "", false, err
	}
	created, err = j.createRelease(ctx, name, snapshot, n)
	if err != nil {
		return "", false, err
	}
	return name, created, j.markTag(ctx, n, name)
}

// createRelease reports whether it made the Release. One that has the name already is no error: the release controller
// made it, or an earlier try of this request did.
func (j Job) createRelease(ctx context.Context, name, snapshot string, n *stream.Nightly) (created bool, err error) {
	ref := kube.Ref{Namespace: j.Plan.Namespace, Name: name}
	release := konflux.NewRelease(ref, snapshot, j.Plan.Name)
	release.Annotations = map[string]string{keySource: j.Source.Imagestream.String(), keyTag: n.Tag}
	expiries := konflux.Expiries{}
	expiries.Add(j.Secret, j.Source.CI)
	expiries.Annotate(release)
	cluster := j.Konflux
	if j.DryRun {
		cluster = cluster.DryRun()
	}
	_, err = konflux.Releases.Create(ctx, cluster, ref.Namespace, release)
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return false, fmt.Errorf("creating Release %s: %w", ref, err)
	}
	if j.DryRun {
		j.Log.Infof("Dry run: would promote %s as Release %s", n.Tag, ref)
		return false, nil
	}
	j.Log.Infof("Promoted %s as Release %s", n.Tag, ref)
	return err == nil, nil
}

// promotes reports whether a Release is a nightly's promotion. One that was made by hand names no tag, and counts
// unless it failed.
func promotes(r *konflux.Release, n *stream.Nightly) bool {
	ofItsSnapshot := r.Spec.Snapshot == nightly.OriginOf(n.Annotations).Snapshot
	return ofItsSnapshot && (r.Annotations[keyTag] == n.Tag || !r.Failed())
}

// markTag records the promotion on the tag, since Konflux deletes a Release after some days.
func (j Job) markTag(ctx context.Context, n *stream.Nightly, release string) error {
	ci := j.Source.CI
	if j.DryRun {
		ci = ci.DryRun()
	}
	return imagestream.Annotate(ctx, ci, j.Source.Imagestream, n.Tag, map[string]string{guardPrefix + j.Key: release})
}
