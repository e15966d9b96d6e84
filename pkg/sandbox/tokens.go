package sandbox

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	k8stypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/nightshift/nightshift/pkg/kube"
)

// An issuedToken is a service account's. It works until it expires, and for as long as the objects that it is bound to
// are the same ones.
type issuedToken struct {
	account kube.Ref
	boundTo map[objectKey]k8stypes.UID
	expires time.Time
}

func coreKey(resource string, ref kube.Ref) objectKey {
	return objectKey{schema.GroupResource{Resource: resource}, ref.Namespace, ref.Name}
}

// Token returns a token of a stored service account, which has the rights that the stored bindings give it. It does not
// expire if lifetime is zero.
func (c *Cluster) Token(account kube.Ref, lifetime time.Duration) string {
	return value(c.issue(account, lifetime, ""))
}

// requestToken answers a TokenRequest.
func (c *Cluster) requestToken(call apiCall) (any, error) {
	var request authenticationv1.TokenRequest
	if err := json.Unmarshal(call.body, &request); err != nil {
		return nil, err
	}
	lifetime, secret := time.Hour, ""
	if seconds := request.Spec.ExpirationSeconds; seconds != nil {
		lifetime = time.Duration(*seconds) * time.Second
	}
	if bound := request.Spec.BoundObjectRef; bound != nil {
		secret = bound.Name
	}
	var err error
	request.Status.Token, err = c.issue(kube.Ref{Namespace: call.namespace, Name: call.name}, lifetime, secret)
	return request, err
}

// issue makes a JSON Web Token with Kubernetes' claims, and no real signature.
func (c *Cluster) issue(account kube.Ref, lifetime time.Duration, secret string) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	issued := issuedToken{account: account, boundTo: map[objectKey]k8stypes.UID{}}
	about := map[string]any{"namespace": account.Namespace}
	for claim, name := range map[string]string{"serviceaccount": account.Name, "secret": secret} {
		key := coreKey(claim+"s", kube.Ref{Namespace: account.Namespace, Name: name})
		if object := c.objects[key]; object != nil {
			issued.boundTo[key], about[claim] = object.GetUID(), map[string]any{"name": name, "uid": object.GetUID()}
		} else if name != "" {
			return "", apierrors.NewNotFound(key.GroupResource, name)
		}
	}
	claims := map[string]any{"jti": uuid.NewUUID(), "kubernetes.io": about}
	if lifetime != 0 {
		issued.expires = time.Now().Add(lifetime)
		claims["exp"] = issued.expires.Unix()
	}
	encode := base64.RawURLEncoding.EncodeToString
	token := fmt.Sprintf("%s.%s.c2lnbmF0dXJl", encode([]byte(`{"alg":"RS256"}`)), encode(value(json.Marshal(claims))))
	c.tokens[token] = issued
	return token, nil
}

func (c *Cluster) isValid(token string) bool {
	issued, known := c.tokens[token]
	for key, uid := range issued.boundTo {
		known = known && c.objects[key] != nil && c.objects[key].GetUID() == uid
	}
	return known && (issued.expires.IsZero() || time.Now().Before(issued.expires))
}

// boundRules returns the rules that the stored bindings give a service account in a namespace.
func (c *Cluster) boundRules(account kube.Ref, namespace string) (rules []rbacv1.PolicyRule) {
	convert := func(object *unstructured.Unstructured, into any) {
		must(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, into))
	}
	subject := rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}
	for key, object := range c.objects {
		if key.Resource != "clusterrolebindings" && (key.Resource != "rolebindings" || key.namespace != namespace) {
			continue
		}
		var binding rbacv1.RoleBinding
		var role rbacv1.Role
		convert(object, &binding)
		if key.Resource, key.name = "roles", binding.RoleRef.Name; binding.RoleRef.Kind == "ClusterRole" {
			key.Resource, key.namespace = "clusterroles", ""
		}
		if found := c.objects[key]; found != nil && slices.Contains(binding.Subjects, subject) {
			convert(found, &role)
			rules = append(rules, role.Rules...)
		}
	}
	return rules
}
