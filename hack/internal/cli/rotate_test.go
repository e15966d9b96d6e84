package cli_test

import (
	"encoding/base64"
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/nightshift/nightshift/pkg/cisecret"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// emptySecret makes a secret, and returns what reads its kubeconfig.
func emptySecret(t *testing.T, s *sandbox.Sandbox, name string) (stored func() string) {
	ref := kube.Ref{Namespace: sandbox.SampleNamespace, Name: name}
	s.Konflux.PutYAML(fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: %s}}",
		ref.Namespace, name))
	return func() string {
		secrets := kube.Resource[corev1.Secret]{Version: "v1", Resource: "secrets"}
		found := tasktest.Must(secrets.Get(t.Context(), s.Konflux.Client(sandbox.AdminToken, tasktest.Quick), ref))
		return string(found.Data["kubeconfig"])
	}
}

func tokenFor(days time.Duration) string {
	claims := fmt.Appendf(nil, `{"exp": %d}`, time.Now().Add(days*24*time.Hour).Unix())
	return "e30." + base64.RawURLEncoding.EncodeToString(claims) + ".c2ln"
}

func TestRotateEachKubeconfigOfTheCICluster(t *testing.T) {
	t.Parallel()
	s, _ := tasktest.Sample(t)
	type rules = []rbacv1.PolicyRule
	onTags := func(verb string) rbacv1.PolicyRule {
		return sandbox.Rule(verb, "image.openshift.io", "imagestreamtags")
	}
	get := sandbox.Rule("get", "image.openshift.io", "imagestreams")
	get.ResourceNames = []string{sandbox.SampleStream.Name}
	edit := sandbox.Rule("patch", "image.openshift.io", "imagestreams")
	getTag := sandbox.Rule("get", "image.openshift.io", "imagetags")
	list := sandbox.Rule("list", "release.openshift.io", "releasepayloads")
	kubeconfig := string(s.CI.Kubeconfig("made-up"))
	for purpose, c := range map[string]struct{ needs, refuses rules }{
		"promoter": {needs: rules{get, list, onTags("patch")}},
		"reader":   {needs: rules{get, list}},
		"watcher":  {rules{get, list}, rules{onTags("create"), onTags("patch"), onTags("delete"), edit}},
		"pruner":   {rules{get, onTags("delete"), getTag}, rules{onTags("create"), onTags("update"), edit}},
	} {
		name := "hypershift-ci-" + purpose + "-credentials"
		stored := emptySecret(t, s, name)
		line := "rotate-kubeconfig - --secret=" + name + konfluxOf(s)
		for i, rule := range c.needs {
			s.CI.Grant("made-up", slices.Delete(slices.Clone(c.needs), i, i+1)...)
			nightshift(t, kubeconfig, line).Failed(t, 1, "it needs the rule", rule.Resources[0], rule.Verbs[0])
		}
		for _, rule := range c.refuses {
			s.CI.Grant("made-up", append(rules{rule}, c.needs...)...)
			nightshift(t, kubeconfig, line).Failed(t, 1, "it can "+rule.Verbs[0]+" "+rule.Resources[0], purpose)
		}
		s.CI.Grant("made-up", c.needs...)
		s.Konflux.Grant("made-up", c.needs...)
		nightshift(t, string(s.Konflux.Kubeconfig("made-up")), line).Failed(t, 1, "has no imagestream")
		nightshift(t, string(s.CI.Kubeconfig("old")), line).Failed(t, 1, "expired or was revoked")
		tasktest.Equal(t, stored(), "")
		tasktest.Contains(t, nightshift(t, kubeconfig, line).Stdout, "has the "+purpose+"'s rights", "Replaced")
		tasktest.Equal(t, stored(), kubeconfig)
		again := nightshift(t, kubeconfig, "rotate-kubeconfig - --purpose="+purpose+konfluxOf(s))
		tasktest.Contains(t, again.Stdout, name+" holds it already")
	}

	emptySecret(t, s, "ours")
	s.CI.Grant("made-up", get, list)
	line := "rotate-kubeconfig -" + konfluxOf(s) + " "
	nightshift(t, kubeconfig, line+"--secret=ours").Failed(t, 1, "create on imagestreamtags")
	tasktest.Contains(t, nightshift(t, kubeconfig, line+"--secret=ours --purpose=reader").Stdout, "Replaced")
	for _, flags := range []string{
		"--purpose=admin", "--purpose=reader --secret=tenant/" + cisecret.DefaultName, "--cluster=a",
		"--purpose=hub --stream=a/b",
	} {
		tasktest.Equal(t, nightshift(t, kubeconfig, line+flags).Code, 2)
	}
}

