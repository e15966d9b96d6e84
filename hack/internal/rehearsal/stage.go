package rehearsal

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
)

// raw reads an object whole, with the fields that our types leave out.
type raw = kube.Resource[unstructured.Unstructured]

// Stage copies the objects of a release into the sandbox as they were while it ran, and has a release controller
// watch each of the mapping's destinations that the sandbox lacks.
func Stage(ctx context.Context, s *sandbox.Sandbox, from *kube.Client, refs konflux.References) error {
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
			return err
		}
		object, err := source.resource.Get(ctx, from, ref)
		if source.resource == raw(konflux.Configs) && (apierrors.IsNotFound(err) || apierrors.IsForbidden(err)) {
			continue // collect-data does without it too.
		}
		if err != nil {
			return fmt.Errorf("reading %s: %w", ref, err)
		}
		switch object.GetKind() {
		case "Release":
			unstructured.RemoveNestedField(object.Object, "status", "conditions")
			unstructured.RemoveNestedField(object.Object, "status", "completionTime")
		case "ReleasePlanAdmission":
			watchDestinations(s, object)
		}
		s.Konflux.Put(object)
	}
	GrantAccess(s)
	return nil
}

func watchDestinations(s *sandbox.Sandbox, admission *unstructured.Unstructured) {
	text, _ := json.Marshal(admission)
	for _, destination := range gjson.GetBytes(text, "spec.data.mapping.components.#.destination-imagestream").Array() {
		if ref, err := imagestream.ParseRef(destination.Str); err == nil && !s.Streams.Has(ref) {
			s.Streams.Watch(ref, `{"name": "rehearsal", "as": "Layered"}`)
		}
	}
}
