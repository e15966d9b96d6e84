package cli_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	imagev1 "github.com/openshift/api/image/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// behindProxy makes the Konflux cluster the hub of these clusters, and returns the URL of its cluster proxy.
func behindProxy(t *testing.T, s *sandbox.Sandbox, ownImage string, names ...string) (*acm.Fleet, string) {
	fleet := &acm.Fleet{Hub: s.Konflux, Default: ownImage}
	for _, name := range names {
		fleet.Add(name, "env: prod")
	}
	proxy := sandbox.NewTLSServer(fleet)
	t.Cleanup(proxy.Close)
	return fleet, proxy.URL
}

// hubRules returns those of the sample, without any for these resources.
func hubRules(t *testing.T, without ...string) []rbacv1.PolicyRule {
	return rulesIn(t, "pipelines/nightly-rollout/samples/rbac-hub.yaml", without...)
}

func rulesIn(t *testing.T, file string, without ...string) (rules []rbacv1.PolicyRule) {
	sample := tasktest.ReadFile(t, root, file)
	for document := range strings.SplitSeq(string(sample), "\n---\n") {
		var role rbacv1.Role
		tasktest.NoError(t, yaml.Unmarshal([]byte(document), &role))
		rules = append(rules, role.Rules...)
	}
	return slices.DeleteFunc(rules, func(r rbacv1.PolicyRule) bool { return slices.Contains(without, r.Resources[0]) })
}

func TestContainsOnClusters(t *testing.T) {
	t.Parallel()
	s, sample := tasktest.History(t)
	_, proxy := behindProxy(t, s, sample.PushOperator(s.Registry, sample.Repository.Commits[90]), "mc-1", "mc-2")
	const accepted = "0.1.86-118-g6e3e6e301b.nightly-2026-10-01-202000"
	output(t, "rollout configmap --settle 0 --nightly latest --cluster mc-1 --cluster-proxy "+proxy+clusters(s))

	plain := "contains 9355 --kubeconfig=" + s.WriteFile("only-ci", s.CI.Kubeconfig(sandbox.AdminToken))
	line := plain + " --hub-kubeconfig=" + s.WriteFile("hub", s.Konflux.Kubeconfig(sandbox.AdminToken))
	proxied := line + " --cluster-proxy=" + proxy
	tasktest.Contains(t, output(t, proxied), "mc-1     yes      "+accepted, "mc-2     no ", "run #9355: 1 of 2.")
	tasktest.Equal(t, pick(output(t, proxied+" -o json"), "[clusters.#.cluster,clusters.#.state,clusters.0.commit]"),
		`[["mc-1","mc-2"],["held","absent"],"`+sample.Repository.Commits[118]+`"]`)
	tasktest.Contains(t, output(t, proxied+" --cluster=mc-2"), "0 of 1.")
	tasktest.Contains(t, output(t, line), "mc-1     unknown", "no cluster proxy", "0 of 2, and 2 more may.")
	tasktest.Lacks(t, output(t, plain+" -o json"), "clusters")
	tasktest.Equal(t, nightshift(t, "", plain, "--cluster-proxy="+proxy).Code, 2)
	nightshift(t, "", plain, "--hub-context=sandbox").Failed(t, 1, "check that it is the hub")

	// The clusters still run a nightly that has been pruned.
	s.Streams.Put(withoutTag(s.Streams.Get(sandbox.SampleStream), accepted))
	pruned := nightshift(t, "", proxied)
	tasktest.Equal(t, pruned.Code, 1)
	tasktest.Contains(t, pruned.Stdout, "mc-1     yes      "+accepted)
}

func withoutTag(is *imagev1.ImageStream, name string) *imagev1.ImageStream {
	is.Spec.Tags = slices.DeleteFunc(is.Spec.Tags, func(tag imagev1.TagReference) bool { return tag.Name == name })
	is.Status.Tags = slices.DeleteFunc(is.Status.Tags, func(t imagev1.NamedTagEventList) bool { return t.Tag == name })
	return is
}

