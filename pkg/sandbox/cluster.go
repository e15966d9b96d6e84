package sandbox

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
)

// AdminToken may do anything on any Cluster.
const AdminToken = "sandbox-admin-token"

// Cluster is a Kubernetes API server that stores any kind of object. It has tokens, RBAC rules, label selectors, merge
// patches and dry runs; it has no schemas, watches or controllers.
type Cluster struct {
	// Partial says that the cluster holds only some kinds, so that a kind without objects is unknown and not empty.
	Partial bool
	// MayBeEmpty are the resources that a partial cluster has even without objects.
	MayBeEmpty []string

	server    *httptest.Server
	images    *ImageStreams
	realistic atomic.Bool

	mu      sync.Mutex
	users   map[string][]rbacv1.PolicyRule
	objects map[objectKey]*unstructured.Unstructured
	version int
}

// NewCluster returns an empty cluster, as a handler. Start gives you ones that listen.
func NewCluster() *Cluster {
	everything := []string{"*"}
	return &Cluster{
		users:   map[string][]rbacv1.PolicyRule{AdminToken: {{APIGroups: everything, Resources: everything, Verbs: everything}}},
		objects: map[objectKey]*unstructured.Unstructured{},
	}
}

// Kubeconfig returns a kubeconfig with the given token, which is valid only if it was granted something.
func (c *Cluster) Kubeconfig(token string) []byte {
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.server.Certificate().Raw})
	return value(clientcmd.Write(clientcmdapi.Config{
		CurrentContext: "sandbox",
		Contexts:       map[string]*clientcmdapi.Context{"sandbox": {Cluster: "sandbox", AuthInfo: "sandbox"}},
		Clusters:       map[string]*clientcmdapi.Cluster{"sandbox": {Server: c.server.URL, CertificateAuthorityData: ca}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"sandbox": {Token: token}},
	}))
}

// Client returns a client with the given token.
func (c *Cluster) Client(token string, policy network.Policy) *kube.Client {
	return value(kube.New(value(clientcmd.RESTConfigFromKubeConfig(c.Kubeconfig(token))), policy))
}

// An apiCall is a request, taken apart.
type apiCall struct {
	verb string
	objectKey
	subresource string
	selector    string
	// named is the one field selector that is known.
	named string
	// limit and after ask for one page of a list.
	limit, after string
	dryRun       bool
	body         []byte
}

func parseCall(r *http.Request) (apiCall, error) {
	call := apiCall{selector: r.URL.Query().Get("labelSelector"), dryRun: r.URL.Query().Has("dryRun")}
	call.named = strings.TrimPrefix(r.URL.Query().Get("fieldSelector"), "metadata.name=")
	call.limit, call.after = r.URL.Query().Get("limit"), r.URL.Query().Get("continue")
	path := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	switch {
	case len(path) > 2 && path[0] == "api":
		path = path[2:]
	case len(path) > 3 && path[0] == "apis":
		call.Group, path = path[1], path[3:]
	default:
		return call, apierrors.NewNotFound(schema.GroupResource{}, r.URL.Path)
	}
	if len(path) > 2 && path[0] == "namespaces" {
		call.namespace, path = path[1], path[2:]
	}
	path = append(path, "", "")
	call.Resource, call.name, call.subresource = path[0], path[1], path[2]
	call.verb = map[string]string{"GET": "get", "POST": "create", "PUT": "update", "PATCH": "patch", "DELETE": "delete"}[r.Method]
	if call.verb == "get" && call.name == "" {
		call.verb = "list"
	}
	var err error
	call.body, err = io.ReadAll(io.LimitReader(r.Body, 3<<20))
	return call, err
}

func (c *Cluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !c.knows(token) {
		reply(w, apiCall{}, nil, apierrors.NewUnauthorized("Unauthorized"))
		return
	}
	if document := discovery(r.URL.Path, c.images != nil); document != nil {
		reply(w, apiCall{}, document, nil)
		return
	}
	call, err := parseCall(r)
	var answer any
	switch {
	case err != nil:
	case call.Resource == "selfsubjectaccessreviews":
		answer, err = c.review(token, call.body)
	case !c.allows(token, call):
		err = apierrors.NewForbidden(call.GroupResource, call.name, fmt.Errorf(
			"User \"sandbox\" cannot %s resource %q in API group %q in the namespace %q", call.verb, call.Resource, call.Group, call.namespace))
	case c.Partial && !c.holds(call.GroupResource) && !slices.Contains(c.MayBeEmpty, call.Resource):
		unsaved := apierrors.NewBadRequest("no " + call.Resource + " are among the saved objects")
		unsaved.ErrStatus.Reason, err = "", unsaved
	case call.subresource == "log":
		err = apierrors.NewNotFound(call.GroupResource, call.name)
	case call.Group == imageGroup && c.images != nil:
		answer, err = c.images.handle(call)
	default:
		answer, err = c.handle(call)
	}
	reply(w, call, answer, err)
}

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
		answer, code = status, int(status.Code)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(answer)
}

func (c *Cluster) holds(resource schema.GroupResource) bool {
	if resource.Group == imageGroup && c.images != nil {
		return len(c.images.Refs()) > 0
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(slices.Collect(maps.Keys(c.objects)), func(key objectKey) bool { return key.GroupResource == resource })
}
