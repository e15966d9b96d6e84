package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// User asks the server who this client is, as `oc auth whoami` does.
func (c *Client) User(ctx context.Context) (string, error) {
	review := metav1.TypeMeta{APIVersion: "authentication.k8s.io/v1", Kind: "SelfSubjectReview"}
	reviews := review.GroupVersionKind().GroupVersion().WithResource("selfsubjectreviews")
	answer, err := call[json.RawMessage](ctx, c, request{method: http.MethodPost, resource: reviews, body: review})
	if err != nil {
		return "", fmt.Errorf("asking %s who the user is: %w", c.Server(), err)
	}
	name := gjson.GetBytes(*answer, "status.userInfo.username").Str
	if name == "" {
		return "", fmt.Errorf("asking %s who the user is: its SelfSubjectReview names nobody", c.Server())
	}
	return name, nil
}
