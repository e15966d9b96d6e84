package pipelines_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// An overlay puts all the bases together, as a tenant's GitOps repository would.
func TestEveryNameIsSetInOnePlace(t *testing.T) {
	oc := tasktest.Witness(t, "oc")
	root := t.TempDir()
	var bases []string
	for _, pattern := range []string{"../pipelines/*", "../tasks/*"} {
		for _, file := range tasktest.Must(filepath.Glob(pattern + "/samples/kustomization.yaml")) {
			base := strings.TrimPrefix(filepath.Dir(file), "../")
			tasktest.NoError(t, os.CopyFS(filepath.Join(root, base), os.DirFS(filepath.Dir(file))))
			bases = append(bases, base)
		}
	}
	write := func(name, text string) {
		tasktest.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	const names = "pipelines/nightly-release-tag/samples/names/kustomization.yaml"
	text := string(tasktest.ReadFile(t, root, names))
	text = regexp.MustCompile(`(?m)^( +- (\w+))=.*`).ReplaceAllString(text, "$1=my-$2")
	write(names, regexp.MustCompile(`(?m)^namespace: .*`).ReplaceAllString(text, "namespace: my-tenant"))
	resources := "resources: [" + strings.Join(bases, ", ") + "]\n"
	write("kustomization.yaml", resources)

	built := tasktest.Command(t, nil, oc, "kustomize", root)
	tasktest.Contains(t, built, "origin: my-tenant", "target: my-tenant", "application: my-application",
		"name: my-component", "--imagestream=my-imagestream", "destination-imagestream: my-imagestream",
		"policy: my-name", "releasePlanAdmission: my-name", "kind: EnterpriseContractPolicy")
	tasktest.Lacks(t, built, "crt-redhat-acm-tenant", "hypershift-operator", "hypershift-nightly\n", "nightshift-names")
	for _, object := range sandbox.Objects(built) {
		tasktest.Equal(t, object.GetNamespace(), "my-tenant")
	}

	write("kustomization.yaml", resources+"namespace: overlaid\n")
	tasktest.Lacks(t, tasktest.Command(t, nil, oc, "kustomize", root), "my-tenant")
}
