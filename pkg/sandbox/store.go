package sandbox

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/nightshift/nightshift/pkg/kube"
)

type objectKey struct {
	schema.GroupResource
	namespace, name string
}

// Put stores objects in place of any with the same names. One without a UID or a creation time is given them.
func (c *Cluster) Put(objects ...*unstructured.Unstructured) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, object := range objects {
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		c.store(objectKey{resource.GroupResource(), object.GetNamespace(), object.GetName()}, object.DeepCopy())
	}
}

// PutYAML is Put for YAML documents.
func (c *Cluster) PutYAML(documents string) { c.Put(Objects(documents)...) }

// Objects parses YAML documents.
func Objects(documents string) (objects []*unstructured.Unstructured) {
	for document := range strings.SplitSeq(documents, "\n---\n") {
		object := &unstructured.Unstructured{}
		must(yaml.Unmarshal([]byte(document), &object.Object))
		objects = append(objects, object)
	}
	return objects
}

// List returns copies of the objects of one kind, sorted by namespace and name.
func (c *Cluster) List(kind string) []*unstructured.Unstructured {
	c.mu.Lock()
	defer c.mu.Unlock()
	return copies(c.matching(func(_ objectKey, o *unstructured.Unstructured) bool { return o.GetKind() == kind }))
}

// Get returns a copy of one object, or nil. resource is as in a URL, such as configmaps.
func (c *Cluster) Get(group, resource string, ref kube.Ref) *unstructured.Unstructured {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.objects[objectKey{schema.GroupResource{Group: group, Resource: resource}, ref.Namespace, ref.Name}].DeepCopy()
}

// Patch applies a merge patch, written in YAML, to every object of one kind.
func (c *Cluster) Patch(kind, patch string) {
	for _, object := range c.List(kind) {
		mergePatch(object.Object, Objects(patch)[0].Object)
		c.Put(object)
	}
}

// Delete removes every object of one kind.
func (c *Cluster) Delete(kind string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, object := range c.objects {
		if object.GetKind() == kind {
			delete(c.objects, key)
		}
	}
}

// matching returns the stored objects themselves, in order.
func (c *Cluster) matching(keep func(objectKey, *unstructured.Unstructured) bool) []*unstructured.Unstructured {
	var found []*unstructured.Unstructured
	for key, object := range c.objects {
		if keep(key, object) {
			found = append(found, object)
		}
	}
	slices.SortFunc(found, func(a, b *unstructured.Unstructured) int { return strings.Compare(sortKey(a), sortKey(b)) })
	return found
}

// sortKey orders by namespace and then by name. The space between them sorts before any character of a name.
func sortKey(object *unstructured.Unstructured) string {
	return object.GetNamespace() + " " + object.GetName()
}

func copies(objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	copied := []*unstructured.Unstructured{}
	for _, object := range objects {
		copied = append(copied, object.DeepCopy())
	}
	return copied
}

// labelAsWebhook gives a Release the labels by which Konflux's own controllers select it.
func labelAsWebhook(release *unstructured.Unstructured) {
	for _, field := range []string{"releasePlan", "snapshot"} {
		value, _, _ := unstructured.NestedString(release.Object, "spec", field)
		_ = unstructured.SetNestedField(release.Object, value, "metadata", "labels", "release.appstudio.openshift.io/"+field)
	}
}

func (c *Cluster) store(key objectKey, object *unstructured.Unstructured) {
	c.version++
	object.SetResourceVersion(strconv.Itoa(c.version))
	object.SetUID(cmp.Or(object.GetUID(), uuid.NewUUID()))
	if created := object.GetCreationTimestamp(); created.IsZero() {
		object.SetCreationTimestamp(metav1.Now())
	}
	if old := c.objects[key]; old != nil && !reflect.DeepEqual(old.Object["spec"], object.Object["spec"]) {
		object.SetGeneration(old.GetGeneration() + 1)
	}
	if object.GetKind() == "Release" {
		labelAsWebhook(object)
	}
	c.objects[key] = object
}

func (c *Cluster) handle(call apiCall) (any, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if call.verb == "list" {
		return c.serveList(call)
	}
	sent := &unstructured.Unstructured{}
	if len(call.body) > 0 {
		if err := json.Unmarshal(call.body, &sent.Object); err != nil {
			return nil, err
		}
	}
	if call.verb == "create" {
		return c.create(call, sent)
	}
	stored := c.objects[call.objectKey]
	if stored == nil {
		return nil, apierrors.NewNotFound(call.GroupResource, call.name)
	}
	if err := checkPreconditions(sent, stored); err != nil {
		return nil, apierrors.NewConflict(call.GroupResource, call.name, err)
	}
	if call.verb == "get" {
		return stored, nil // A stored object is replaced, and never changed.
	}
	object := stored.DeepCopy()
	switch call.verb {
	case "delete":
		if !call.dryRun {
			delete(c.objects, call.objectKey)
		}
	case "patch":
		mergePatch(object.Object, sent.Object)
		if !call.dryRun {
			c.store(call.objectKey, object)
		}
	default:
		return nil, apierrors.NewMethodNotSupported(call.GroupResource, call.verb)
	}
	return object.DeepCopy(), nil
}

// checkPreconditions compares the stored object with what a patch, or the options of a delete, expect of it.
func checkPreconditions(sent, stored *unstructured.Unstructured) error {
	version, _, _ := unstructured.NestedString(sent.Object, "preconditions", "resourceVersion")
	version = cmp.Or(version, sent.GetResourceVersion())
	if version != "" && version != stored.GetResourceVersion() {
		return errors.New("the object has been modified")
	}
	uid, _, _ := unstructured.NestedString(sent.Object, "preconditions", "uid")
	if uid != "" && uid != string(stored.GetUID()) {
		return errors.New("the UID in the precondition does not match")
	}
	return nil
}

func (c *Cluster) create(call apiCall, object *unstructured.Unstructured) (any, error) {
	call.name = cmp.Or(object.GetName(), object.GetGenerateName()+rand.String(5))
	object.SetName(call.name)
	object.SetNamespace(call.namespace)
	if c.objects[call.objectKey] != nil {
		return nil, apierrors.NewAlreadyExists(call.GroupResource, call.name)
	}
	if !call.dryRun {
		c.store(call.objectKey, object)
	}
	return object.DeepCopy(), nil
}

// mergePatch applies a JSON merge patch to object: maps are merged, null deletes, and any other value replaces.
func mergePatch(object, patch map[string]any) {
	for key, change := range patch {
		switch change := change.(type) {
		case nil:
			delete(object, key)
		case map[string]any:
			inner, isMap := object[key].(map[string]any)
			if !isMap {
				inner = map[string]any{}
				object[key] = inner
			}
			mergePatch(inner, change)
		default:
			object[key] = change
		}
	}
}
