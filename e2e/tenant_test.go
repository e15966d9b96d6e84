package e2e

import (
	"encoding/base64"
	"fmt"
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
	release   = "nightly-x7k2p"
	snapshot  = "hypershift-operator-8qj4w"
	ciSecret  = "hypershift-ci-cluster-credentials"
)

var tenants atomic.Int32

// A tenant is the shipped samples in namespaces of their own: one for Konflux, and one that stands for the CI cluster.
type tenant struct {
	t         testing.TB
	namespace string
	stream    kube.Ref
	rename    *strings.Replacer
}

func newTenant(t testing.TB) *tenant {
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	n := tenants.Add(1)
	k := &tenant{t: t, namespace: fmt.Sprint("tenant-", n), stream: kube.Ref{Namespace: fmt.Sprint("ci-", n), Name: sandbox.SampleStream.Name}}
	k.rename = strings.NewReplacer(sandbox.SampleNamespace, k.namespace, "nightshift-read-config", k.namespace+"-read-config",
		"namespace: hypershift", "namespace: "+k.stream.Namespace, sandbox.SampleStream.String(), k.stream.String())
	apply(namespace(k.namespace) + namespace(k.stream.Namespace) + k.rename.Replace(sample.Objects()))
	apply(k.sample(fivePods, "rbac-konflux", "rbac-ci", "plan", "admission"))
	k.kubectl("create", "configmap", "trusted-ca", "--from-literal=ca-bundle.crt="+authority.pem)
	k.setSecret(ciSecret, k.ciKubeconfig(k.taggerToken()))
	streams.Watch(k.stream, sandbox.SampleConfig)
	return k
}

// sample takes a directory of pipelines/, or a path from there.
func (k *tenant) sample(dir string, names ...string) (documents string) {
	for _, name := range names {
		documents += k.rename.Replace(string(tasktest.ReadFile(k.t, "../pipelines", dir, "samples", name+".yaml"))) + "\n---\n"
	}
	return documents
}

func (k *tenant) kubectl(args ...string) string {
	return kubectl("", append(args, "-n", k.namespace)...)
}

// patch takes a merge patch in YAML.
func (k *tenant) patch(object, patch string, flags ...string) {
	k.kubectl(append(flags, "patch", object, "--type=merge", "-p", string(tasktest.Must(kyaml.YAMLToJSON([]byte(patch)))))...)
}

func (k *tenant) setStatus(object, status string) {
	k.patch(object, "status: "+status, "--subresource=status")
}

func (k *tenant) taggerToken() string {
	return kubectl("", "-n", k.stream.Namespace, "create", "token", "nightly-tagger")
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
	apply(k.kubectl("create", "secret", "generic", name, "--from-literal=kubeconfig="+kubeconfig, "--dry-run=client", "-o", "yaml"))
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
