package e2e

import (
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	kyaml "sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// What every test shares. The servers listen where pods and the API server can reach them.
var (
	host, imageRegistry = os.Getenv("E2E_HOST"), os.Getenv("E2E_REGISTRY")
	work                string
	authority           *certificateAuthority
	// storage holds the components' images and the trusted artifacts.
	storage = sandbox.NewRegistry()
	git     = &sandbox.GitServer{}
	streams = sandbox.NewImageStreams()
	sample  *sandbox.Sample
	// catalogURL serves what `make publish` wrote, and catalogRef is what it printed.
	catalogURL, catalogRef string
	// pipelineRefs are by "DIRECTORY RESOLVER".
	pipelineRefs = map[string]string{}
)

func TestMain(m *testing.M) {
	if os.Getenv("E2E_KUBECONFIG") == "" {
		log.Fatal("these tests need a cluster: run make e2e")
	}
	_ = os.Setenv("KUBECONFIG", os.Getenv("E2E_KUBECONFIG"))
	work = tasktest.Must(os.MkdirTemp("", "e2e-"))
	defer os.RemoveAll(work)
	authority = newAuthority()
	storage.Host = serve(storage, authority)
	git.URL = "http://" + serve(git, nil)
	sample = tasktest.Must(sandbox.BuildSample(work, storage, git))

	defer func() {
		_, _ = run("", "kubectl", "delete", "apiservice,clusterrole,crd,namespace", "--selector="+ours, "--wait=false")
	}()
	installKinds()
	apply(string(tasktest.Must(os.ReadFile("testdata/konflux-rbac.yaml"))))
	installImageAPI()
	publishCatalog()
	m.Run()
}

// ours labels what must be deleted from a cluster that outlives the tests.
const ours = "nightshift-e2e"

// run returns a program's standard output.
func run(stdin, program string, args ...string) (string, error) {
	var complaint strings.Builder
	command := exec.Command(program, args...)
	command.Stdin = strings.NewReader(stdin)
	command.Stderr = &complaint
	command.Env = append(os.Environ(), "SSL_CERT_FILE="+filepath.Join(work, "ca.crt"))
	out, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", command, err, out, complaint.String())
	}
	return string(out), err
}

func kubectl(stdin string, args ...string) string {
	return tasktest.Must(run(stdin, "kubectl", args...))
}

func apply(documents string) {
	kubectl(documents, "apply", "--server-side", "--force-conflicts", "--validate=false", "-f", "-")
}

func nightshift(args ...string) (string, error) {
	// The tasks are beside it, and it is started outside the checkout, as from an archive.
	return run("", "env", append([]string{"-C", work, filepath.Join(work, "bin", "nightshift")}, args...)...)
}

// crd returns the definition of a kind that takes any fields.
func crd(group, version, kind string) string {
	scope := "Namespaced"
	if kind == "MultiClusterEngine" {
		scope = "Cluster"
	}
	plural := strings.Replace(strings.ToLower(kind)+"s", "policys", "policies", 1)
	return fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[4]s.%[1]s, labels: {%[5]s: "true"}}
