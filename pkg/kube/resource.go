package kube

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/nightshift/nightshift/pkg/internal/scrub"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	k8stypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Ref names an object. The namespace is empty for an object that belongs to the whole cluster.
type Ref struct {
	Namespace, Name string
}

// ParseRef reads "namespace/name".
func ParseRef(text string) (Ref, error) {
	namespace, name, _ := strings.Cut(text, "/")
	if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
		return Ref{}, fmt.Errorf("resource must be namespace/name, got '%s'", text)
	}
	return Ref{namespace, name}, nil
}

// ParseRef is the function of that name, but also reads a name alone as one in the client's namespace.
func (c *Client) ParseRef(text string) (Ref, error) {
	if !strings.Contains(text, "/") {
		text = c.namespace + "/" + text
	}
	return ParseRef(text)
}

// RefOf names object.
func RefOf(object metav1.Object) Ref { return Ref{object.GetNamespace(), object.GetName()} }

func (r Ref) String() string { return r.Namespace + "/" + r.Name }

// Resource is a kind of object on the server, read and written as a T. Convert it to Resource[json.RawMessage] to
// keep the fields that T leaves out.
type Resource[T any] schema.GroupVersionResource

func (r Resource[T]) request(method string, ref Ref, body any) request {
	return request{method: method, resource: schema.GroupVersionResource(r), ref: ref, body: body}
}

// Get reads one object.
func (r Resource[T]) Get(ctx context.Context, c *Client, ref Ref) (*T, error) {
	if ref.Name == "" {
		return nil, fmt.Errorf("reading %s in namespace %q: no name was given", r.Resource, ref.Namespace)
	}
	return call[T](ctx, c, r.request(http.MethodGet, ref, nil))
}

// Create stores a new object. If a reply is lost the retry finds the object there, so AlreadyExists can mean success.
func (r Resource[T]) Create(ctx context.Context, c *Client, namespace string, object *T) (*T, error) {
	return call[T](ctx, c, r.request(http.MethodPost, Ref{Namespace: namespace}, object))
}

// Patch applies a JSON merge patch. One that holds metadata.resourceVersion fails with a conflict if the object has
// changed since.
func (r Resource[T]) Patch(ctx context.Context, c *Client, ref Ref, patch any) (*T, error) {
	return call[T](ctx, c, r.request(http.MethodPatch, ref, patch))
}

// PatchStatus is Patch for the status subresource.
func (r Resource[T]) PatchStatus(ctx context.Context, c *Client, ref Ref, patch any) (*T, error) {
	req := r.request(http.MethodPatch, ref, patch)
	req.subresource = "status"
	return call[T](ctx, c, req)
}

// Delete removes the object that has this UID. One that is gone, or has been replaced, is no error.
func (r Resource[T]) Delete(ctx context.Context, c *Client, ref Ref, uid k8stypes.UID) error {
	if ref.Name == "" { // That would be every object of the kind.
		return fmt.Errorf("deleting %s in namespace %q: no name was given", r.Resource, ref.Namespace)
	}
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &uid}}
	if c.dryRun { // With a body, the server does not read the query.
		options.DryRun = []string{metav1.DryRunAll}
	}
	_, err := c.send(ctx, r.request(http.MethodDelete, ref, options))
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}

// DeleteByName removes whatever has the name, for a resource whose server does not check UIDs. If a reply is lost the
// retry finds nothing there, so NotFound can mean success.
func (r Resource[T]) DeleteByName(ctx context.Context, c *Client, ref Ref) error {
	if ref.Name == "" { // That would be every object of the kind.
		return fmt.Errorf("deleting %s in namespace %q: no name was given", r.Resource, ref.Namespace)
	}
	_, err := c.send(ctx, r.request(http.MethodDelete, ref, nil))
	return err
}

// PodLog returns the last lines of a container's log.
func (c *Client) PodLog(ctx context.Context, pod Ref, container string, lines int) (string, error) {
	log, err := c.send(ctx, request{
		method: http.MethodGet, ref: pod,
		resource: schema.GroupVersionResource{Version: "v1", Resource: "pods"}, subresource: "log",
		query: url.Values{"container": {container}, "tailLines": {strconv.Itoa(lines)}},
	})
	return scrub.Text(string(log)), err
}
