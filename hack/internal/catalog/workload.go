package catalog

import (
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"

	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/pkg/manifest"
	"github.com/nightshift/nightshift/pkg/setup"
	"github.com/nightshift/nightshift/pkg/task"
)

// addWorkloads completes the samples that people write, from the Tasks that are among files already.
func (c *Catalog) addWorkloads(files manifest.Files) error {
	for path, sample := range c.Samples {
		if files[path] != nil {
			continue
		}
		text, err := c.completeWorkloads(sample, files)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if text != nil {
			files[path] = text
		}
	}
	return nil
}

// completeWorkloads returns a sample in which each pod runs its task as the Task does. It returns nil if the sample
// describes no pod. Everything else in the sample stays, comments included.
func (c *Catalog) completeWorkloads(sample []byte, files manifest.Files) ([]byte, error) {
	documents, err := manifest.Decode(sample)
	if err != nil {
		return nil, err
	}
	pods := findPodSpecs(documents)
	if len(pods) == 0 {
		return nil, nil
	}
	for _, pod := range pods {
		if err := c.completePod(pod, files); err != nil {
			return nil, err
		}
	}
	return manifest.Encode(documents...)
}

// completePod copies the Task's step and volumes into a pod's spec. The container's name says which Task.
func (c *Catalog) completePod(pod *yaml.Node, files manifest.Files) error {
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
	given, err := setup.ParseArgs(own.Args)
	if err != nil {
		return err
	}
	if err := checkArgs(declared, given); err != nil {
		return err
	}

	made, err := setup.PodOf(files["tasks/"+tekton.File(own.Name)], own.Args)
	if err != nil {
		return err
	}
	made.Containers[0].Args = nil // They stay as they were written.
	return errors.Join(
		manifest.SetFields(container, made.Containers[0]), manifest.SetFields(pod, corev1.PodSpec{Volumes: made.Volumes}))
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
