package sandbox

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// An apiCall is a request to the Kubernetes API, taken apart.
type apiCall struct {
	verb string
	objectKey
	subresource string
	selector    string
	// named is the name in a field selector on metadata.name. No other field can be selected.
	named string
	// limit and after ask for one page of a list.
	limit, after string
	dryRun       bool
	body         []byte
}

var verbOfMethod = map[string]string{
	http.MethodGet: "get", http.MethodPost: "create", http.MethodPut: "update",
	http.MethodPatch: "patch", http.MethodDelete: "delete",
}

// parseCall reads a path of the form /api/VERSION or /apis/GROUP/VERSION, then perhaps /namespaces/NAMESPACE, and then
// /RESOURCE/NAME/SUBRESOURCE, of which the last two may be missing.
func parseCall(r *http.Request) (apiCall, error) {
	query := r.URL.Query()
	call := apiCall{
		selector: query.Get("labelSelector"),
		named:    strings.TrimPrefix(query.Get("fieldSelector"), "metadata.name="),
		limit:    query.Get("limit"),
		after:    query.Get("continue"),
		dryRun:   query.Has("dryRun"),
	}
	path := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	switch {
	case len(path) > 2 && path[0] == "api":
		path = path[2:]
	case len(path) > 3 && path[0] == "apis":
		call.Group = path[1]
		path = path[3:]
	default:
		return call, apierrors.NewNotFound(schema.GroupResource{}, r.URL.Path)
	}
	if len(path) > 2 && path[0] == "namespaces" {
		call.namespace = path[1]
		path = path[2:]
	}
	call.Resource = path[0]
	if len(path) > 1 {
		call.name = path[1]
	}
	if len(path) > 2 {
		call.subresource = path[2]
	}
	call.verb = verbOfMethod[r.Method]
	if call.verb == "get" && call.name == "" {
		call.verb = "list"
	}
	var err error
	call.body, err = io.ReadAll(io.LimitReader(r.Body, 3<<20))
	return call, err
}

// reply writes the answer to a call, or err as a Status if it is set.
func reply(w http.ResponseWriter, call apiCall, answer any, err error) {
	code := http.StatusOK
	if call.verb == "create" {
		code = http.StatusCreated
	}
	if err != nil {
		failure, ok := errors.AsType[*apierrors.StatusError](err)
		if !ok {
			failure = apierrors.NewBadRequest(err.Error())
		}
		status := failure.Status()
		status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
		answer = status
		code = int(status.Code)
	}
	if object, isObject := answer.(*unstructured.Unstructured); isObject {
		answer = object.Object // That is encoded once, and not twice.
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(answer)
}
