package catalog

import (
	"context"
	"fmt"
	"path"
	"strings"

	v1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/pkg/task"
)

const resultsFlag = "--results-dir="

// newTask turns a task's interface into its Task: one step, no shell.
func newTask(declared task.Interface, image string) *v1.Task {
	spec := v1.TaskSpec{Description: strings.TrimSpace(declared.Summary + "\n\n" + declared.Description)}
	for _, param := range declared.Params {
		made := v1.ParamSpec{Name: param.Name, Type: v1.ParamTypeString, Description: param.Help}
		if !param.Required {
			made.Default = v1.NewStructuredValues(param.Default)
		}
		spec.Params = append(spec.Params, made)
	}
	for _, result := range declared.Results {
		made := v1.TaskResult{Name: result.Name, Type: v1.ResultsTypeString, Description: result.Help}
		spec.Results = append(spec.Results, made)
	}
	step := newStep(declared, image)
	step.VolumeMounts, spec.Volumes = mountsOf(declared)
	spec.Steps = []v1.Step{step}

	return &v1.Task{TypeMeta: tekton.Kind("Task"), ObjectMeta: metav1.ObjectMeta{Name: declared.Name}, Spec: spec}
}

// task returns one of the catalog's Tasks.
func (c *Catalog) task(name string) *v1.Task {
	made := newTask(c.Interfaces[name], c.Lock.Image(name))
	made.Labels = map[string]string{versionLabel: c.Lock.Version}
	made.Annotations = map[string]string{
		"artifacthub.io/category":         "integration-delivery",
		"artifacthub.io/license":          "Apache-2.0",
		"tekton.dev/categories":           "Publishing",
		"tekton.dev/displayName":          name,
		"tekton.dev/pipelines.minVersion": "1.0.0",
		"tekton.dev/platforms":            "linux/amd64,linux/arm64",
		"tekton.dev/tags":                 "konflux,release,hypershift",
	}
	return made
}

// OutsideTask returns the file of the Task of a binary from another module. program is its path in the image, if that
// is not the usual one.
func OutsideTask(ctx context.Context, binary, image, program string) ([]byte, error) {
	declared, err := interfaceOf(ctx, binary)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", binary, err)
	}
	made := newTask(declared, image)
	if program != "" {
		made.Spec.Steps[0].Command = []string{program}
	}
	return render(ctx, "by `nightshift task`", made)
}

func argsOf(declared task.Interface) (args []string) {
	for _, param := range declared.Params {
		args = append(args, "--"+param.Name+"=$(params."+param.Name+")")
	}
	for _, secret := range declared.Secrets {
		args = append(args, "--"+secret.Flag+"="+secret.Path)
	}
	if len(declared.Results) > 0 {
		args = append(args, resultsFlag+"/tekton/results")
	}
	return args
}

// mountsOf returns what a task's step mounts, and the volumes for that.
func mountsOf(declared task.Interface) (mounts []corev1.VolumeMount, volumes []corev1.Volume) {
	mount := func(name, at string, source corev1.VolumeSource) {
		mounts = append(mounts, corev1.VolumeMount{Name: name, MountPath: at, ReadOnly: source.EmptyDir == nil})
		volumes = append(volumes, corev1.Volume{Name: name, VolumeSource: source})
	}
	mount("workdir", "/var/workdir", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	mount("tmp", "/tmp", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	mount("trusted-ca", "/mnt/trusted-ca", corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
		LocalObjectReference: corev1.LocalObjectReference{Name: "$(params.caTrustConfigMapName)"},
		Items:                []corev1.KeyToPath{{Key: "$(params.caTrustConfigMapKey)", Path: "ca-bundle.crt"}},
		Optional:             new(true),
	}})
	for _, secret := range declared.Secrets {
		source := &corev1.SecretVolumeSource{
			SecretName: "$(params." + secret.Param + ")",
			Items:      []corev1.KeyToPath{{Key: secret.Key, Path: path.Base(secret.Path)}},
			Optional:   new(true),
		}
		mount(strings.ToLower(secret.Flag), path.Dir(secret.Path), corev1.VolumeSource{Secret: source})
	}
	return mounts, volumes
}

func newStep(declared task.Interface, image string) v1.Step {
	memory := resource.MustParse(fmt.Sprintf("%dMi", declared.MemoryMiB))
	return v1.Step{
		Name:    declared.Name,
		Image:   image,
		Command: []string{"/" + declared.Name},
		Args:    argsOf(declared),
		Env: []corev1.EnvVar{
			// Tekton copies the service account's credentials to $HOME, which it does not set.
			{Name: "HOME", Value: "/tekton/home"},
			// Go does not know the container's limit, and would let its heap grow past it.
			{Name: "GOMEMLIMIT", Value: fmt.Sprintf("%dMiB", declared.MemoryMiB*5/8)},
		},
		ComputeResources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("50m"), corev1.ResourceMemory: memory},
			Limits:   corev1.ResourceList{corev1.ResourceMemory: memory},
		},
		// No runAsUser and no seccomp profile: OpenShift's SCCs choose them, and refuse a pod that chooses otherwise.
		SecurityContext: &corev1.SecurityContext{
			RunAsNonRoot:             new(true),
			ReadOnlyRootFilesystem:   new(true),
			AllowPrivilegeEscalation: new(false),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
}
