package e2e

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// commandsUnder returns the shell commands of one section of docs/adopting.md.
func commandsUnder(t *testing.T, heading string) (script string) {
	_, section, found := strings.Cut(string(tasktest.ReadFile(t, "../docs/adopting.md")), ". "+heading+"\n")
	tasktest.Equal(t, found, true)
	section, _, _ = strings.Cut(section, "\n## ")
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(section, -1) {
		script += block[1]
	}
	return script
}

func TestAdoptionWithATenantsRights(t *testing.T) {
	k := newBareTenant(t)
	k.kubectl("create", "serviceaccount", "admin")
	k.kubectl("create", "rolebinding", "admin", "--clusterrole=tenant-admin", "--serviceaccount="+k.namespace+":admin")
	kubeconfig := k.asUser(k.kubectl("create", "token", "admin"))
	secrets := tasktest.Dir(t, map[string]string{
		"ci.kubeconfig":  k.ciKubeconfig(k.taggerToken()),
		"push-auth.json": string(sandbox.AuthFile(storage.Host, "robot", "made-up-password")),
	})
	yours := strings.NewReplacer("/RELEASE", "/"+k.release, "hypershift/scratch", k.stream.Namespace+"/scratch",
		"make build\n", "", "oc create -f -", "oc create --validate=false -o name -f -")
	asAdmin := func(script string) (string, error) {
		script = strings.ReplaceAll(script, "bin/nightshift", work+"/bin/nightshift")
		// Outside a checkout, the command takes the published Pipeline only if it is told to.
		script = strings.ReplaceAll(script, " rehearse ", " rehearse --pipeline pipelines/"+fivePods+"/"+fivePods+".yaml ")
		return run("", "env", "-C", filepath.Join(work, "catalog"), "KUBECONFIG="+kubeconfig, "secrets="+secrets,
			"bash", "-eo", "pipefail", "-c",
			yours.Replace(k.rename.Replace(script)))
	}
	follow := func(heading string) (lastLine string) {
		out, err := asAdmin(commandsUnder(t, heading))
		tasktest.NoError(t, err)
		lines := strings.Split(strings.TrimSpace(out), "\n")
		return lines[len(lines)-1]
	}
	for _, kind := range []string{"roles", "pipelines.tekton.dev"} {
		_, err := asAdmin("oc auth can-i create -n " + k.namespace + " " + kind)
		tasktest.ErrorContains(t, err, "\nno")
	}

	// Another applies the GitOps repository.
	base := filepath.Join(fork(), "pipelines", fivePods, "samples")
	apply(k.rename.Replace(tasktest.Must(run("", "oc", "kustomize", base))))
	follow("Make the secrets")
	dry := k.await(follow("Do a dry run"))
	dry.succeeded()
	tasktest.Contains(t, dry.result("tags"), `"dryRun":true`)
	scratch := kube.Ref{Namespace: k.stream.Namespace, Name: "scratch-nightly"}
	k.wantNightly(k.await(follow("Tag a scratch stream")), scratch)
	tasktest.Equal(t, tagsOf(k.stream), nil)

	k.withStockRights()
	admitted := k.kubectl("get", "releaseplanadmission/hypershift-nightly", "-o", "jsonpath={.spec.pipeline.pipelineRef}")
	tasktest.EqualJSON(t, admitted, pipelineRefs[fivePods+" git"])
	k.wantNightly(k.managed(fivePods, "git"), k.stream)
}
