package setup

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/internal/account"
	"github.com/nightshift/nightshift/pkg/kube"
)

// rulesOf returns the rules that grant rights. Rights that differ only in the object's name, or only in the
// resource, share a rule.
func rulesOf(rights []account.Right) (rules []rbacv1.PolicyRule) {
	for _, right := range rights {
		i := slices.IndexFunc(rules, func(rule rbacv1.PolicyRule) bool {
			isNamed := len(rule.ResourceNames) > 0
			return rule.APIGroups[0] == right.Resource.Group && slices.Equal(rule.Verbs, right.Verbs) &&
				isNamed == (right.Name != "") && (!isNamed || rule.Resources[0] == right.Resource.Resource)
		})
		if i < 0 {
			i = len(rules)
			rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{right.Resource.Group}, Verbs: right.Verbs})
		}
		rules[i].Resources = with(rules[i].Resources, right.Resource.Resource)
		if right.Name != "" {
			rules[i].ResourceNames = with(rules[i].ResourceNames, right.Name)
		}
	}
	return rules
}

func serviceAccount(ref kube.Ref) corev1.ServiceAccount {
	kind := metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"}
	return corev1.ServiceAccount{TypeMeta: kind, ObjectMeta: meta(ref)}
}

func subject(serviceAccount kube.Ref) rbacv1.Subject {
	return rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: serviceAccount.Namespace, Name: serviceAccount.Name}
}

// grant returns a Role and, if it has subjects, its binding. With no namespace they are the cluster's.
func grant(comment string, ref kube.Ref, rules []rbacv1.PolicyRule, subjects ...rbacv1.Subject) file {
	kind := "Role"
	if ref.Namespace == "" {
		kind = "ClusterRole"
	}
	version := rbacv1.SchemeGroupVersion.String()
	role := rbacv1.Role{TypeMeta: metav1.TypeMeta{APIVersion: version, Kind: kind}, ObjectMeta: meta(ref), Rules: rules}
	binding := rbacv1.RoleBinding{
		TypeMeta: metav1.TypeMeta{APIVersion: version, Kind: kind + "Binding"}, ObjectMeta: meta(ref),
		RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: ref.Name}, Subjects: subjects,
	}
	if len(subjects) == 0 {
		return file{{comment: comment, object: role}}
	}
	return file{{comment: comment, object: role}, {object: binding}}
}

// rule takes verbs and resources with spaces between them.
func rule(verbs, group, resources string, names ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{
		Verbs: strings.Fields(verbs), APIGroups: []string{group}, Resources: strings.Fields(resources), ResourceNames: names,
	}
}
