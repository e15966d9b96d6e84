// Package promote creates the Konflux Release of the newest Accepted nightly, once.
//
// The release controller can do the same. Both give the Release one name and mark the tag with one annotation, so they
// never both release a nightly.
package promote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sirupsen/logrus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/logs"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/snapshot"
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
	// Source needs CI.
	Source stream.Source
	// Key is the controller's publish key. If it is "", it is that of the config's entry for Plan, or else Plan's name.
	Key    string
	DryRun bool
	Git    gitsource.Client
	Log    logrus.FieldLogger
}

// Outcome is empty if no nightly is Accepted.
type Outcome struct {
	Tag     string
	Release kube.Ref
	// Created is false if the nightly had been promoted before, and in a dry run.
	Created bool
}

// Run promotes the newest Accepted nightly, unless that has been done.
func (j Job) Run(ctx context.Context) (Outcome, error) {
	j.Log = logs.OrDiscard(j.Log)
	plan, err := konflux.ReleasePlans.Get(ctx, j.Konflux, j.Plan)
	if err != nil {
		return Outcome{}, fmt.Errorf("reading ReleasePlan %s: %w", j.Plan, err)
	}
	if on, _ := plan.AutoRelease(); on {
		return Outcome{}, fmt.Errorf("ReleasePlan %s auto-releases, so builds would reach it without passing the gate: "+
			"set its label release.appstudio.openshift.io/auto-release to \"false\", and remove any annotation of that name", j.Plan)
	}
	found, err := j.Source.Read(ctx)
	if err == nil {
		err = found.CheckExists()
	}
	if err != nil {
		return Outcome{}, err
	}
	if j.Key, err = j.publishKey(found); err != nil {
		return Outcome{}, err
	}
	n, err := found.Accepted("latest")
	if errors.Is(err, stream.ErrNoneAccepted) {
		j.Log.Infof("No nightly of %s is Accepted, so there is nothing to promote", j.Source.Imagestream)
		return Outcome{}, nil
	} else if err != nil {
		return Outcome{}, err
	}
	outcome := Outcome{Tag: n.Tag, Release: kube.Ref{Namespace: j.Plan.Namespace, Name: j.promotedAs(n)}}
	if outcome.Release.Name != "" {
		j.Log.Infof("%s has been promoted already, as Release %s", n.Tag, outcome.Release)
		return outcome, nil
	}
	name, created, err := j.promote(ctx, plan, found, n)
	outcome.Release.Name, outcome.Created = name, created
	return outcome, err
}

func (j Job) publishKey(found *stream.Stream) (string, error) {
	for _, key := range slices.Sorted(maps.Keys(found.Config.Publish)) {
		entry := found.Config.Publish[key].KonfluxRelease
		same := kube.Ref{Namespace: entry.Namespace, Name: entry.ReleasePlan} == j.Plan
		if same && cmp.Or(j.Key, key) != key {
			return "", fmt.Errorf("the release controller publishes to this plan under the key %s, not %s, so both would release: leave publishKey empty", key, j.Key)
		} else if same {
			return key, nil
		}
	}
	key := cmp.Or(j.Key, j.Plan.Name)
	if other := found.Config.Publish[key].KonfluxRelease.ReleasePlan; other != "" {
		return "", fmt.Errorf("the release controller uses the publish key %s for another plan, %s: choose another publishKey", key, other)
	}
	if len(validation.IsDNS1123Label(key)) > 0 || len(key) > 47 {
		return "", fmt.Errorf("the publish key %q is not a DNS label of at most 47 characters: set publishKey to one", key)
	}
	return key, nil
}

func (j Job) promotedAs(n *stream.Nightly) string { return n.Annotations[guardPrefix+j.Key] }

