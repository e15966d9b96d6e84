package e2e

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// A person sets a tenant up with the installed command, in a git repository that is no checkout of nightshift.
type person struct {
	*tenant
	home, dir string
}

// newPerson has a tenant admin's stock rights on Konflux, and all rights in the stream's namespace. The kubeconfig
// names the cluster's private CA by a path, as oc login does.
func (k *tenant) newPerson() person {
	p := person{k, k.t.TempDir(), k.t.TempDir()}
	k.kubectl("create", "serviceaccount", "admin")
	k.kubectl("create", "rolebinding", "admin", "--clusterrole=tenant-admin", "--serviceaccount="+k.namespace+":admin")
	k.ci("create", "serviceaccount", "admin")
	k.ci("create", "rolebinding", "admin", "--clusterrole=cluster-admin", "--serviceaccount="+k.stream.Namespace+":admin")

	file := tasktest.Must(clientcmd.LoadFromFile(os.Getenv("KUBECONFIG")))
	file.Contexts["hub"], file.CurrentContext = file.Contexts[file.CurrentContext], "konflux"
	for name, token := range map[string]string{
		"konflux": k.kubectl("create", "token", "admin"), "app.ci": k.ci("create", "token", "admin"),
	} {
		file.AuthInfos[name] = &clientcmdapi.AuthInfo{Token: strings.TrimSpace(token)}
		file.Contexts[name] = &clientcmdapi.Context{Cluster: file.Contexts["hub"].Cluster, AuthInfo: name}
	}
	tasktest.NoError(k.t, clientcmd.ResolveLocalPaths(file))
	tasktest.NoError(k.t, clientcmd.WriteToFile(*file, filepath.Join(p.home, "kubeconfig")))
	p.must(`git config --global user.name Test; git config --global user.email test@example.com
git config --global push.autoSetupRemote true; git init -q --bare ~/gitops; git clone -q ~/gitops .`)
	return p
}

func (p person) shell(script string) (string, error) {
	return run("", "env", "-C", p.dir, "HOME="+p.home, "KUBECONFIG="+filepath.Join(p.home, "kubeconfig"),
		"PATH="+work+"/bin:"+os.Getenv("PATH"), "CATALOG="+catalogRef, "bash", "-eo", "pipefail", "-c", script)
}

func (p person) must(script string) string {
	p.t.Helper()
	out, err := p.shell(script)
	tasktest.NoError(p.t, err)
	return out
}

// edit replaces text in nightshift.yaml.
func (p person) edit(from, to string) {
	p.t.Helper()
	path := filepath.Join(p.dir, "nightshift.yaml")
	text := string(tasktest.ReadFile(p.t, path))
	tasktest.Contains(p.t, text, from)
	tasktest.NoError(p.t, os.WriteFile(path, []byte(strings.Replace(text, from, to, 1)), 0o600))
}

// sync applies a rendered base as another user, as Argo CD would.
func (p person) sync(base string) {
	apply(tasktest.Must(run("", "oc", "kustomize", filepath.Join(p.dir, base))))
}

// byAdmission does what release-service does with the tenant's Release: it runs the Pipeline that the live admission
// refers to, as that one's service account, and records the outcome.
func (k *tenant) byAdmission(plan, admission string, params ...string) pipelineRun {
	spec := gjson.Get(k.kubectl("get", "releaseplanadmission", admission, "-o", "json"), "spec")
	policy := k.kubectl("get", "enterprisecontractpolicy", spec.Get("policy").Str, "-o", "jsonpath={.spec}")
	params = append(params, "enterpriseContractPolicy="+policy,
		"releasePlan="+k.namespace+"/"+plan, "releasePlanAdmission="+k.namespace+"/"+admission)
	name := "managed-" + strings.ToLower(rand.Text()[:5])
	k.setStatus("release/"+k.release, fmt.Sprintf(`{managedPipelineAttempts: [{pipelineRun: %s/%s}]}`, k.namespace, name))
	run := k.start(fmt.Sprintf(`
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata: {name: %s}
spec: {pipelineRef: %s, params: %s, taskRunTemplate: {serviceAccountName: %s}}`,
		name, spec.Get("pipeline.pipelineRef").Raw, k.params(params...), spec.Get("pipeline.serviceAccountName").Str))
	run.succeeded()
	k.setStatus("release/"+k.release, `{conditions: [{type: Released, status: "True"}]}`)
	return run
}
