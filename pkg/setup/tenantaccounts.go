package setup

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/nightshift/nightshift/pkg/internal/account"
	"github.com/nightshift/nightshift/pkg/kube"
)

const (
	konfluxGroup = "appstudio.redhat.com"
	pushSecret   = "trusted-artifacts-push"
)

// pipelineAccount has a Role only for manual runs. While a Release runs, release-service grants the same rights.
func (c *Config) pipelineAccount() (f file) {
	ref := c.inTarget(c.Named().ServiceAccount)
	if !slices.Contains(c.Keep, keepAccount) {
		made, linked := serviceAccount(ref), slices.Clone(c.LinkedSecrets)
		if c.Pipeline.hasFivePods() {
			linked = with(linked, pushSecret)
		}
		for _, name := range linked {
			made.Secrets = append(made.Secrets, corev1.ObjectReference{Name: name})
		}
		f = file{{object: made, comment: "The pipeline's service account. Its registry and git logins must be in secrets: " +
			"Tekton passes no imagePullSecrets on."}}
	}
	rules := []rbacv1.PolicyRule{
		rule("get", konfluxGroup, "releases releaseplans releaseplanadmissions snapshots"),
		rule("get", konfluxGroup, "enterprisecontractpolicies"), // A manual run is not handed the policy.
		rule("patch", konfluxGroup, "releases/status"),
	}
	for _, namespace := range with([]string{c.Namespace}, ref.Namespace) {
		f = append(f, grant("Only manual runs need this Role. For a real Release, release-service grants the same rights.",
			kube.Ref{Namespace: namespace, Name: "nightshift-pipeline"}, rules, subject(ref))...)
	}
	return f
}

// keepsState returns the rights to keep one ConfigMap. RBAC cannot limit create to a name.
func keepsState(name string) []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{rule("get patch", "", "configmaps", name), rule("create", "", "configmaps")}
}

var (
	readAdmissions = rule("get list", konfluxGroup, "releaseplanadmissions")
	readRuns       = rule("list", "tekton.dev", "pipelineruns taskruns")
)

// onKonflux has each CronJob's rights in the tenant's namespace, and in another that holds the admission.
var onKonflux = map[string]struct{ inTenant, inTarget []rbacv1.PolicyRule }{
	account.Pruner: {
		append([]rbacv1.PolicyRule{rule("get list", konfluxGroup, "releaseplans releaseplanadmissions")},
			keepsState(account.PrunerRecord)...),
		[]rbacv1.PolicyRule{readAdmissions},
	},
	account.Watcher: {
		append([]rbacv1.PolicyRule{
			rule("get list", konfluxGroup, "releaseplans releaseplanadmissions snapshots releases"), readRuns,
			rule("get", "", "configmaps", account.PrunerRecord),
		}, keepsState(watchTask)...),
		[]rbacv1.PolicyRule{readAdmissions, readRuns},
	},
	account.Promoter: {
		[]rbacv1.PolicyRule{
			rule("get", konfluxGroup, "releaseplans snapshots"),
			rule("list", konfluxGroup, "releaseplans releaseplanadmissions"),
			rule("list create", konfluxGroup, "releases"),
		},
		[]rbacv1.PolicyRule{readAdmissions},
	},
}

func (c *Config) cronJobAccount(job cronJob) file {
	if !job.on {
		return nil
	}
	ref, rights := c.inTenant(account.All[job.purpose].Name), onKonflux[job.purpose]
	comment := "For the Konflux cluster: the account of the CronJob " + job.task + "."
	f := file{{comment: comment, object: serviceAccount(ref)}}
	f = append(f, grant("", ref, rights.inTenant, subject(ref))...)
	if elsewhere := c.inTarget(ref.Name); elsewhere != ref {
		f = append(f, grant("", elsewhere, rights.inTarget, subject(ref))...)
	}
	return f
}
