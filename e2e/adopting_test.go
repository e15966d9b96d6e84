package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// adoptingCommands returns the lines of the shell blocks in docs/adopting.md.
func adoptingCommands(t testing.TB) (commands []string) {
	page := string(tasktest.ReadFile(t, "../docs/adopting.md"))
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)\n```").FindAllStringSubmatch(page, -1) {
		commands = append(commands, strings.Split(block[1], "\n")...)
	}
	return commands
}

// A widgetTeam is not HyperShift. It has two components from one repository, and nothing of nightshift's.
type widgetTeam struct {
	person
	repository *sandbox.Repository
	gitURL     string
	streams    map[string]kube.Ref
}

func newWidgetTeam(t testing.TB) widgetTeam {
	k := &tenant{t: t, namespace: "widget-tenant", stream: kube.Ref{Namespace: "widget", Name: "operator-nightly"},
		rename: strings.NewReplacer()}
	apply(namespace(k.namespace) + namespace(k.stream.Namespace))
	k.kubectl("create", "configmap", "trusted-ca", "--from-literal=ca-bundle.crt="+authority.pem)
	w := widgetTeam{person: k.newPerson(), streams: map[string]kube.Ref{
		"operator": k.stream, "cli": {Namespace: k.stream.Namespace, Name: "cli-nightly"},
	}}
	w.repository = tasktest.Must(sandbox.NewRepository(t.TempDir(),
		sandbox.Commit{Tags: []string{"v2.0.0"}}, sandbox.Commit{}, sandbox.Commit{}, sandbox.Commit{}))
	w.gitURL = git.Serve("team/widget", w.repository.Dir, sandbox.GitOptions{})
	for _, stream := range w.streams {
		streams.Watch(stream, sandbox.SampleConfig)
	}
	return w
}

// init runs the first command of docs/adopting.md, with a stream for each component.
func (w widgetTeam) init() {
	w.must(strings.Replace(adoptingCommands(w.t)[0], "--stream widget/widget-nightly",
		"--stream operator=widget/operator-nightly --stream cli=widget/cli-nightly", 1))
}

// push makes a Snapshot of signed builds of the nth commit.
func (w widgetTeam) push(n int) {
	commit := w.repository.Commits[n]
	var components []string
	for _, name := range []string{"operator", "cli"} {
		image := storage.Push("widget/"+name+":"+commit,
			sandbox.Image{Labels: map[string]string{"vcs-ref": commit, "name": name}})
		chains().Finish(sandbox.BuildRun{Image: image, GitURL: w.gitURL, Commit: commit})
		components = append(components, component(name, image, w.gitURL, commit))
	}
	w.snapshot, w.release = fmt.Sprint("widget-", n), fmt.Sprint("widget-release-", n)
	apply(fmt.Sprintf(`
apiVersion: appstudio.redhat.com/v1alpha1
kind: Snapshot
metadata: {namespace: %s, name: %s}
spec: {application: widget, components: [%s]}`, w.namespace, w.snapshot, strings.Join(components, ", ")))
	w.setStatus("snapshot/"+w.snapshot, `{conditions: [{type: AppStudioTestSucceeded, status: "True"}]}`)
}

// startRelease makes the automated Release of the last push.
func (w widgetTeam) startRelease() {
	apply(fmt.Sprintf(`
apiVersion: appstudio.redhat.com/v1alpha1
kind: Release
metadata: {namespace: %s, name: %s, labels: {release.appstudio.openshift.io/automated: "true"}}
spec: {snapshot: %s, releasePlan: widget-nightly}`, w.namespace, w.release, w.snapshot))
}

// finishRelease expects each stream to have n tags afterwards.
func (w widgetTeam) finishRelease(n int) {
	w.byAdmission("widget-nightly", "widget-nightly")
	for _, stream := range w.streams {
		tasktest.Equal(w.t, len(tagsOf(stream)), n)
	}
}

// storedKubeconfig saves what a Secret holds, and returns the file.
func (k *tenant) storedKubeconfig(secret string) string {
	encoded := k.kubectl("get", "secret", secret, "-o", "jsonpath={.data.kubeconfig}")
	return filepath.Join(tasktest.Dir(k.t, map[string]string{
		"kubeconfig": string(tasktest.Must(base64.StdEncoding.DecodeString(encoded))),
	}), "kubeconfig")
}

func works(kubeconfig string) bool {
	_, err := run("", "kubectl", "--kubeconfig="+kubeconfig, "auth", "whoami")
	return err == nil
}

func TestAnotherTeamAdoptsIt(t *testing.T) {
	t.Parallel()
	w := newWidgetTeam(t)
	for _, kind := range []string{"roles", "pipelines.tekton.dev"} {
		_, err := w.shell("oc auth can-i create -n widget-tenant " + kind)
		tasktest.ErrorContains(t, err, "\nno")
	}
	hooks, received := slack()
	tasktest.NoError(t, os.WriteFile(filepath.Join(w.home, "slack-url"), []byte(hooks+"/s3cr3t\r\n"), 0o600))
	w.push(1)

	commands := adoptingCommands(t)
	tasktest.Equal(t, len(commands), 6)
	w.init()
	w.edit("watch: false", "watch: {schedule: 0 0 29 2 *}") // The test runs it.
	for _, command := range commands[1:5] {
		tasktest.Lacks(t, w.must(strings.Replace(command, "oc apply", "oc apply --validate=false", 1)+" 2>&1"),
			"s3cr3t", "eyJ", "WARNING")
	}
	tasktest.Equal(t, w.must("grep -rih hypershift nightshift.yaml konflux ci | grep -vc "+ciSecret+" || true"), "0\n")
	w.sync("konflux")
	_, err := w.shell(commands[5])
	tasktest.ErrorContains(t, err, "exit status 3", "has no Release")

	w.startRelease()
	w.finishRelease(1)
	proof := w.must(commands[5])
	tasktest.Contains(t, proof, "ok       dry run", "ok       objects ci", "The set-up is proven")
	tasktest.Lacks(t, proof, "warning", "rehearsal")

	// A rotation while the second Release runs leaves the tokens that it may have mounted.
	w.push(2)
	w.startRelease()
	first := w.storedKubeconfig(ciSecret)
	_, err = w.shell("nightshift credentials")
	tasktest.ErrorContains(t, err, "exit status 3", w.release)
	second := w.storedKubeconfig(ciSecret)
	w.finishRelease(2)
	tasktest.Equal(t, works(first), true)

	tasktest.Contains(t, w.must("nightshift credentials"), "revoked 2 earlier")
	w.push(3)
	w.startRelease()
	w.finishRelease(3)
	// The API server remembers a good token for ten seconds.
	for deadline := time.Now().Add(time.Minute); works(first) || works(second); time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			t.Fatal("a revoked token still works")
		}
	}
	tasktest.Equal(t, strings.Count(w.ci("get", "secrets", "-o", "name"), "\n"), 3)

	tasktest.Lacks(t, w.runCronJob("prune-nightlies"), "WARNING")
	tasktest.Lacks(t, w.runCronJob("watch-stream"), "forbidden", "s3cr3t")
	tasktest.Lacks(t, received(), "credential")
	listed := w.must("cd; NIGHTSHIFT_CONFIG=" + w.dir + "/nightshift.yaml nightshift status --component cli")
	tasktest.Contains(t, listed, tagsOf(w.streams["cli"])...)
	tasktest.Equal(t, w.must("git status --short; nightshift render"), "Nothing has changed.\n")
}