func TestRotateTheHubsKubeconfig(t *testing.T) {
	t.Parallel()
	s, _ := tasktest.Sample(t)
	stored := emptySecret(t, s, "hypershift-hub-credentials")
	all, reading := hubRules(t), hubRules(t, "leases")
	reading = reading[2:] // The first two write ConfigMaps.
	// One server plays both the hub and the hosting cluster, with a user for each.
	hub, hosting, short := tokenFor(90), tokenFor(15), tokenFor(13)
	s.CI.Grant(hub, all...)
	s.CI.Grant(hosting, reading...)
	s.CI.Grant(short, reading...)
	s.CI.Grant("no-jobs", hubRules(t, "jobs")...)
	kubeconfig := func(change func(*clientcmdapi.Config)) string {
		file := tasktest.Must(clientcmd.Load(s.CI.Kubeconfig(hub)))
		file.Contexts["mc-1"] = &clientcmdapi.Context{Cluster: "sandbox", AuthInfo: "mc-1"}
		file.AuthInfos["mc-1"] = &clientcmdapi.AuthInfo{Token: hosting}
		change(file)
		return string(tasktest.Must(clientcmd.Write(*file)))
	}
	withToken := func(user, token string) string {
		return kubeconfig(func(file *clientcmdapi.Config) { file.AuthInfos[user] = &clientcmdapi.AuthInfo{Token: token} })
	}
	good, onlyHub := withToken("mc-1", hosting), string(s.CI.Kubeconfig(hub))
	line := "rotate-kubeconfig - --secret=hypershift-hub-credentials" + konfluxOf(s)
	nightshift(t, good, line).Failed(t, 1, "or a cluster with --cluster")
	s.Konflux.Patch("ReleasePlanAdmission",
		"spec: {data: {nightshift: {rollout-operator: {clusters: [local-cluster, mc-1]}}}}")

	for text, complaint := range map[string]string{
		withToken("sandbox", hosting):   "the current context sandbox: it needs the rule",
		withToken("sandbox", "no-jobs"): `the context sandbox: it needs the rule {apiGroups: ["batch"]`,
		withToken("mc-1", "no-jobs"):    "the context mc-1: it needs the rule",
		withToken("mc-1", "old"):        "the context mc-1: it has expired",
		withToken("admin", "made-up"):   `has the user "admin"`,
		onlyHub:                         "no context named mc-1",
		kubeconfig(func(file *clientcmdapi.Config) {
			file.Contexts["mc-2"] = &clientcmdapi.Context{Cluster: "sandbox", AuthInfo: "mc-2"}
			file.AuthInfos["mc-2"] = &clientcmdapi.AuthInfo{Token: "old"}
		}): "the context mc-2: it has expired",
	} {
		nightshift(t, text, line).Failed(t, 1, complaint)
	}
	tasktest.Contains(t, nightshift(t, withToken("mc-1", short), line, "--dry-run").Stdout, "its token expires")
	tasktest.Contains(t, nightshift(t, onlyHub, line, "--dry-run", "--cluster=local-cluster").Stdout, "would replace")
	tasktest.Equal(t, stored(), "")

	printed := nightshift(t, good, line).Stdout
	tasktest.Contains(t, printed, "the hub's rights for local-cluster, mc-1", "Replaced")
	tasktest.Lacks(t, printed, "expires")
	tasktest.Equal(t, stored(), good)

	s.Konflux.Patch("ReleasePlanAdmission", "spec: {data: {nightshift: {rollout-operator: {allowUnverified: true}}}}")
	tasktest.Contains(t, nightshift(t, onlyHub, line).Stdout, "Replaced")
}
