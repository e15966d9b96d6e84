package sandbox

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
)

// Grant makes token valid, with exactly these rules in every namespace.
func (c *Cluster) Grant(token string, rules ...rbacv1.PolicyRule) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.users[token] = rules
}

// Rule is a short way to write a rule: verbs and resources are separated by commas.
func Rule(verbs, group, resources string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{
		Verbs: strings.Split(verbs, ","), APIGroups: []string{group}, Resources: strings.Split(resources, ","),
	}
}

func (c *Cluster) knows(token string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, known := c.users[token]
	return known || c.isValid(token)
}

func (c *Cluster) allows(token string, call apiCall) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	covers := func(list []string, item string) bool {
		return slices.Contains(list, item) || slices.Contains(list, "*")
	}
	resource := strings.TrimSuffix(call.Resource+"/"+call.subresource, "/")
	rules := c.users[token]
	if issued, isOfAccount := c.tokens[token]; isOfAccount {
		rules = c.boundRules(issued.account, call.namespace)
	}
	return slices.ContainsFunc(rules, func(rule rbacv1.PolicyRule) bool {
		coversName := len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, cmp.Or(call.name, call.named))
		return coversName &&
			covers(rule.Verbs, call.verb) && covers(rule.APIGroups, call.Group) && covers(rule.Resources, resource)
	})
}

// review answers a SelfSubjectAccessReview.
func (c *Cluster) review(token string, body []byte) (any, error) {
	review := authorizationv1.SelfSubjectAccessReview{}
	review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{}
	if err := json.Unmarshal(body, &review); err != nil {
		return nil, err
	}
	asked := review.Spec.ResourceAttributes
	call := apiCall{verb: asked.Verb, subresource: asked.Subresource}
	call.Group = asked.Group
	call.Resource = asked.Resource
	call.namespace, call.name = asked.Namespace, asked.Name
	review.Status.Allowed = c.allows(token, call)
	return review, nil
}

// whoAmI answers a SelfSubjectReview. Every token has the same user, as it has in a refusal.
func whoAmI() authenticationv1.SelfSubjectReview {
	var review authenticationv1.SelfSubjectReview
	review.APIVersion, review.Kind = "authentication.k8s.io/v1", "SelfSubjectReview"
	review.Status.UserInfo.Username = "sandbox"
	return review
}
