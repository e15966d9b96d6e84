package e2e

import (
	"archive/tar"
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/crane"
	ociv1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

var operatorBinary = sync.OnceValue(func() []byte {
	tasktest.Must(run("", "go", "build", "-o", work+"/operator", "./testdata/operator"))
	return tasktest.Must(os.ReadFile(work + "/operator"))
})

// installFails, in an image's environment, makes its install job fail.
const installFails = "INSTALL=fails"

// runnable pushes an image that the node can pull and run. Each name gives another digest.
func runnable(t testing.TB, name string, env ...string) string {
	const entrypoint = "/usr/bin/hypershift"
	var archive bytes.Buffer
	files := tar.NewWriter(&archive)
	header := &tar.Header{Name: entrypoint[1:], Mode: 0o755, Size: int64(len(operatorBinary()))}
	tasktest.NoError(t, files.WriteHeader(header))
	tasktest.Must(files.Write(operatorBinary()))
	tasktest.NoError(t, files.Close())
	base := tasktest.Must(mutate.ConfigFile(empty.Image, &ociv1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: ociv1.RootFS{Type: "layers"},
		Config: ociv1.Config{Entrypoint: []string{entrypoint}, Env: env, Labels: map[string]string{"name": name}},
	}))
	image := tasktest.Must(mutate.AppendLayers(base, static.NewLayer(archive.Bytes(), types.DockerUncompressedLayer)))
	tasktest.NoError(t, crane.Push(image, imageRegistry+"/operator:"+name))
	return imageRegistry + "/operator@" + tasktest.Must(image.Digest()).String()
}

func admin() *kube.Client { return tasktest.Must(kube.Kubeconfig{}.Connect(network.Policy{})) }

func runningOperator() string {
	const image = "jsonpath={.spec.template.spec.containers[0].image}"
	return kubectl("", "-n", "hypershift", "get", "deployment", "operator", "-o", image)
}

func rollOutToHub(verb string, flags ...string) error {
	_, err := nightshift(append([]string{"rollout", verb, onlyTheHub, "--settle=1s", "--timeout=4m"}, flags...)...)
	return err
}

// The cluster is its own hub. Its jobs, Deployments and pulls are real. One test has it all, as the names are fixed.
func TestRolloutConfigMap(t *testing.T) {
	k := newTenant(t)
	f := newFleet(t)
	byDefault, a, b := f.byDefault, runnable(t, "a"), runnable(t, "b")

	// With no agent at work, everything goes on looking healthy.
	f.clusters[hubItself].with(func(c *hostingCluster) { c.down = true })
	tasktest.ErrorContains(t, rollOutToHub("configmap", "--image", a, "--timeout=4s"), byDefault+" is still running")
	f.clusters[hubItself].with(func(c *hostingCluster) { c.down = false })
	tasktest.NoError(t, rollOutToHub("configmap", "--image", a, "--enable-cpo-overrides"))
	tasktest.Equal(t, runningOperator(), a)
	tasktest.NoError(t, rollOutToHub("undo"))
	tasktest.Equal(t, runningOperator(), byDefault)
	tasktest.ErrorContains(t, rollOutToHub("configmap", "--image", a), "backed out")

	// The node does not trust this registry's authority.
	tasktest.ErrorContains(t, rollOutToHub("configmap", "--image", sample.Image), "cannot pull "+sample.Image)
	tasktest.NoError(t, rollOutToHub("undo"))

	overwritten := make(chan error)
	go func() { overwritten <- rollOutToHub("configmap", "--image", a, "--force", "--settle=1h") }()
	const override = "configmap/hypershift-override-images"
	kubectl("", "-n", "local-cluster", "wait", override, "--for=jsonpath={.data.hypershift-operator}="+a)
	kubectl("", "-n", "local-cluster", "patch", override, "-p", fmt.Sprintf(`{"data": {"hypershift-operator": %q}}`, b))
	tasktest.ErrorContains(t, <-overwritten, "someone else changed the override from "+a+" to "+b)
	tasktest.ErrorContains(t, rollOutToHub("undo"), "someone else")
	// A nightly would not replace that override.
	tasktest.NoError(t, rollOutToHub("clear", "--force"))

	k.rollOutByPipeline(f, runnable(t, "nightly"))
}

