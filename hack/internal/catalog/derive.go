package catalog

import (
	"context"
	"slices"
	"strings"

	pipelinev1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"
	"github.com/tektoncd/pipeline/pkg/substitution"
	corev1 "k8s.io/api/core/v1"

	"github.com/nightshift/nightshift/hack/internal/tekton"
)

// The directories of the nightly's Pipeline, and of the one that is generated from it.
const (
	Nightly   = "nightly-release-tag"
	singlePod = Nightly + "-single-pod"
)

// SelfContained returns a Pipeline with its Tasks written into it, so that it needs no repository.
func (c *Catalog) SelfContained(ctx context.Context, name string) (*pipelinev1.Pipeline, error) {
	source := name
	if name == singlePod {
		source = Nightly
	}
	pipeline, err := c.pipeline(ctx, source)
	if err != nil {
		return nil, err
	}
	if name == singlePod {
		return c.inOnePod(pipeline), nil
	}
	for i := range pipeline.Spec.Tasks {
		use := &pipeline.Spec.Tasks[i]
		use.TaskSpec = &pipelinev1.EmbeddedTask{TaskSpec: c.task(tekton.TaskName(*use)).Spec}
		use.TaskRef = nil
		// In a Task that is written in, Tekton lets the Pipeline's param of the same name replace a default.
		given := use.Params.ExtractNames()
		for _, param := range use.TaskSpec.Params {
			if slices.Contains(pipeline.Spec.Params.GetNames(), param.Name) && !given.Has(param.Name) {
				use.Params = append(use.Params, pipelinev1.Param{Name: param.Name, Value: *param.Default})
			}
		}
	}
	return pipeline, nil
}

// Tekton gives results from step to step as it does from task to task, under another word.
var taskResultsToSteps = strings.NewReplacer("$(tasks.", "$(steps.")

// inOnePod makes each task of a Pipeline a step of one Task.
func (c *Catalog) inOnePod(source *pipelinev1.Pipeline) *pipelinev1.Pipeline {
	const only = "release"
	pipeline := source.DeepCopy()
	pipeline.Name += "-single-pod"
	pipeline.Annotations["tekton.dev/displayName"] += ", in one pod"
	pipeline.Spec.Description += "\n\nThe tasks are steps of one pod and share a volume, " +
		"so no artifact registry or push secret is needed."
	use := pipelinev1.PipelineTask{Name: only, TaskSpec: &pipelinev1.EmbeddedTask{}}
	spec := &use.TaskSpec.TaskSpec

	for i, param := range pipeline.Spec.Params {
		if slices.Contains([]string{"ociStorage", "taskGitUrl", "taskGitRevision"}, param.Name) {
			pipeline.Spec.Params[i].Description = "Not used in one pod."
			continue
		}
		spec.Params = append(spec.Params, pipelinev1.ParamSpec{Name: param.Name, Type: pipelinev1.ParamTypeString})
		use.Params = append(use.Params, tekton.Param(param.Name, "$(params."+param.Name+")"))
	}
	order, _ := tekton.Order(source) // Tekton's library has accepted it, so it has no cycle
	for _, original := range order {
		step, volumes := c.asStep(original)
		spec.Steps = append(spec.Steps, step)
		for _, volume := range volumes {
			if !slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == volume.Name }) {
				spec.Volumes = append(spec.Volumes, volume)
			}
		}
	}
	for i, result := range pipeline.Spec.Results {
		spec.Results = append(spec.Results, pipelinev1.TaskResult{
			Name:  result.Name,
			Type:  pipelinev1.ResultsTypeString,
			Value: pipelinev1.NewStructuredValues(taskResultsToSteps.Replace(result.Value.StringVal)),
		})
		pipeline.Spec.Results[i].Value.StringVal = "$(tasks." + only + ".results." + result.Name + ")"
	}
	pipeline.Spec.Tasks = []pipelinev1.PipelineTask{use}
	return pipeline
}

// asStep returns the step of a pipeline task with its params filled in, and the volumes that it mounts.
func (c *Catalog) asStep(use pipelinev1.PipelineTask) (pipelinev1.Step, []corev1.Volume) {
	spec := c.task(tekton.TaskName(use)).Spec
	values := paramDefaults(spec)
	for _, param := range use.Params {
		values["params."+param.Name] = taskResultsToSteps.Replace(param.Value.StringVal)
	}
	// The steps share a volume, so they hand on no artifact.
	values["params.ociStorage"] = "empty"
	values["params.sourceDataArtifact"] = ""

	step := spec.Steps[0]
	step.Name = use.Name
	for i, arg := range step.Args {
		if strings.HasPrefix(arg, resultsFlag) {
			step.Args[i] = resultsFlag + "/tekton/steps/step-" + step.Name + "/results"
		} else {
			step.Args[i] = substitution.ApplyReplacements(arg, values)
		}
	}
	for _, result := range spec.Results {
		step.Results = append(step.Results, pipelinev1.StepResult{Name: result.Name, Type: result.Type})
	}
	fillInVolumes(spec.Volumes, values)
	return step, spec.Volumes
}

// paramDefaults returns the defaults of a Task's params, each under the key "params.NAME".
func paramDefaults(spec pipelinev1.TaskSpec) map[string]string {
	values := map[string]string{}
	for _, param := range spec.Params {
		if param.Default != nil {
			values["params."+param.Name] = param.Default.StringVal
		}
	}
	return values
}

// fillInVolumes replaces each $(params.NAME) in the volumes of a generated Task.
func fillInVolumes(volumes []corev1.Volume, values map[string]string) {
	for _, volume := range volumes {
		if secret := volume.Secret; secret != nil {
			secret.SecretName = substitution.ApplyReplacements(secret.SecretName, values)
		}
		if configMap := volume.ConfigMap; configMap != nil {
			configMap.Name = substitution.ApplyReplacements(configMap.Name, values)
			configMap.Items[0].Key = substitution.ApplyReplacements(configMap.Items[0].Key, values)
		}
	}
}
