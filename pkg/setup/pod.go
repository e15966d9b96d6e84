package setup

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	kyaml "sigs.k8s.io/yaml"
)

// taskFile is what a pod needs of a generated Task.
type taskFile struct {
	Spec struct {
		Params []struct {
			Name    string `json:"name"`
			Default string `json:"default"`
		} `json:"params"`
		Steps []struct {
			corev1.Container
			ComputeResources corev1.ResourceRequirements `json:"computeResources"`
		} `json:"steps"`
		Volumes []corev1.Volume `json:"volumes"`
	} `json:"spec"`
}

// PodOf returns the container and the volumes with which a pod runs a task as its generated Task does. args are the
// container's, each as --name=value. As in a TaskRun, they choose the Secrets and the ConfigMap that are mounted.
func PodOf(task []byte, args []string) (corev1.PodSpec, error) {
	var read taskFile
	if err := kyaml.Unmarshal(task, &read); err != nil {
		return corev1.PodSpec{}, fmt.Errorf("reading the Task: %w", err)
	}
	if len(read.Spec.Steps) != 1 {
		return corev1.PodSpec{}, errors.New("the Task must have one step")
	}
	given, err := ParseArgs(args)
	if err != nil {
		return corev1.PodSpec{}, err
	}
	var pairs []string
	for _, param := range read.Spec.Params {
		pairs = append(pairs, "$(params."+param.Name+")", cmp.Or(given[param.Name], param.Default))
	}
	fillIn := strings.NewReplacer(pairs...).Replace
	for _, volume := range read.Spec.Volumes {
		if secret := volume.Secret; secret != nil {
			secret.SecretName = fillIn(secret.SecretName)
		}
		if configMap := volume.ConfigMap; configMap != nil {
			configMap.Name, configMap.Items[0].Key = fillIn(configMap.Name), fillIn(configMap.Items[0].Key)
		}
	}
	step := read.Spec.Steps[0]
	step.Args, step.Resources = args, step.ComputeResources
	return corev1.PodSpec{Containers: []corev1.Container{step.Container}, Volumes: read.Spec.Volumes}, nil
}

// ParseArgs returns the value of each of a container's flags, by name.
func ParseArgs(args []string) (map[string]string, error) {
	given := map[string]string{}
	for _, arg := range args {
		flag, value, hasValue := strings.Cut(arg, "=")
		name, isFlag := strings.CutPrefix(flag, "--")
		if !hasValue || !isFlag {
			return nil, fmt.Errorf("write the argument %q as --name=value", arg)
		}
		given[name] = value
	}
	return given, nil
}
