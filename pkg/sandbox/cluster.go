package sandbox

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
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

	server *httptest.Server
	images *ImageStreams

	mu      sync.Mutex
	users   map[string][]rbacv1.PolicyRule
	tokens  map[string]issuedToken
	objects map[objectKey]*unstructured.Unstructured
	version int
}

// NewCluster returns an empty cluster, as a handler. Start gives you ones that listen.
func NewCluster() *Cluster {
	return &Cluster{
		users:   map[string][]rbacv1.PolicyRule{AdminToken: {Rule("*", "*", "*")}},
		tokens:  map[string]issuedToken{},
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

// Client returns a client with the given token. For a cluster that does not listen, its requests stay in this process.
func (c *Cluster) Client(token string, policy network.Policy) *kube.Client {
	if c.server == nil {
		config := &rest.Config{Host: "https://sandbox.invalid", BearerToken: token}
		return value(kube.New(config, policy.WithTransport(InProcess(c))))
	}
	return value(kube.New(value(clientcmd.RESTConfigFromKubeConfig(c.Kubeconfig(token))), policy))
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
	if err == nil {
		answer, err = c.route(token, call)
	}
	reply(w, call, answer, err)
}

// route authorises a call, and hands it to the part of the server that answers it.
func (c *Cluster) route(token string, call apiCall) (any, error) {
	switch {
	case call.Resource == "selfsubjectaccessreviews":
		return c.review(token, call.body)
	case call.Resource == "selfsubjectreviews":
		return whoAmI(), nil
	case !c.allows(token, call):
		return nil, apierrors.NewForbidden(call.GroupResource, call.name, fmt.Errorf(
			`User "sandbox" cannot %s resource %q in API group %q in the namespace %q`,
			call.verb, call.Resource, call.Group, call.namespace))
	case c.Partial && !c.holds(call.GroupResource) && !slices.Contains(c.MayBeEmpty, call.Resource):
		unsaved := apierrors.NewBadRequest("no " + call.Resource + " are among the saved objects")
		unsaved.ErrStatus.Reason = "" // A client then shows the message alone.
		return nil, unsaved
	case call.subresource == "token":
		return c.requestToken(call)
	case call.subresource == "log":
		return nil, apierrors.NewNotFound(call.GroupResource, call.name)
	case call.Group == imageGroup && c.images != nil:
		return c.images.handle(call)
	}
	return c.handle(call)
}

// holds reports whether the cluster has any object of a resource.
func (c *Cluster) holds(resource schema.GroupResource) bool {
	if resource.Group == imageGroup && c.images != nil {
		return len(c.images.Refs()) > 0
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for key := range c.objects {
		if key.GroupResource == resource {
			return true
		}
	}
	return false
}
