package saved

import (
	"encoding/base64"
	"fmt"
	"io"
	"strings"

	imagev1 "github.com/openshift/api/image/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/nightshift/nightshift/pkg/sandbox"
)

var knownKinds = []string{"Release", "ReleasePlan", "ReleasePlanAdmission", "Snapshot", "ImageStream", "ReleasePayload"}

// ReadToServe is Read for objects that go into a sandbox. It refuses a kind in the wrong case, which would be ignored
// there, and names each object that has only a generateName.
func ReadToServe(paths []string, stdin io.Reader) ([]*unstructured.Unstructured, error) {
	objects, err := Read(paths, stdin)
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		for _, kind := range knownKinds {
			if kind != object.GetKind() && strings.EqualFold(kind, object.GetKind()) {
				return nil, fmt.Errorf("%s has the kind %s: write %s", object.GetName(), object.GetKind(), kind)
			}
		}
		if object.GetName() == "" {
			object.SetName(object.GetGenerateName() + "saved")
		}
	}
	return objects, nil
}

// Serve puts objects into a sandbox.
func Serve(s *sandbox.Sandbox, objects []*unstructured.Unstructured) error {
	for _, object := range objects {
		if err := serveOne(s, object); err != nil {
			return err
		}
	}
	return nil
}

// serveOne puts an object on the cluster that its kind belongs to.
func serveOne(s *sandbox.Sandbox, object *unstructured.Unstructured) error {
	switch object.GetKind() {
	case "ImageStream":
		var stream imagev1.ImageStream
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &stream); err != nil {
			return fmt.Errorf("reading ImageStream %s: %w", object.GetName(), err)
		}
		s.Streams.Put(&stream)
	case "ReleasePayload":
		s.CI.Put(object)
	case "Secret":
		foldStringData(object)
		s.Konflux.Put(object)
	default:
		s.Konflux.Put(object)
	}
	return nil
}

// foldStringData does what an API server does to a Secret that was typed by hand.
func foldStringData(secret *unstructured.Unstructured) {
	typed, _, _ := unstructured.NestedStringMap(secret.Object, "stringData")
	for key, value := range typed {
		_ = unstructured.SetNestedField(secret.Object, base64.StdEncoding.EncodeToString([]byte(value)), "data", key)
	}
}
