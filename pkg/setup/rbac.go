// Package setup writes what a team must apply to its clusters.
package setup

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/internal/account"
	"github.com/nightshift/nightshift/pkg/kube"
)

// CIAccount returns the file that makes the account of a purpose on the CI cluster, with its rights in each of the
// streams' namespaces. The account is in the first.
func CIAccount(purpose string, namespaces ...string) ([]byte, error) {
	a := account.All[purpose]
	ref := kube.Ref{Namespace: namespaces[0], Name: a.Name}
	f := file{{
		comment: fmt.Sprintf("For the CI cluster: the account whose kubeconfig goes in the secret %s.\n%s", a.Secret, a.About),
		object:  serviceAccount(ref),
	}}
	for _, namespace := range namespaces {
		f = append(f, grant("", kube.Ref{Namespace: namespace, Name: a.Name}, rulesOf(a.Needs), subject(ref))...)
	}
	return f.text()
}

// HubAccount returns the file that makes the hub's account. What writes is granted only where it is needed, and what
// reads is granted everywhere.
func HubAccount(clusters ...string) ([]byte, error) {
	a := account.All[account.Hub]
	ref := kube.Ref{Namespace: account.HubNamespace, Name: a.Name}
	var inCluster, atHome, reading []account.Right
	for _, right := range a.Needs {
		switch {
		case right.OnlyReads():
			reading = append(reading, right)
		case right.Namespace == "":
			inCluster = append(inCluster, right)
		default:
			atHome = append(atHome, right)
		}
	}
	f := file{{
		comment: fmt.Sprintf("For the hub: the account whose kubeconfig goes in the secret %s.\n%s", a.Secret, a.About),
		object:  serviceAccount(ref),
	}}
	for _, cluster := range clusters {
		f = append(f, grant("Each cluster's namespace needs this Role and its binding.",
			kube.Ref{Namespace: cluster, Name: a.Name}, rulesOf(inCluster), subject(ref))...)
	}
	f = append(f, grant("Only for waves: the Lease that keeps two rollouts apart.",
		kube.Ref{Namespace: ref.Namespace, Name: a.Name + "-lease"}, rulesOf(atHome), subject(ref))...)
	// The name under which the account arrives through the cluster proxy.
	proxied := rbacv1.Subject{Kind: rbacv1.UserKind, APIGroup: rbacv1.GroupName,
		Name: "cluster:hub:system:serviceaccount:" + ref.Namespace + ":" + ref.Name}
	f = append(f, grant("The rest only reads. Apply it on each hosting cluster too.",
		kube.Ref{Name: a.Name + "-reader"}, rulesOf(reading), subject(ref), proxied)...)
	return f.text()
}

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
			i, rules = len(rules), append(rules, rbacv1.PolicyRule{APIGroups: []string{right.Resource.Group}, Verbs: right.Verbs})
		}
		rules[i].Resources = with(rules[i].Resources, right.Resource.Resource)
		if right.Name != "" {
			rules[i].ResourceNames = with(rules[i].ResourceNames, right.Name)
		}
	}
	return rules
}

func with[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func serviceAccount(ref kube.Ref) corev1.ServiceAccount {
	return corev1.ServiceAccount{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"}, ObjectMeta: meta(ref)}
}

func subject(serviceAccount kube.Ref) rbacv1.Subject {
	return rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: serviceAccount.Namespace, Name: serviceAccount.Name}
}

// grant returns a Role and its binding. With no namespace they are the cluster's.
func grant(comment string, ref kube.Ref, rules []rbacv1.PolicyRule, subjects ...rbacv1.Subject) file {
	kind := "Role"
	if ref.Namespace == "" {
		kind = "ClusterRole"
	}
	version := rbacv1.SchemeGroupVersion.String()
	return file{
		{comment, rbacv1.Role{TypeMeta: metav1.TypeMeta{APIVersion: version, Kind: kind}, ObjectMeta: meta(ref), Rules: rules}},
		{"", rbacv1.RoleBinding{
			TypeMeta: metav1.TypeMeta{APIVersion: version, Kind: kind + "Binding"}, ObjectMeta: meta(ref),
			RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: ref.Name}, Subjects: subjects,
		}},
	}
}
