package rehearsal

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
)

// raw reads an object whole, with the fields that our types leave out.
type raw = kube.Resource[unstructured.Unstructured]

// runName is the name of a rehearsal's PipelineRun.
const runName = "rehearsal"

// Stage copies the objects of a release into the sandbox as they were while it ran, with the rehearsal as its own run.
// It returns the destinations that it had to assume.
func Stage(
	ctx context.Context, s *sandbox.Sandbox, from *kube.Client, refs konflux.References,
) (assumed []kube.Ref, _ error) {
	for _, source := range []struct {
		resource raw
		name     string
	}{
		{raw(konflux.Releases), refs.Release},
		{raw(konflux.ReleasePlans), refs.ReleasePlan},
		{raw(konflux.Admissions), refs.Admission},
		{raw(konflux.Snapshots), refs.Snapshot},
		{raw(konflux.Configs), refs.Config},
	} {
		ref, err := kube.ParseRef(source.name)
		if err != nil {
			return nil, err
		}
		object, err := source.resource.Get(ctx, from, ref)
		if source.resource == raw(konflux.Configs) && (apierrors.IsNotFound(err) || apierrors.IsForbidden(err)) {
			continue // collect-data does without it too.
		}
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", ref, err)
		}
		switch object.GetKind() {
		case "Release":
			rewind(object, refs)
		case "ReleasePlanAdmission":
			assumed = watchDestinations(s, object)
		}
		s.Konflux.Put(object)
	}
	GrantAccess(s)
	return assumed, nil
}

// StageAsApplied is Stage and StagePolicy, with objects in place of the live ones of their names. It returns the
// admission that the sandbox then has.
func StageAsApplied(
	ctx context.Context, s *sandbox.Sandbox, from *kube.Client, refs konflux.References,
	objects []*unstructured.Unstructured,
) (*konflux.Admission, error) {
	if _, err := Stage(ctx, s, from, refs); err != nil {
		return nil, err
	}
	s.Konflux.Put(objects...)
	staged := s.Konflux.Client(sandbox.AdminToken, network.Policy{})
	ref, _ := kube.ParseRef(refs.Admission) // Stage has read it.
	admission, err := konflux.Admissions.Get(ctx, staged, ref)
	if err != nil {
		return nil, err
	}
	for _, destination := range admission.Destinations() {
		if stream, err := imagestream.ParseRef(destination); err == nil && !s.Streams.Has(stream) {
			s.Streams.Watch(stream, sandbox.SampleConfig)
		}
	}
	if !RefersTo(admission, "-verified") {
		return admission, nil
	}
	return admission, StagePolicy(ctx, s, from, admission)
}

// rewind makes a Release one that is running, and that names the rehearsal as its run.
func rewind(release *unstructured.Unstructured, refs konflux.References) {
	for _, field := range []string{"conditions", "completionTime", "managedPipelineAttempts", "managedProcessing"} {
		unstructured.RemoveNestedField(release.Object, "status", field)
	}
	namespace, _, _ := strings.Cut(refs.Admission, "/")
	// This fails only for a status that is not an object, and that names no other run either.
	_ = unstructured.SetNestedField(release.Object, namespace+"/"+runName, "status", "managedProcessing", "pipelineRun")
}

// watchDestinations has a release controller watch each of the mapping's destinations that the sandbox lacks, and
// returns those. But if a stream was saved that is not a destination, no other stream is assumed to exist.
func watchDestinations(s *sandbox.Sandbox, admission *unstructured.Unstructured) (assumed []kube.Ref) {
	text, _ := json.Marshal(admission)
	var destinations []kube.Ref
	for _, destination := range gjson.GetBytes(text, "spec.data.mapping.components.#.destination-imagestream").Array() {
		if ref, err := imagestream.ParseRef(destination.Str); err == nil {
			destinations = append(destinations, ref)
		}
	}
	if slices.ContainsFunc(s.Streams.Refs(), func(saved kube.Ref) bool { return !slices.Contains(destinations, saved) }) {
		return nil
	}
	for _, ref := range destinations {
		if !s.Streams.Has(ref) {
			s.Streams.Watch(ref, sandbox.SampleConfig)
			assumed = append(assumed, ref)
		}
	}
	return assumed
}
