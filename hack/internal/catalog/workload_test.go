package catalog_test

import (
	"slices"
	"strings"
	"testing"

	pipelinev1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	kyaml "sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/images"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/task"
)

const (
	promoter   = "promote-accepted"
	cronJob    = "tasks/promote-accepted/samples/cronjob.yaml"
	newSample  = "tasks/promote-accepted/samples/new.yaml"
	minimalPod = "kind: Pod\nspec: {containers: [{name: promote-accepted, args: [--releasePlan=a/b]}]}\n"
)

func TestCronJobFollowsItsTask(t *testing.T) {
	c := load(t)
	face := c.Interfaces[promoter]
	face.MemoryMiB = 800
	c.Interfaces[promoter] = face
	c.Lock.Tasks = map[string]images.Pin{promoter: {Image: "example.com/pinned:1"}}
	files := tasktest.Must(c.Generate(t.Context()))

	var before, after batchv1.CronJob
	var generated pipelinev1.Task
	tasktest.NoError(t, kyaml.UnmarshalStrict(c.Samples[cronJob], &before))
	tasktest.NoError(t, kyaml.UnmarshalStrict(files[cronJob], &after))
	tasktest.NoError(t, kyaml.UnmarshalStrict(files["tasks/promote-accepted/promote-accepted.yaml"], &generated))

	// The image and the limits change, and nothing else does.
	step := generated.Spec.Steps[0]
	want := &before.Spec.JobTemplate.Spec.Template.Spec.Containers[0]
	want.Image = "example.com/pinned:1"
	want.Env = step.Env
	want.Resources = step.ComputeResources
	tasktest.Equal(t, after, before)
	tasktest.Equal(t, want.Command, step.Command)
	tasktest.Equal(t, want.VolumeMounts, step.VolumeMounts)
	tasktest.Equal(t, want.SecurityContext, step.SecurityContext)
	tasktest.Contains(t, string(files[cronJob]), "memory: 800Mi", "# A run that fails is not retried")
}

func TestAnyWorkloadIsCompleted(t *testing.T) {
	c := load(t)
	const args = "--releasePlan=a/b, --ci-cluster-credentials-secret=mine"
	c.Samples[newSample] = []byte("kind: Namespace\n---\n" + strings.Replace(minimalPod, "--releasePlan=a/b", args, 1))
	files := tasktest.Must(c.Generate(t.Context()))

	first, second, _ := strings.Cut(string(files[newSample]), "---\n")
	tasktest.Equal(t, first, "kind: Namespace\n")
	tasktest.Lacks(t, second, "$(params.")
	var pod corev1.Pod
	tasktest.NoError(t, kyaml.UnmarshalStrict([]byte(second), &pod))
	mounted := map[string]corev1.VolumeSource{}
	for _, mount := range pod.Spec.Containers[0].VolumeMounts {
		i := slices.IndexFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == mount.Name })
		mounted[mount.MountPath] = pod.Spec.Volumes[i].VolumeSource
	}
	tasktest.Equal(t, mounted["/tmp"].EmptyDir, &corev1.EmptyDirVolumeSource{})
	tasktest.Equal(t, mounted["/credentials"].Secret.SecretName, "mine")
	tasktest.Equal(t, mounted["/mnt/trusted-ca"].ConfigMap.Name, "trusted-ca")
}

func TestWorkloadThatCannotRunIsRefused(t *testing.T) {
	c := load(t)
	for complaint, edit := range map[string]struct{ from, to string }{
		"must have the name of the task":   {"name: promote-accepted", "name: main"},
		"a pod has 2 containers":           {"containers: [", "containers: [{name: other}, "},
		"needs the argument --releasePlan": {"--releasePlan=a/b", "--dryRun=true"},
		"as --name=value":                  {"--releasePlan=a/b", "--releasePlan, a/b"},
	} {
		c.Samples[newSample] = []byte(strings.Replace(minimalPod, edit.from, edit.to, 1))
		_, err := c.Generate(t.Context())
		tasktest.ErrorContains(t, err, newSample, complaint)
	}
}

func TestWorkloadMustFindItsSecret(t *testing.T) {
	c := load(t)
	face := c.Interfaces[promoter]
	moved := face.Secrets[0]
	moved.Path = "/elsewhere/kubeconfig"
	face.Secrets = []task.Secret{moved}
	c.Interfaces[promoter] = face
	c.Samples[newSample] = []byte(minimalPod)
	_, err := c.Generate(t.Context())
	tasktest.ErrorContains(t, err, newSample, "needs the argument --ci-kubeconfig=/elsewhere/kubeconfig")
}