func TestRotateTheHubsKubeconfigForWaves(t *testing.T) {
	t.Parallel()
	s, sample := tasktest.Sample(t)
	stored := emptySecret(t, s, "hypershift-hub-credentials")
	fleet, proxy := behindProxy(t, s, sample.Image, "mc-1", "mc-2")
	kubeconfig := string(s.Konflux.Kubeconfig("next"))
	line := "rotate-kubeconfig - --purpose=hub" + konfluxOf(s)
	settings := func(fields string) {
		s.Konflux.Patch("ReleasePlanAdmission", "spec: {data: {nightshift: {rollout-operator: {"+fields+"}}}}")
	}
	s.Konflux.Grant("next", hubRules(t)...)
	fleet.Member("mc-1").Grant("next", hubRules(t)...)

	settings("waves: [{name: canary, clusters: [mc-1], soak: 1h}, {name: rest, selector: env=prod}]")
	nightshift(t, kubeconfig, line).Failed(t, 1, "no context named mc-1")
	settings("clusterProxy: '" + proxy + "'")
	nightshift(t, kubeconfig, line).Failed(t, 1, "mc-2, through the cluster proxy", "expired or was revoked")
	fleet.Member("mc-2").Grant("next", hubRules(t, "hostedclusters")...)
	nightshift(t, kubeconfig, line).Failed(t, 1, "mc-2, through", `["hostedclusters"], verbs: ["list"]} in a ClusterRole`)
	settings("allowUncheckedTenants: true")
	s.Konflux.Grant("next", hubRules(t, "leases")...)
	nightshift(t, kubeconfig, line).Failed(t, 1, "the hub, which is", `["leases"]`, "in namespace default")
	s.Konflux.Grant("next", hubRules(t, "managedclusters")...)
	nightshift(t, kubeconfig, line).Failed(t, 1, "finding the clusters of ReleasePlanAdmission", "managedclusters")
	tasktest.Equal(t, stored(), "")

	nightshift(t, kubeconfig, line, "--cluster=mc-2", "--cluster-proxy="+proxy).Failed(t, 1, `["hostedclusters"]`)
	named := nightshift(t, kubeconfig, line, "--dry-run", "--cluster=mc-1", "--cluster-proxy="+proxy)
	tasktest.Contains(t, named.Stdout, "rights for mc-1 on", "would replace")
	tasktest.Equal(t, nightshift(t, kubeconfig, line, "--cluster-proxy="+proxy).Code, 2)
	s.Konflux.Grant("next", hubRules(t)...)
	tasktest.Contains(t, nightshift(t, kubeconfig, line).Stdout, "rights for mc-1, mc-2 on", "Replaced")
	tasktest.Equal(t, stored(), kubeconfig)
	tasktest.Contains(t, nightshift(t, kubeconfig, line).Stdout, "holds it already")

	// A hub that manages itself under another name needs no context for that.
	settings("waves: [{name: canary, clusters: [mc-1]}], clusterProxy: null")
	s.Konflux.Patch("ManagedCluster", `metadata: {labels: {local-cluster: "true"}}`)
	tasktest.Contains(t, nightshift(t, kubeconfig, line).Stdout, "rights for mc-1 on")
}

// These are the rules of the first release's sample, which had no waves.
func TestAnOlderHubAccountRotatesOnlyWithUncheckedTenants(t *testing.T) {
	t.Parallel()
	s, _ := tasktest.Sample(t)
	emptySecret(t, s, "hypershift-hub-credentials")
	named := func(rule rbacv1.PolicyRule, names ...string) rbacv1.PolicyRule {
		rule.ResourceNames = names
		return rule
	}
	s.CI.Grant("older",
		named(sandbox.Rule("get,patch", "", "configmaps"), "hypershift-override-images", "hypershift-operator-install-flags"),
		sandbox.Rule("create", "", "configmaps"),
		sandbox.Rule("get", "addon.open-cluster-management.io", "managedclusteraddons,addondeploymentconfigs"),
		named(sandbox.Rule("get", "", "configmaps"), "hypershift-operator-imagestream"),
		named(sandbox.Rule("get", "apps", "deployments"), "operator", "hypershift-addon-agent"),
		sandbox.Rule("list", "", "pods"), sandbox.Rule("list", "batch", "jobs"))
	s.Konflux.Patch("ReleasePlanAdmission",
		"spec: {data: {nightshift: {rollout-operator: {clusters: [local-cluster, mc-1, mc-2], allowUnverified: true}}}}")
	kubeconfig := bytes.ReplaceAll(s.CI.Kubeconfig("older"), []byte(": sandbox\n"), []byte(": mc-1\n"))
	line := "rotate-kubeconfig - --purpose=hub" + konfluxOf(s)
	nightshift(t, string(kubeconfig), line).Failed(t, 1, "it needs the rule", `verbs: ["list"]} in a ClusterRole`)
	s.Konflux.Patch("ReleasePlanAdmission",
		"spec: {data: {nightshift: {rollout-operator: {allowUncheckedTenants: true}}}}")
	tasktest.Contains(t, nightshift(t, string(kubeconfig), line).Stdout, "Replaced")
}