func (j Job) promote(ctx context.Context, plan *konflux.ReleasePlan, found *stream.Stream, n *stream.Nightly) (name string, created bool, err error) {
	snapshot := nightly.OriginOf(n.Annotations).Snapshot
	if snapshot == "" {
		return "", false, fmt.Errorf("%s does not say which Snapshot it is of: it was not made by tag-image, so wait for one that was", n.Tag)
	}
	earlier, err := plan.Releases(ctx, j.Konflux)
	if err != nil {
		return "", false, err
	}
	// A run may have stopped between its two writes, or someone may have promoted it by hand.
	if i := slices.IndexFunc(earlier, func(r konflux.Release) bool { return promotes(&r, n) }); i >= 0 {
		j.Log.Infof("%s has been promoted already, as Release %s", n.Tag, earlier[i].Name)
		return earlier[i].Name, false, j.guard(ctx, j.DryRun, n, earlier[i].Name)
	}
	if err := j.checkSnapshot(ctx, plan, snapshot, n); err != nil {
		return "", false, err
	}
	if err := j.checkOrder(ctx, found, earlier, n); err != nil {
		return "", false, err
	}
	name = releaseName(n.Tag, j.Key, snapshot)
	if err := j.guard(ctx, true, n, name); err != nil {
		return "", false, err
	}
	release, cluster := konflux.NewRelease(kube.Ref{Namespace: plan.Namespace, Name: name}, snapshot, plan.Name), j.Konflux
	release.Annotations = map[string]string{keySource: j.Source.Imagestream.String(), keyTag: n.Tag}
	if j.DryRun {
		cluster = cluster.DryRun()
	}
	_, err = konflux.Releases.Create(ctx, cluster, plan.Namespace, release)
	switch {
	case err != nil && !apierrors.IsAlreadyExists(err):
		return "", false, fmt.Errorf("creating Release %s: %w", kube.RefOf(release), err)
	case j.DryRun:
		j.Log.Infof("Dry run: would promote %s as Release %s", n.Tag, kube.RefOf(release))
		return name, false, nil
	}
	j.Log.Infof("Promoted %s as Release %s", n.Tag, kube.RefOf(release))
	return name, err == nil, j.guard(ctx, false, n, name)
}

// promotes counts a Release that was made by hand unless it failed.
func promotes(r *konflux.Release, n *stream.Nightly) bool {
	return r.Spec.Snapshot == nightly.OriginOf(n.Annotations).Snapshot && (r.Annotations[keyTag] == n.Tag || r.Succeeded() || !r.Finished())
}

// guard marks the tag, since Konflux deletes a Release after some days.
func (j Job) guard(ctx context.Context, dryRun bool, n *stream.Nightly, release string) error {
	ci := j.Source.CI
	if dryRun {
		ci = ci.DryRun()
	}
	return imagestream.Annotate(ctx, ci, j.Source.Imagestream, n.Tag, map[string]string{guardPrefix + j.Key: release})
}

// NightlyOf returns the nightly that a Release is of, if that is Accepted and its Snapshot's components hold the image.
// A Release that was made by hand names no nightly, so it goes by the image alone.
func NightlyOf(release *konflux.Release, components []snapshot.Component, nightlies *stream.Stream) (*stream.Nightly, error) {
	if err := nightlies.CheckExists(); err != nil {
		return nil, err
	}
	tag := release.Annotations[keyTag]
	if tag == "" {
		ofSnapshot := slices.DeleteFunc(slices.Clone(nightlies.Nightlies), func(n stream.Nightly) bool { return !n.IsOf(components) })
		if len(ofSnapshot) == 0 {
			return nil, fmt.Errorf("no nightly is of Snapshot %s, so nothing shows that it passed the gate", release.Spec.Snapshot)
		}
		tag = ofSnapshot[max(0, slices.IndexFunc(ofSnapshot, func(n stream.Nightly) bool { return n.State == stream.Accepted }))].Tag
	}
	n, err := nightlies.Accepted(tag)
	if err == nil && !n.IsOf(components) {
		return nil, notTested(release.Spec.Snapshot, n)
	}
	return n, err
}
