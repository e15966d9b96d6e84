package setup

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/cisecret"
	"github.com/nightshift/nightshift/pkg/internal/account"
	"github.com/nightshift/nightshift/pkg/kube"
)

// uses reports whether the file has a part that needs an account.
func (c *Config) uses(purpose string) bool {
	return map[string]bool{
		account.Tagger: true, account.Pruner: c.Prune.On, account.Watcher: c.Watch.On, account.Promoter: c.Promote.On,
		account.Reader: c.Rollout != nil, account.Hub: c.Rollout != nil,
	}[purpose]
}

// secretOf returns the Secret that holds an account's kubeconfig. A Pipeline fixes the names of those that it mounts.
func (c *Config) secretOf(purpose string) kube.Ref {
	a := account.All[purpose]
	switch {
	case purpose == account.Tagger:
		return c.inTarget(cmp.Or(c.Pipeline.Secret, a.Secret))
	case purpose == account.Reader || purpose == account.Hub:
		return c.inTarget(a.Secret)
	case c.isHyperShift():
		return c.inTenant(a.Secret)
	}
	return c.inTenant(a.Name + "-credentials")
}

func (c *Config) accountOf(purpose string) kube.Ref {
	if purpose == account.Hub {
		return kube.Ref{Namespace: account.HubNamespace, Name: account.All[purpose].Name}
	}
	return kube.Ref{Namespace: c.streamNamespaces()[0], Name: account.All[purpose].Name}
}

// Credentials returns those that the file's parts need, the tagger's first.
func (c *Config) Credentials() (needs []cisecret.Need) {
	for _, purpose := range []string{
		account.Tagger, account.Pruner, account.Watcher, account.Promoter, account.Reader, account.Hub,
	} {
		if !c.uses(purpose) {
			continue
		}
		need := cisecret.Need{Purpose: cisecret.Purpose(purpose), Secret: c.secretOf(purpose), Account: c.accountOf(purpose)}
		if purpose == account.Hub {
			need.Rollout = c.Fleet()
		} else {
			need.Streams, need.HasStoredToken = c.Streams(), c.TokenSecrets
		}
		needs = append(needs, need)
	}
	return needs
}

// Webhook is the Secret that holds the watcher's URLs.
func (c *Config) Webhook() kube.Ref { return c.inTenant("nightly-webhook") }

func (c *Config) describe(purpose, cluster string) entry {
	return entry{object: serviceAccount(c.accountOf(purpose)), comment: fmt.Sprintf(
		"For %s: the account whose kubeconfig goes in the secret %s.\n%s",
		cluster, c.secretOf(purpose).Name, account.All[purpose].About)}
}

func (c *Config) ciAccount(purpose string) file {
	if !c.uses(purpose) {
		return nil
	}
	f, ref := file{c.describe(purpose, "the CI cluster")}, c.accountOf(purpose)
	for _, namespace := range c.streamNamespaces() {
		role := kube.Ref{Namespace: namespace, Name: ref.Name}
		f = append(f, grant("", role, rulesOf(account.All[purpose].Needs), subject(ref))...)
	}
	return f
}

func (p People) subjects() (subjects []rbacv1.Subject) {
	for _, name := range p.Groups {
		subjects = append(subjects, rbacv1.Subject{Kind: rbacv1.GroupKind, APIGroup: rbacv1.GroupName, Name: name})
	}
	for _, name := range p.Users {
		subjects = append(subjects, rbacv1.Subject{Kind: rbacv1.UserKind, APIGroup: rbacv1.GroupName, Name: name})
	}
	return subjects
}

func (c *Config) peoplesRights() (f file) {
	for _, namespace := range c.streamNamespaces() {
		f = append(f, grant("For the CI cluster: the rights of people who may withdraw a nightly. Bind them before the day "+
			"on which they are needed.", kube.Ref{Namespace: namespace, Name: "nightly-withdrawer"},
			rulesOf(account.ToWithdraw), c.People.subjects()...)...)
	}
	return f
}

// tokenSecrets are for a CI cluster on which people may not make tokens.
func (c *Config) tokenSecrets() (f file) {
	if !c.TokenSecrets {
		return nil
	}
	var names []string
	for _, need := range c.Credentials() {
		if need.Purpose == cisecret.Hub {
			continue
		}
		secret := corev1.Secret{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
			ObjectMeta: meta(need.TokenSecret()), Type: corev1.SecretTypeServiceAccountToken,
		}
		secret.Annotations = map[string]string{corev1.ServiceAccountNameKey: need.Account.Name}
		f = append(f, entry{comment: "The cluster puts a token in it, which does not expire.", object: secret})
		names = append(names, secret.Name)
	}
	role := kube.Ref{Namespace: c.streamNamespaces()[0], Name: "nightly-token-reader"}
	return append(f, grant("", role, []rbacv1.PolicyRule{rule("get", "", "secrets", names...)}, c.People.subjects()...)...)
}

// hubAccount grants what writes only where that is needed, and what reads everywhere.
func (c *Config) hubAccount() file {
	if c.Rollout == nil {
		return nil
	}
	var inCluster, atHome []account.Right
	for _, right := range account.All[account.Hub].Needs {
		if !right.OnlyReads() && right.Namespace == "" {
			inCluster = append(inCluster, right)
		} else if !right.OnlyReads() {
			atHome = append(atHome, right)
		}
	}
	f, ref := file{c.describe(account.Hub, "the hub")}, c.accountOf(account.Hub)
	for _, cluster := range c.Clusters() {
		f = append(f, grant("Each cluster's namespace needs this Role and its binding.",
			kube.Ref{Namespace: cluster, Name: ref.Name}, rulesOf(inCluster), subject(ref))...)
	}
	lease := grant("Only for waves: the Lease that keeps two rollouts apart.",
		kube.Ref{Namespace: ref.Namespace, Name: ref.Name + "-lease"}, rulesOf(atHome), subject(ref))
	return slices.Concat(f, lease, c.rolloutReader())
}

// hostingAccount has the same objects as the hub, so that it does no harm there.
func (c *Config) hostingAccount() file {
	if c.Rollout == nil {
		return nil
	}
	return append(file{c.describe(account.Hub, "each hosting cluster")}, c.rolloutReader()...)
}

func (c *Config) rolloutReader() file {
	ref := c.accountOf(account.Hub)
	reading := slices.DeleteFunc(slices.Clone(account.All[account.Hub].Needs), func(r account.Right) bool {
		return !r.OnlyReads()
	})
	proxied := People{Users: []string{"cluster:hub:system:serviceaccount:" + ref.Namespace + ":" + ref.Name}}
	return grant("This only reads, on the hub and on each hosting cluster. The user is the account as the cluster proxy "+
		"names it.", kube.Ref{Name: ref.Name + "-reader"}, rulesOf(reading), subject(ref), proxied.subjects()[0])
}