// rollOutByPipeline goes the whole way: nightly, promotion and rollout, each with exactly its sample RBAC.
func (k *tenant) rollOutByPipeline(f *fleet, image string) {
	k.setComponents(component(sandbox.SampleComponent, image, sample.GitURL, sample.Repository.Tip()))
	// Only the node reaches the image's registry, and the tasks would wait for it.
	const impatient = "patience=0s"
	tag := k.publishAccepted(impatient)
	k.installCronJob("promote-accepted", "promoter")
	k.runCronJob("promote-accepted")
	apply(k.sample("nightly-rollout", "rbac-ci"))
	k.setSecret("hypershift-ci-reader-credentials", k.ciKubeconfig(k.ci("create", "token", "nightly-reader")))

	// rollOut takes the hub's token, and changes to the sample's settings.
	rollOut := func(token, settings string) pipelineRun {
		apply(f.localise(k.sample("nightly-rollout", "admission"), time.Second))
		k.patch("releaseplanadmission/hypershift-rollout", "spec: {data: {nightshift: {rollout-operator: "+settings+"}}}")
		k.setSecret("hypershift-hub-credentials", k.ciKubeconfig(token))
		return k.manual("nightly-rollout",
			"release="+k.namespace+"/"+k.promotedReleases()[0],
			"releasePlan="+k.namespace+"/hypershift-accepted",
			"releasePlanAdmission="+k.namespace+"/hypershift-rollout",
			impatient,
		)
	}
	succeeded := func(run pipelineRun) (verified, log string) {
		run.succeeded()
		tasktest.Equal(k.t, run.result("nightly"), tag)
		selector := "tekton.dev/pipelineTask=rollout-operator,tekton.dev/pipelineRun=" + run.Get("metadata.name").Str
		log = k.kubectl("logs", "--tail=-1", "--selector="+selector)
		tasktest.Lacks(k.t, log, "unknown:", "cannot tell whether the agent")
		return run.result("verified"), log
	}

	// The least rights for clusters.
	const oldSettings = "settleSeconds: 1, clusters: [local-cluster], waves: null, onFailure: null, clusterProxy: null"
	oldAccount, before := f.grant(k.t, "testdata/84de2f1"), overrides(k.t)[hubItself].ResourceVersion
	rollOut(oldAccount, "{"+oldSettings+"}").failed("rollout-operator", "nothing was changed",
		`{apiGroups: ["hypershift.openshift.io"], resources: ["hostedclusters"], verbs: ["list"]}`,
		`{apiGroups: ["cluster.x-k8s.io"], resources: ["machinedeployments"], verbs: ["list"]}`, "allowUncheckedTenants")
	tasktest.Equal(k.t, overrides(k.t)[hubItself].ResourceVersion, before)
	verified, log := succeeded(rollOut(oldAccount, "{allowUncheckedTenants: true, "+oldSettings+"}"))
	tasktest.Equal(k.t, verified, "1")
	tasktest.Contains(k.t, log, "the tenants were not checked")
	wantRequested(k.t, image, hubItself)
	f.wantRunning(k.t, image, hubItself)

	// That account can also go back from a rollout that has noted the tenants.
	asOldAccount := "--kubeconfig=" + kubeconfigWith(k.t, oldAccount)
	tasktest.NoError(k.t, rollOutToHub("configmap", "--image", runnable(k.t, "hotfix")))
	tasktest.NoError(k.t, rollOutToHub("undo", asOldAccount))
	f.wantRunning(k.t, image, hubItself)
	tasktest.NoError(k.t, rollOutToHub("clear", asOldAccount))
	f.wantRunning(k.t, f.byDefault, hubItself)

	const settings = "{settleSeconds: 1, clusters: null, allowUncheckedTenants: null}"
	verified, log = succeeded(rollOut(f.grant(k.t, rolloutSamples), settings))
	tasktest.Equal(k.t, verified, "4")
	tasktest.Contains(k.t, log, "In no wave: dev-1", "All 3 waves are done")
	tasktest.Lacks(k.t, log, "forbidden", "is still Accepted")
	wantRequested(k.t, image, inSampleWaves...)
	f.wantRunning(k.t, image, inSampleWaves...)
}

func TestResubscribe(t *testing.T) {
	t.Parallel()
	apply(namespace("openshift-marketplace") + namespace("open-cluster-management") + namespace("multicluster-engine"))
	old := storage.Push("tenant/old", sandbox.Image{})
	oldIndex, newIndex := runnable(t, "old-index"), runnable(t, "new-index")
	olm := acm.OLM{Hub: admin(), Indexes: map[string]string{oldIndex: old, newIndex: sample.Image}, Approval: "Manual"}
	olm.Install(oldIndex)
	stopOLM := acm.Run(300*time.Millisecond, olm.Step)
	defer stopOLM()
	csvs := func() string {
		return kubectl("", "get", "clusterserviceversions", "-A", "-o", "jsonpath={.items[*].metadata.uid}")
	}
	before := csvs()
	state := filepath.Join(t.TempDir(), "state")
	args := []string{"rollout", "resubscribe", "--yes", "--image", sample.Image, "--state", state, "--timeout=4m"}

	_, err := nightshift(args...)
	tasktest.ErrorContains(t, err, "does not carry it")
	_, err = nightshift(append(args, "--timeout=5s", "--catalog", acm.Catalog.Name+"="+sample.Image)...)
	tasktest.ErrorContains(t, err, "to be READY with "+sample.Image)
	tasktest.Equal(t, csvs(), before)

	args = append(args, "--catalog", acm.Catalog.Name+"="+newIndex)
	for _, step := range []string{
		"Subscription acm-operator-subscription to go",
		"ClusterServiceVersion multicluster-engine",
		"Creating Subscription",
		"Approving",
	} {
		killAt(t, step, args)
	}
	tasktest.Contains(t, tasktest.Must(nightshift(args...)), "The new MCE carries "+sample.Image)
	tasktest.Lacks(t, csvs(), strings.Fields(before)...)
	installed := kubectl("", "-n", "multicluster-engine", "get", "clusterserviceversions", "-o", "json")
	tasktest.Contains(t, installed, sample.Image)
}

// killAt sends SIGKILL as soon as the command reports a step.
func killAt(t *testing.T, step string, args []string) {
	command := exec.Command(filepath.Join(work, "bin", "nightshift"), args...)
	command.Env = append(os.Environ(), "SSL_CERT_FILE="+filepath.Join(work, "ca.crt"))
	progress := bufio.NewScanner(tasktest.Must(command.StderrPipe()))
	tasktest.NoError(t, command.Start())
	var said []string
	for progress.Scan() {
		line := progress.Text()
		said = append(said, line)
		if strings.HasPrefix(strings.TrimPrefix(line, "Waiting for "), step) {
			tasktest.NoError(t, command.Process.Kill())
			break
		}
	}
	if err := command.Wait(); !strings.Contains(fmt.Sprint(err), "killed") {
		t.Fatalf("it was not killed at %q: %v\n%s", step, err, strings.Join(said, "\n"))
	}
}
