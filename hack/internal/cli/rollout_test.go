package cli_test

import (
	"bytes"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

var sampleBundle = os.DirFS(root + "pkg/bundle/testdata/bundle")

// newHub makes the Konflux cluster a hub too, with an agent for cluster.
func newHub(t *testing.T, cluster string) (*sandbox.Sandbox, *sandbox.Sample, string) {
	s, sample := tasktest.History(t)
	hub := s.Konflux.Client(sandbox.AdminToken, tasktest.Quick)
	agent, node := &acm.Agent{Hub: hub, Hosting: hub, Cluster: cluster, Default: sample.Image}, acm.Node{Cluster: hub}
	agent.Install()
	node.Step()
	t.Cleanup(acm.Run(10*time.Millisecond, agent.Step, node.Step))
	return s, sample, sample.PushOperator(s.Registry, sample.Repository.Commits[118])
}

func TestRolloutConfigMap(t *testing.T) {
	t.Parallel()
	s, _, accepted := newHub(t, "local-cluster")
	line := "rollout configmap --settle 0 --cluster local-cluster" + clusters(s)
	for state, complaint := range map[string]string{"Rejected": "was Rejected", "verifying": "no verdict yet"} {
		nightshift(t, "", line, "--nightly", sampleTagIn(t, state)).Failed(t, 1, complaint)
	}
	nightshift(t, "", line, "--image", s.Registry.Host+"/absent:1").Failed(t, 1, "looking for the image")
	planned := output(t, line+"--nightly latest --dry-run")
	tasktest.Contains(t, planned, "\n+  hypershift-operator: "+accepted, "local-cluster: planned")
	tasktest.Lacks(t, jsonOf(s.Konflux.List("ConfigMap")), accepted)

	done := nightshift(t, "", line+"--nightly latest")
	done.Succeeded(t, "the operator runs "+accepted, "CPO overrides are inactive")
	tasktest.Equal(t, done.Stdout, "local-cluster: verified\n")
	undone := output(t, "rollout undo -o json --settle 0 --cluster local-cluster"+konfluxOf(s))
	tasktest.Equal(t, pick(undone, "clusters.0.[state,image]"), `["verified",""]`)
	nightshift(t, "", line+"--nightly latest").Failed(t, 1, "backed out of this cluster: use --force")
}

func TestAHotfixIsBarredOnlyByAKnownWithdrawal(t *testing.T) {
	t.Parallel()
	s, _, accepted := newHub(t, "local-cluster")
	s.Controller.Override(sampleTagIn(t, "Accepted"), "Rejected", "it eats node pools")
	hotfix := "rollout configmap --dry-run --cluster local-cluster --image " + accepted
	nightshift(t, "", hotfix+clusters(s)).Failed(t, 1, "was withdrawn", "it eats node pools")
	nightshift(t, "", hotfix+konfluxOf(s), "--controller", s.Controller.URL).Failed(t, 1, "was withdrawn")
	nightshift(t, "", hotfix+konfluxOf(s)).Succeeded(t)

	s.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if server == "ci" || server == "git" {
			next = http.NotFoundHandler()
		}
		next.ServeHTTP(w, r)
	})
	nightshift(t, "", hotfix+clusters(s)).Succeeded(t, "cannot tell whether the image was withdrawn")
}

func TestRolloutWithTheHubAlone(t *testing.T) {
	t.Parallel()
	s, sample, accepted := newHub(t, "mc-1")
	image := s.Registry.Host + "/tenant/hypershift-operator-main:" + sample.Repository.Commits[118]
	line := "rollout configmap --settle 0 --cluster mc-1 --image " + image + konfluxOf(s)
	nightshift(t, "", line).Failed(t, 3, "mc-1: requested, not verified")
	tasktest.Contains(t, jsonOf(s.Konflux.List("ConfigMap")), accepted)

	config := s.Konflux.Kubeconfig(sandbox.AdminToken)
	nightshift(t, "", line, "--hosting-kubeconfig", s.WriteFile("hosting", config)).Failed(t, 1, "no context named mc-1")
	renamed := bytes.ReplaceAll(config, []byte(": sandbox\n"), []byte(": mc-1\n"))
	output(t, line, "--hosting-kubeconfig", s.WriteFile("hosting", renamed))
}

func TestRolloutFiles(t *testing.T) {
	t.Parallel()
	s, sample, accepted := newHub(t, "mc-1")
	s.Konflux.PutYAML(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: mc-2, name: hypershift-override-images},
  data: {hypershift-operator: old}}`)
	checkout := t.TempDir()
	for _, dir := range []string{"main", "multicluster-engine"} {
		tasktest.NoError(t, os.CopyFS(checkout+"/addons/advanced-cluster-management/"+dir+"/2.10.5", sampleBundle))
	}
	flags, bundle := " --nightly latest"+clusters(s), checkout+"/addons/advanced-cluster-management/main/2.10.5"

	line, older := "rollout addon "+checkout+flags, sample.Repository.Commits[114]
	addon := nightshift(t, "", line, "--from", older[:10])
	addon.Succeeded(t, "cluster mc-2 has the override old", "main/2.10.6-1")
	tasktest.Contains(t, addon.Stdout, "Addon 2.10.6-1: ", "#9358", "#9357")
	tasktest.Equal(t, nightshift(t, "", line, "--from", older[:10]).Stdout, addon.Stdout)
	tasktest.Contains(t, output(t, line, "--from", older[:10], "--issue-tracker=https://jira.example.com"),
		"(https://jira.example.com/browse/")
	nightshift(t, "", line, "--commit", older).Failed(t, 1, "was built from")

	tasktest.Contains(t, output(t, "rollout bundle --dry-run --version 2.11.0 "+bundle+flags), "+    image: "+accepted)
	tasktest.Equal(t, pick(output(t, "rollout manifest -o json "+bundle+"/extras/2.10.5.json"+flags), "paths.#"), "1")
	tasktest.Contains(t, string(tasktest.ReadFile(t, bundle, "extras/2.10.5.json")), sample.Repository.Commits[118])
}

func TestResubscribeAsksFirst(t *testing.T) {
	t.Parallel()
	s, sample, accepted := newHub(t, "mc-1")
	olm := acm.OLM{
		Hub:     s.Konflux.Client(sandbox.AdminToken, tasktest.Quick),
		Indexes: map[string]string{"example.com/index:1": sample.Image, "example.com/index:2": accepted},
	}
	olm.Install("example.com/index:1")
	t.Cleanup(acm.Run(10*time.Millisecond, olm.Step))
	state := t.TempDir()
	line := "rollout resubscribe --nightly latest --catalog acm-custom-registry=example.com/index:2" +
		" --state " + state + "/state" + clusters(s)

	tasktest.Contains(t, output(t, line, "--dry-run"), "+OPERAND_IMAGE_HYPERSHIFT_OPERATOR: "+accepted)
	for _, answer := range []string{"", "n\n"} {
		nightshift(t, answer, line).Failed(t, 1, "nothing was changed")
	}
	tasktest.Equal(t, len(tasktest.Must(os.ReadDir(state))), 0)
	tasktest.Lacks(t, jsonOf(s.Konflux.List("CatalogSource")), "index:2")

	nightshift(t, "yes\r\n", line).Succeeded(t, "delete Subscription open-cluster-management/")
	tasktest.Contains(t, output(t, line), "already")
}
