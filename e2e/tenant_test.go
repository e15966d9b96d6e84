package e2e

import (
	"encoding/base64"
	"fmt"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	kyaml "sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const (
	fivePods  = "nightly-release-tag"
	singlePod = "nightly-release-tag-single-pod"
	ciSecret  = "hypershift-ci-cluster-credentials"
)

var tenants atomic.Int32

// A tenant is the shipped samples in namespaces of their own: one for Konflux, and one that stands for the CI cluster.
type tenant struct {
	t         testing.TB
	namespace string
	stream    kube.Ref
	rename    *strings.Replacer
	// The names of the Release that a run is for, and of its Snapshot.
	release, snapshot string
}

func newTenant(t testing.TB) *tenant {
	k := newBareTenant(t)
	apply(k.sample(fivePods, "rbac-konflux", "plan", "admission", "policy"))
	k.setSecret(ciSecret, k.ciKubeconfig(k.taggerToken()))
	return k
}

// newBareTenant has a Release and a CI cluster, and nothing of nightshift's on Konflux.
func newBareTenant(t testing.TB) *tenant {
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	n := tenants.Add(1)
	k := &tenant{
		t:         t,
		namespace: fmt.Sprint("tenant-", n),
		stream:    kube.Ref{Namespace: fmt.Sprint("ci-", n), Name: sandbox.SampleStream.Name},
		release:   path.Base(sample.References.Release),
		snapshot:  path.Base(sample.References.Snapshot),
	}
	k.rename = strings.NewReplacer(
		sandbox.SampleNamespace, k.namespace,
		"namespace: hypershift", "namespace: "+k.stream.Namespace,
		sandbox.SampleStream.String(), k.stream.String(),
		"https://example.com/nightshift.git", catalogURL,
	)
	apply(namespace(k.namespace) + namespace(k.stream.Namespace) + k.rename.Replace(sample.Objects()))
	apply(k.sample(fivePods, "rbac-ci"))
	k.kubectl("create", "configmap", "trusted-ca", "--from-literal=ca-bundle.crt="+authority.pem)
	streams.Watch(k.stream, sandbox.SampleConfig)
	return k
}

// sample returns the named samples of a directory of pipelines/.
func (k *tenant) sample(pipeline string, names ...string) string {
	return k.readSamples("../pipelines/"+pipeline+"/samples", names...)
}

// readSamples returns files of dir as one YAML stream, with this tenant's names in them.
func (k *tenant) readSamples(dir string, names ...string) (documents string) {
	for _, name := range names {
		documents += string(tasktest.ReadFile(k.t, dir, name+".yaml")) + "\n---\n"
	}
	return k.rename.Replace(documents)
}

// component returns an entry of a Snapshot's components, as YAML.
func component(name, image, gitURL, commit string) string {
	const entry = `{name: %s, containerImage: %q, source: {git: {url: %q, revision: %q}}}`
	return fmt.Sprintf(entry, name, image, gitURL, commit)
}

// setComponents replaces the components of the Snapshot.
func (k *tenant) setComponents(components ...string) {
	k.patch("snapshot/"+k.snapshot, "spec: {components: ["+strings.Join(components, ", ")+"]}")
}

// build makes an image, a Snapshot and a Release of a commit of the sample. Later runs are for that Release.
func (k *tenant) build(commit string) (image string) {
	image = sample.PushOperator(storage, commit)
	k.snapshot = "hypershift-operator-" + commit[:7]
	k.release = "nightly-" + commit[:7]
	apply(fmt.Sprintf(`
apiVersion: appstudio.redhat.com/v1alpha1
kind: Snapshot
metadata: {namespace: %[1]s, name: %[2]s}
spec: {application: hypershift-operator, components: [%[3]s]}
---
apiVersion: appstudio.redhat.com/v1alpha1
kind: Release
metadata: {namespace: %[1]s, name: %[4]s}
spec: {snapshot: %[2]s, releasePlan: hypershift-nightly}
`, k.namespace, k.snapshot, component(sandbox.SampleComponent, image, sample.GitURL, commit), k.release))
	return image
}

func (k *tenant) kubectl(args ...string) string {
	return kubectl("", append(args, "-n", k.namespace)...)
}

// ci runs kubectl in the namespace that stands for the CI cluster.
func (k *tenant) ci(args ...string) string {
	return kubectl("", append(args, "-n", k.stream.Namespace)...)
}

// patch takes a merge patch in YAML.
func (k *tenant) patch(object, patch string, flags ...string) {
	asJSON := tasktest.Must(kyaml.YAMLToJSON([]byte(patch)))
	k.kubectl(append(flags, "patch", object, "--type=merge", "-p", string(asJSON))...)
}

func (k *tenant) setStatus(object, status string) {
	k.patch(object, "status: "+status, "--subresource=status")
}

func (k *tenant) taggerToken() string {
	return k.ci("create", "token", "nightly-tagger")
}

// ciKubeconfig reaches the API server as a pod does.
func (k *tenant) ciKubeconfig(token string) string {
	address := kubectl("", "-n", "default", "get", "service", "kubernetes", "-o", "jsonpath={.spec.clusterIP}")
	ca := kubectl("", "-n", "default", "get", "configmap", "kube-root-ca.crt", "-o", `jsonpath={.data.ca\.crt}`)
	return fmt.Sprintf(`current-context: ci
contexts: [{name: ci, context: {cluster: ci, user: ci}}]
clusters: [{name: ci, cluster: {server: "https://%s", certificate-authority-data: %s}}]
users: [{name: ci, user: {token: %s}}]
`, address, base64.StdEncoding.EncodeToString([]byte(ca)), strings.TrimSpace(token))
}

func (k *tenant) setSecret(name, kubeconfig string) {
	content := "--from-literal=kubeconfig=" + kubeconfig
	apply(k.kubectl("create", "secret", "generic", name, content, "--dry-run=client", "-o", "yaml"))
}

func tagsOf(stream kube.Ref) (names []string) {
	for _, tag := range streams.Get(stream).Spec.Tags {
		names = append(names, tag.Name)
	}
	return names
}

// wantNightly expects the sample's one tag in stream, and in the run's results.
func (k *tenant) wantNightly(run pipelineRun, stream kube.Ref) {
	k.t.Helper()
	run.succeeded()
	name := "0.1.86-148-g" + sample.Repository.Tip()[:10] + ".nightly-" + run.result("timestamp")
	tasktest.Equal(k.t, tagsOf(stream), []string{name})
	tasktest.Equal(k.t, run.result("tags"), fmt.Sprintf(`{"count":1,"tags":["%s:%s"]}`, stream, name))
	tasktest.Equal(k.t, streams.Get(stream).Status.Tags[0].Items[0].DockerImageReference, sample.Image)
}
