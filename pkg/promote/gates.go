package promote

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/publish"
	"github.com/nightshift/nightshift/pkg/stream"
)

// errMappingHidden says that the other components' streams cannot be found out.
var errMappingHidden = errors.New("cannot tell which of its other components are gated")

// A Gate is the stream in which one component's images are tested.
type Gate struct {
	// Source needs CI and Imagestream. Its Component may be "" if that is not known.
	Source stream.Source
	Stream *stream.Stream
	Merged stream.MergeCheck
}

// readAll returns the gates with their streams as they are now.
func readAll(ctx context.Context, gates []Gate) ([]Gate, error) {
	var sources []stream.Source
	for _, gate := range gates {
		sources = append(sources, gate.Source)
	}
	gates = slices.Clone(gates)
	for i, reading := range stream.ReadAll(ctx, sources...) {
		if gates[i].Stream = reading.Stream; reading.Err != nil {
			return nil, reading.Err
		}
	}
	return gates, nil
}

// readGates returns the job's own stream, and then that of each other component which a release controller tests.
func (j Job) readGates(ctx context.Context, destinations map[string]string) ([]Gate, error) {
	base := Gate{Source: j.Source, Merged: stream.MergeCheck{Git: j.Git, Branch: j.Branch, Log: j.Log}}
	base.Merged.Konflux, base.Merged.Snapshot.Namespace = j.Konflux, j.Plan.Namespace
	own := base
	var others []Gate
	for _, component := range slices.Sorted(maps.Keys(destinations)) {
		ref, err := imagestream.ParseRef(destinations[component])
		switch {
		case err != nil: // It has no stream.
		case ref == j.Source.Imagestream && slices.Contains([]string{"", component}, own.Source.Component):
			own.Source.Component = component
		default:
			other := base
			other.Source.Imagestream, other.Source.Component = ref, component
			others = append(others, other)
		}
	}
	gates, err := readAll(ctx, append([]Gate{own}, others...))
	if err == nil {
		err = gates[0].Stream.CheckExists()
	}
	if err != nil {
		return nil, err
	}
	isUnwatched := func(other Gate) bool { return other.Stream.Imagestream.Config == "" }
	return append(gates[:1], slices.DeleteFunc(gates[1:], isUnwatched)...), nil
}

// destinations returns the stream of each component of the plan's application, by the admissions of its nightlies.
func (j Job) destinations(ctx context.Context, plan *konflux.ReleasePlan) (map[string]string, error) {
	publishes := func(p *konflux.ReleasePlan) bool { return p.HasTarget() && p.SharesApplication(plan) }
	plans, err := konflux.ReleasePlans.Select(ctx, j.Konflux, plan.Namespace, "", publishes)
	all, hidden := map[string]string{}, apierrors.IsForbidden(err)
	if err != nil && !hidden {
		return nil, fmt.Errorf("listing the ReleasePlans in %s: %w", plan.Namespace, err)
	}
	for _, other := range plans {
		admissions, err := other.Candidates(ctx, j.Konflux)
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
		hidden = hidden || err != nil
		for _, admission := range admissions {
			j.addDestinations(all, admission.Destinations())
		}
	}
	if hidden && !slices.Contains(slices.Collect(maps.Values(all)), j.Source.Imagestream.String()) {
		return j.recordedDestinations(ctx, plan.Namespace)
	}
	return all, nil
}

// addDestinations prefers the job's own stream, if a component has several.
func (j Job) addDestinations(all, more map[string]string) {
	for component, destination := range more {
		if destination != "" && all[component] != j.Source.Imagestream.String() {
			all[component] = destination
		}
	}
}

// recordedDestinations is for a tenant who may not read the admissions. It goes by the newest Release that published
// to the job's stream.
func (j Job) recordedDestinations(ctx context.Context, namespace string) (map[string]string, error) {
	var newest konflux.Release
	var destinations map[string]string
	_, err := konflux.Releases.Select(ctx, j.Konflux, namespace, "", func(release *konflux.Release) bool {
		recorded := map[string]string{}
		outcome := publish.OutcomeOf(release)
		for _, tag := range outcome.Tags {
			recorded[tag.Component] = tag.Imagestream
		}
		for _, skip := range outcome.Skipped {
			recorded[skip.Component] = skip.Imagestream
		}
		isOurs := slices.Contains(slices.Collect(maps.Values(recorded)), j.Source.Imagestream.String())
		if isOurs && release.Succeeded() && !release.CreationTimestamp.Before(&newest.CreationTimestamp) {
			newest, destinations = *release, recorded
		}
		return false
	})
	if err != nil {
		return nil, fmt.Errorf("listing the Releases in %s: %w", namespace, err)
	}
	if destinations == nil {
		needed := kube.Permission{Verb: "list", Group: konflux.ReleasePlans.Group, Resource: konflux.ReleasePlans.Resource}
		needed.Namespace = namespace
		return nil, fmt.Errorf("%w: that needs the rule %s, and the same for %s in the nightly plan's target",
			errMappingHidden, needed.Rule(), konflux.Admissions.Resource)
	}
	return destinations, nil
}
