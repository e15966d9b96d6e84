package soak

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/manifest"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/setup"
	"github.com/nightshift/nightshift/tasks"
)

const namespace = sandbox.SampleNamespace

// teamFile turns every part on, and sets nothing that a team could leave out.
const teamFile = `format: 1
namespace: %s
application: hypershift-operator
pipeline: {verified: %t}
watch: true
rollout:
  clusterProxy: https://proxy.invalid
  onFailure: undo
  waves:
    - {name: canary, selector: env=canary, soak: 1h}
    - {name: stage, selector: env=stage, parallel: 2, soak: 30m}
    - {name: rest, selector: env=prod, parallel: 3}
  selectable: [%s]
components:
`

// A team has a nightshift.yaml, and has applied what that renders.
type team struct {
	config   *setup.Config
	rendered manifest.Files
}

// setUpTeam gives an odd seed the Pipeline that init chooses. An even one has the plain five tasks, which also tag a
// pull request.
func (w *world) setUpTeam() {
	text := fmt.Sprintf(teamFile, namespace, w.seed%2 == 1, strings.Join(w.clusters, ", "))
	for _, c := range w.components {
		const entry = "  - {name: %s, stream: %s, image: %s/tenant/%[1]s, repository: %[4]q, refs: [main, refs/tags/*]}\n"
		text += fmt.Sprintf(entry, c.name, c.stream, w.Registry.Host, c.git.url)
	}
	w.config = tasktest.Must(setup.Parse([]byte(text)))
	w.rendered = tasktest.Must(setup.Renderer{Config: w.config, Task: tasks.Read}.Render())
	w.Konflux.Put(setup.Objects(w.rendered, setup.Konflux)...)
	w.Konflux.Put(setup.Objects(w.rendered, setup.Accounts)...)
	w.CI.Put(setup.Objects(w.rendered, setup.CI)...)
}

// object decodes the rendered object of that kind and name.
func (t team) object(dir, kind, name string, into any) {
	for _, object := range setup.Objects(t.rendered, dir) {
		if object.GetKind() == kind && object.GetName() == name {
			decode(object, into)
			return
		}
	}
	panic(fmt.Sprintf("%s/ has no %s %s", dir, kind, name))
}

func decode(object *unstructured.Unstructured, into any) {
	check(json.Unmarshal(tasktest.Must(object.MarshalJSON()), into))
}

// A podSpec is what a rendered CronJob gives its task.
type podSpec struct {
	account, secret string
	args            map[string]string
}

func (t team) podOf(cronJob string) podSpec {
	var job batchv1.CronJob
	t.object(setup.Konflux, "CronJob", cronJob, &job)
	pod := job.Spec.JobTemplate.Spec.Template.Spec
	args := tasktest.Must(setup.ParseArgs(pod.Containers[0].Args))
	login := pod.Volumes[slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == "ci-kubeconfig" })]
	return podSpec{account: pod.ServiceAccountName, secret: login.Secret.SecretName, args: args}
}

func inTenant(name string) kube.Ref { return kube.Ref{Namespace: namespace, Name: name} }
