package catalog

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"

	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/pkg/manifest"
	"github.com/nightshift/nightshift/pkg/task"
)

// completeWorkloads returns a sample in which each pod runs its task as the Task does. It returns nil if the sample
// describes no pod. Everything else in the sample stays, comments included.
func (c *Catalog) completeWorkloads(sample []byte) ([]byte, error) {
	documents, err := manifest.Decode(sample)
	if err != nil {
		return nil, err
	}
	pods := findPodSpecs(documents)
	if len(pods) == 0 {
		return nil, nil
	}
	for _, pod := range pods {
		if err := c.completePod(pod); err != nil {
			return nil, err
		}
	}
	return manifest.Encode(documents...)
}

// completePod copies the Task's step and volumes into a pod's spec. The container's name says which Task.
func (c *Catalog) completePod(pod *yaml.Node) error {
	containers := manifest.Field(pod, "containers").Content
	if len(containers) != 1 {
		return fmt.Errorf("a pod has %d containers, and must have one: its task", len(containers))
	}
	container := containers[0]
	var own struct {
		Name string   `yaml:"name"`
		Args []string `yaml:"args"`
	}
	if err := container.Decode(&own); err != nil {
		return err
	}
	declared, known := c.Interfaces[own.Name]
	if !known {
		return fmt.Errorf("the container %q must have the name of the task that it runs", own.Name)
	}
	given, err := parseArgs(own.Args)
	if err != nil {
		return err
	}
	if err := checkArgs(declared, given); err != nil {
		return err
	}

	// As in a TaskRun, params choose the Secrets and the ConfigMap that are mounted.
	spec := c.task(own.Name).Spec
	values := tekton.Defaults(spec.Params)
	for name, value := range given {
		values.Add("params", name, value)
	}

	step := spec.Steps[0]
	err = manifest.SetFields(container, corev1.Container{
		Name:            step.Name,
		Image:           step.Image,
		Command:         step.Command,
		Env:             step.Env,
		Resources:       step.ComputeResources,
		VolumeMounts:    step.VolumeMounts,
		SecurityContext: step.SecurityContext,
	})
	if err != nil {
		return err
	}
	return manifest.SetFields(pod, corev1.PodSpec{Volumes: tekton.MapText(spec.Volumes, values.Apply)})
}

// parseArgs returns the value of each flag, by name.
func parseArgs(args []string) (map[string]string, error) {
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

// checkArgs fails if a sample leaves out an argument that the Task passes, and the task has no default for it.
func checkArgs(declared task.Interface, given map[string]string) error {
	for _, param := range declared.Params {
		if param.Required && given[param.Name] == "" {
			return fmt.Errorf("%s needs the argument --%s", declared.Name, param.Name)
		}
	}
	for _, secret := range declared.Secrets {
		foundByDefault := slices.ContainsFunc(declared.Flags, func(flag task.Field) bool {
			return flag.Name == secret.Flag && flag.Default == secret.Path
		})
		if !foundByDefault && given[secret.Flag] == "" {
			return fmt.Errorf("%s needs the argument --%s=%s to find its Secret", declared.Name, secret.Flag, secret.Path)
		}
	}
	return nil
}

// findPodSpecs looks at every depth, since each kind of workload has its pod in another place.
func findPodSpecs(nodes []*yaml.Node) (pods []*yaml.Node) {
	for _, node := range nodes {
		if manifest.Field(node, "containers") != nil {
			pods = append(pods, node)
		} else {
			pods = append(pods, findPodSpecs(node.Content)...)
		}
	}
	return pods
}
