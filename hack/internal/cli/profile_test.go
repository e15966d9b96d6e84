package cli_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestEachCommandTakesTheFileAsItsProfile(t *testing.T) {
	t.Parallel()
	s, sample := tasktest.History(t)
	m := &team{Sandbox: s, t: t, sample: sample, dir: t.TempDir()}
	m.logIn(sandbox.AdminToken, sandbox.AdminToken)
	_, proxy := behindProxy(t, s, sample.PushOperator(s.Registry, sample.Repository.Commits[90]), "mc-1", "mc-2")
	m.must(inSample + "--hub-context hub")
	m.edit("promote: false",
		"rollout: {waves: [{name: first, clusters: [mc-1]}], settleSeconds: 0, clusterProxy: '"+proxy+"'}")

	tasktest.Equal(t, m.must("status"), output(t, "status"+clusters(s)))
	tasktest.Equal(t, pick(m.run("doctor -o json").Stdout, `links.#(name=="stream").state`), `"ok"`)
	tasktest.Contains(t, m.must("release --dry-run hypershift-operator-8qj4w"), sandbox.SampleNamespace)
	tasktest.Contains(t, m.must("rollout configmap --nightly latest"), "mc-1: verified")
	tasktest.Equal(t, pick(m.must("rollout status -o json"), "@dig:cluster"), `["mc-1"]`)
	tasktest.Contains(t, m.must("contains 9355"), "run #9355: 1 of 2.")
	tasktest.Contains(t, m.must("rollout undo --settle 0 --dry-run"), "mc-1")

	tasktest.Contains(t, m.run("prune --dry-run --component opertor").Log, "has no component opertor")

	// A flag wins.
	m.run("status --stream a/b").Failed(t, 1, "imagestream a/b does not exist")
	m.run("status a/b:1").Failed(t, 1, "imagestream a/b does not exist")
	m.run("status --context konflux").Failed(t, 1, "does not exist")
	tasktest.Lacks(t, m.must("rollout status --cluster mc-2"), "mc-1")
	m.must("status --sample")
	onlyCI := " --kubeconfig " + s.WriteFile("only-ci", s.CI.Kubeconfig(sandbox.AdminToken))
	output(t, "status --config "+m.dir+"/nightshift.yaml"+onlyCI)

	m.edit("stream: hypershift/hypershift-operator-main-nightly", "stream: widget/nightly")
	m.run("status").Failed(t, 1, "imagestream widget/nightly does not exist")
	outcome := nightshift(t, "", "status --config "+m.dir+"/nightshift.yaml --controller "+s.Controller.URL)
	tasktest.Contains(t, outcome.Log, "--controller-stream")
}

// It is not parallel, as it changes the directory and the environment.
func TestOnlyTheFourCommandsLookInTheCurrentDirectory(t *testing.T) {
	s, _ := tasktest.History(t)
	t.Chdir(tasktest.Dir(t, map[string]string{"nightshift.yaml": "format: 1\nstream: planted"}))
	output(t, "status"+clusters(s))
	for _, command := range []string{"render", "credentials", "check"} {
		nightshift(t, "", command).Failed(t, 1, "nightshift.yaml, line 2")
	}
	t.Setenv("NIGHTSHIFT_CONFIG", "nightshift.yaml")
	nightshift(t, "", "status"+clusters(s)).Failed(t, 1, "nightshift.yaml, line 2")
	tasktest.NoError(t, os.Remove("nightshift.yaml"))
	nightshift(t, "", "render").Failed(t, 1, "nightshift init")
}

func TestRotateKnowsAnotherTeamsSecretsFromTheFile(t *testing.T) {
	m := newTeam(t).withAccounts()
	m.edit("openshift/hypershift", "team/widget")
	m.must("credentials")
	token := m.CI.Token(kube.Ref{Namespace: "hypershift", Name: "nightly-pruner"}, 1000*time.Hour)
	file := m.WriteFile("pruner", m.CI.Kubeconfig(token))
	for _, flag := range []string{"--purpose pruner", "--secret nightly-pruner-credentials"} {
		tasktest.Contains(t, m.must("rotate-kubeconfig "+flag, file), "pruner's rights", "nightly-pruner-credentials")
	}
	tasktest.Equal(t, strings.Contains(m.stored("nightly-pruner-credentials", "kubeconfig"), token), true)
}
