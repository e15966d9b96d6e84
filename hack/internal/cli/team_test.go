package cli_test

import (
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/crane"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/nightshift/nightshift/hack/internal/saved"
	"github.com/nightshift/nightshift/images"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/version"
)

// A team has the sandbox's sample, a catalog, a directory for its file, and a context for each cluster.
type team struct {
	*sandbox.Sandbox
	t                        *testing.T
	sample                   *sandbox.Sample
	dir, catalog, kubeconfig string
}

const taggerSecret = "hypershift-ci-cluster-credentials"

func newTeam(t *testing.T) *team {
	t.Parallel()
	s, sample := tasktest.Sample(t)
	m := &team{Sandbox: s, t: t, sample: sample, dir: t.TempDir()}
	m.catalog = m.pushCatalog(version.Release)
	m.logIn(sandbox.AdminToken, sandbox.AdminToken)
	return m
}

// logIn writes the kubeconfig. As after oc login, it names the CI cluster's authority by a path. Konflux is also
// the hub.
func (m *team) logIn(konfluxToken, ciToken string, more ...map[string][]byte) {
	file := clientcmdapi.NewConfig()
	file.CurrentContext = "konflux"
	all := map[string][]byte{
		"konflux": m.Konflux.Kubeconfig(konfluxToken), "app.ci": m.CI.Kubeconfig(ciToken),
		"hub": m.Konflux.Kubeconfig(sandbox.AdminToken),
	}
	for _, others := range more {
		maps.Copy(all, others)
	}
	for name, text := range all {
		one := tasktest.Must(clientcmd.Load(text))
		file.Clusters[name], file.AuthInfos[name] = one.Clusters["sandbox"], one.AuthInfos["sandbox"]
		file.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
	}
	ci := file.Clusters["app.ci"]
	ci.CertificateAuthority, ci.CertificateAuthorityData = m.WriteFile("ca.crt", ci.CertificateAuthorityData), nil
	m.kubeconfig = m.WriteFile("kubeconfig", tasktest.Must(clientcmd.Write(*file)))
}

func (m *team) pushCatalog(release string) string {
	lock := images.Lock{Version: release, Release: release, Tasks: map[string]images.Pin{}, Pipelines: map[string]string{}}
	pinned := func(name string) string {
		return fmt.Sprintf("%s/nightshift:%s-%s@sha256:%064d", m.Registry.Host, name, release, 0)
	}
	for _, name := range []string{"prune-nightlies", "watch-stream", "promote-accepted"} {
		lock.Tasks[name] = images.Pin{Image: pinned(name)}
	}
	for _, name := range []string{"nightly-release-tag", "nightly-release-tag-verified", "nightly-rollout"} {
		lock.Pipelines[name+"-single-pod"] = pinned(name + "-single-pod")
	}
	tag := m.Registry.Host + "/nightshift:catalog-" + release
	tasktest.NoError(m.t, crane.Push(tasktest.Must(lock.AsCatalog()), tag))
	return tag
}

// run gives a command the team's file, and its kubeconfig if it takes one.
func (m *team) run(line string, more ...string) tasktest.Outcome {
	more = append(more, "--config", filepath.Join(m.dir, "nightshift.yaml"))
	if !strings.HasPrefix(line, "render") {
		more = append(more, "--kubeconfig", m.kubeconfig, "--request-timeout=2s")
	}
	return nightshift(m.t, "", line, more...)
}

// must returns all that a command which must succeed prints.
func (m *team) must(line string, more ...string) string {
	m.t.Helper()
	outcome := m.run(line, more...)
	outcome.Log = outcome.Stdout + outcome.Log
	outcome.Succeeded(m.t)
	return outcome.Log
}

const inSample = "init -n " + sandbox.SampleNamespace + " --ci-context app.ci "

func (m *team) read(name string) string { return string(tasktest.ReadFile(m.t, m.dir, name)) }

// edit replaces text in the file, and renders it.
func (m *team) edit(from, to string) {
	m.t.Helper()
	tasktest.Contains(m.t, m.read("nightshift.yaml"), from)
	edited := strings.Replace(m.read("nightshift.yaml"), from, to, 1)
	tasktest.NoError(m.t, os.WriteFile(filepath.Join(m.dir, "nightshift.yaml"), []byte(edited), 0o600))
	m.must("render")
}

// apply leaves a service account that is there, as its tokens would die with it.
func (m *team) apply(cluster *sandbox.Cluster, dirs ...string) {
	for _, dir := range dirs {
		for _, object := range tasktest.Must(saved.Read([]string{filepath.Join(m.dir, dir)}, nil)) {
			if object.GetKind() != "ServiceAccount" || cluster.Get("", "serviceaccounts", kube.RefOf(object)) == nil {
				cluster.Put(object)
			}
		}
	}
}

// withAccounts takes the sample's admission over, and applies all but the switch. Its Release has finished.
func (m *team) withAccounts() *team {
	m.SignSample(m.sample)
	m.Konflux.Patch("Release", `status: {conditions: [{type: Released, status: "True"}]}`)
	m.must(inSample + "--hub-context hub --catalog " + m.catalog)
	m.apply(m.CI, "ci")
	m.apply(m.Konflux, "konflux/accounts")
	return m
}

// stored returns one key of a Secret of the tenant's, or "".
func (m *team) stored(secret, key string) string {
	found := m.Konflux.Get("", "secrets", kube.Ref{Namespace: sandbox.SampleNamespace, Name: secret})
	if found == nil {
		return ""
	}
	text, _, _ := unstructured.NestedString(found.Object, "data", key)
	return string(tasktest.Must(base64.StdEncoding.DecodeString(text)))
}

func (m *team) store(secret string, kubeconfig []byte) {
	m.Konflux.PutYAML(fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: %s},
  data: {kubeconfig: %s}}`,
		sandbox.SampleNamespace, secret, base64.StdEncoding.EncodeToString(kubeconfig)))
}

// works reports whether a server takes a kubeconfig that a pod could use.
func (m *team) works(kubeconfig string) bool {
	client, err := kube.Kubeconfig{Text: []byte(kubeconfig)}.Connect(tasktest.Quick)
	if err == nil {
		_, err = client.User(m.t.Context())
	}
	return err == nil
}