spec:
  group: %[1]s
  scope: %[6]s
  names: {kind: %[3]s, plural: %[4]s}
  versions:
    - {name: %[2]s, served: true, storage: true, subresources: {status: {}},
       schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---`, group, version, kind, plural, ours, scope)
}

func namespace(name string) string {
	return fmt.Sprintf(`
apiVersion: v1
kind: Namespace
metadata: {name: %s, labels: {%s: "true"}}
---
`, name, ours)
}

// installKinds uses create, so that it fails on a cluster that has the real kinds.
func installKinds() {
	documents := namespace("release-service") + crd("release.openshift.io", "v1alpha1", "ReleasePayload")
	for _, name := range []string{
		"Release", "ReleasePlan", "ReleasePlanAdmission", "ReleaseServiceConfig", "Snapshot", "EnterpriseContractPolicy",
	} {
		documents += crd("appstudio.redhat.com", "v1alpha1", name)
	}
	for name, apiVersion := range acm.Kinds {
		if path.Dir(apiVersion) != "addon.open-cluster-management.io" {
			documents += crd(path.Dir(apiVersion), path.Base(apiVersion), name)
		}
	}
	for _, name := range []string{"HostedCluster", "NodePool"} {
		documents += crd("hypershift.openshift.io", "v1beta1", name)
	}
	for _, name := range []string{"MachineDeployment", "MachineSet"} {
		documents += crd("cluster.x-k8s.io", "v1beta1", name)
	}
	kubectl(documents, "create", "-f", "-")
	installOCMKinds()
	kubectl("", "wait", "--for=condition=Established", "crd", "--selector="+ours)
}

// installImageAPI puts the stand-in behind the real API server, which then authenticates and authorises for it.
func installImageAPI() {
	_, port, _ := net.SplitHostPort(serve(streams, authority))
	kubectl(namespace("image-api")+fmt.Sprintf(`
apiVersion: v1
kind: Service
metadata: {namespace: image-api, name: api}
spec: {ports: [{name: https, port: 443, targetPort: %[2]s}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {namespace: image-api, name: api, labels: {kubernetes.io/service-name: api}}
addressType: IPv4
ports: [{name: https, port: %[2]s}]
endpoints: [{addresses: [%[1]s], conditions: {ready: true}}]
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.image.openshift.io, labels: {%[3]s: "true"}}
spec:
  {group: image.openshift.io, version: v1, groupPriorityMinimum: 1000, versionPriority: 15,
   service: {namespace: image-api, name: api}, insecureSkipTLSVerify: true}
`, host, port, ours), "create", "-f", "-")
	kubectl("", "wait", "--for=condition=Available", "--timeout=90s", "apiservice/v1.image.openshift.io")
}

func makeTarget(target string, variables ...string) string {
	return tasktest.Must(run("", "make", append([]string{
		"-s", "-C", "..", target, "REGISTRY=" + imageRegistry + "/nightshift", "PLATFORMS=linux/" + runtime.GOARCH,
		"OCI_STORAGE=" + storage.Host + "/artifacts",
	}, variables...)...))
}

func publishCatalog() {
	dir := filepath.Join(work, "catalog")
	catalogURL = git.Serve("nightshift", dir, sandbox.GitOptions{})
	printed := makeTarget("publish", "OUT="+dir, "TASK_GIT_URL="+catalogURL, "TASK_GIT_REVISION=main")
	catalogRef = strings.TrimSpace(printed)
	lock := tasktest.Must(kyaml.YAMLToJSON(tasktest.Must(os.ReadFile(filepath.Join(dir, "images", "lock.yaml")))))
	for name, bundle := range gjson.GetBytes(lock, "pipelines").Map() {
		const param = `{"name": %q, "value": %q}`
		const ref = `{"resolver": %q, "params": [` + param + "," + param + "," + param + `]}`
		pipelineRefs[name+" git"] = fmt.Sprintf(ref, "git",
			"url", catalogURL, "revision", "main", "pathInRepo", "pipelines/"+name+"/"+name+".yaml")
		pipelineRefs[name+" bundles"] = fmt.Sprintf(ref, "bundles",
			"bundle", bundle.Str, "name", "hypershift-"+name, "kind", "pipeline")
	}
	repository := sandbox.Repository{Dir: dir}
	tasktest.Must(repository.Git("init", "-b", "main"))
	tasktest.Must(repository.Git("add", "."))
	tasktest.Must(repository.Git("commit", "--author=Test <test@example.com>", "-m", "Publish"))
	tasktest.Must(run("", "go", "run", "-C", "..", "./hack/build", "-o", work+"/bin", "./hack/nightshift", "./tasks/..."))
}
