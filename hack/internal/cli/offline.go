package cli

import (
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"strings"

	imagev1 "github.com/openshift/api/image/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/nightshift/nightshift/hack/internal/saved"
	"github.com/nightshift/nightshift/pkg/sandbox"
)

// withSandbox calls use while a sandbox serves the saved objects, if there are any.
func (c *clusterFlags) withSandbox(stdin io.Reader, use func() error) error {
	// The files come first: reading may never end, and a command that is then stopped must leave nothing behind.
	objects, err := c.readFiles(stdin)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "nightshift-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	c.sandbox = sandbox.Start(dir)
	defer c.sandbox.Close()
	for _, object := range objects {
		if err := serve(c.sandbox, object); err != nil {
			return err
		}
	}
	return use()
}

var knownKinds = []string{"Release", "ReleasePlan", "ReleasePlanAdmission", "Snapshot", "ImageStream", "ReleasePayload"}

func (c *clusterFlags) readFiles(stdin io.Reader) ([]*unstructured.Unstructured, error) {
	if len(c.files) == 0 {
		return nil, nil
	}
	objects, err := saved.Read(c.files, stdin)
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
	var assumptions []string
	c.namespace, assumptions = saved.FillNamespaces(objects, c.namespace, c.stream)
	c.stderr.warn(assumptions...)
	return objects, nil
}

// serve puts an object on the cluster that its kind belongs to.
func serve(s *sandbox.Sandbox, object *unstructured.Unstructured) error {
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

// treatUnsavedAsUnknown makes a list of a kind that no file holds fail, rather than be empty. The resources that are
// named may still be empty.
func (c *clusterFlags) treatUnsavedAsUnknown(mayBeEmpty ...string) {
	if len(c.files) > 0 {
		c.sandbox.Konflux.Partial = true
		c.sandbox.Konflux.MayBeEmpty = mayBeEmpty
	}
}
