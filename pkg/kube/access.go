package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Permission is the right to use a verb on one object, or on all of a namespace if the name is empty.
type Permission struct {
	Verb        string `json:"verb"`
	Group       string `json:"group"`
	Resource    string `json:"resource"`
	Subresource string `json:"subresource,omitempty"`
	Namespace   string `json:"namespace"`
	Name        string `json:"name,omitempty"`
}

// Rule is the RBAC rule that grants p, and where it belongs.
func (p Permission) Rule() string {
	where := "namespace " + p.Namespace
	if p.Namespace == "" {
		where = "a ClusterRole"
	}
	return fmt.Sprintf("{apiGroups: [%q], resources: [%q], verbs: [%q]} in %s", p.Group,
		path.Join(p.Resource, p.Subresource), p.Verb, where)
}

// Can asks the server whether this client holds p.
func (c *Client) Can(ctx context.Context, p Permission) (bool, error) {
	var review struct {
		metav1.TypeMeta `json:",inline"`
		Spec            struct {
			Attributes Permission `json:"resourceAttributes"`
		} `json:"spec"`
	}
	review.TypeMeta = metav1.TypeMeta{APIVersion: "authorization.k8s.io/v1", Kind: "SelfSubjectAccessReview"}
	review.Spec.Attributes = p
	reviews := review.GroupVersionKind().GroupVersion().WithResource("selfsubjectaccessreviews")
	answer, err := call[json.RawMessage](ctx, c, request{method: http.MethodPost, resource: reviews, body: review})
	if err != nil {
		return false, err
	}
	return gjson.GetBytes(*answer, "status.allowed").Bool(), nil
}
