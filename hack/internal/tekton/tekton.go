// Package tekton reads, validates and writes Tekton's objects.
package tekton

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	v1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"knative.dev/pkg/apis"
	kyaml "sigs.k8s.io/yaml"
)

// Kind returns the type fields of a Tekton object.
func Kind(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: "tekton.dev/v1", Kind: kind}
}

// Object is a pointer to one of Tekton's types.
type Object[T any] interface {
	*T
	metav1.Object
	SetDefaults(context.Context)
	Validate(context.Context) *apis.FieldError
}

// Parse reads one object strictly, and defaults and validates it as Tekton's webhook would.
func Parse[T any, P Object[T]](ctx context.Context, text []byte) (*T, error) {
	object := P(new(T))
	if err := kyaml.UnmarshalStrict(text, object); err != nil {
		return nil, err
	}
	// The API server names it before the webhook sees it.
	if object.GetName() == "" && object.GetGenerateName() != "" {
		object.SetName(strings.TrimSuffix(object.GetGenerateName(), "-"))
	}
	object.SetDefaults(ctx)
	if problem := object.Validate(ctx).Filter(apis.ErrorLevel); problem != nil {
		return nil, fmt.Errorf("Tekton would refuse it: %s", strings.ReplaceAll(problem.Error(), "\n", "; "))
	}
	return object, nil
}

// TaskName returns the directory of tasks/ that a pipeline task refers to, or "" if it is surely not ours. A plain
// name with no resolver is ours only if there is such a directory.
func TaskName(task v1.PipelineTask) string {
	if task.TaskRef == nil || task.TaskRef.IsCustomTask() {
		return ""
	}
	if task.TaskRef.Resolver == "" {
		return task.TaskRef.Name
	}
	params := Values(task.TaskRef.Params)
	inThisRepository := task.TaskRef.Resolver == "git" && params["url"] == "$(params.taskGitUrl)"
	name := path.Base(path.Dir(params["pathInRepo"]))
	if inThisRepository && params["pathInRepo"] == "tasks/"+File(name) {
		return name
	}
	return ""
}

// File is where the Task or Pipeline of a directory is, below tasks/ or pipelines/.
func File(name string) string { return name + "/" + name + ".yaml" }

// Param makes a string param.
func Param(name, value string) v1.Param {
	return v1.Param{Name: name, Value: *v1.NewStructuredValues(value)}
}

// Values returns the string params by name.
func Values(params v1.Params) map[string]string {
	values := map[string]string{}
	for _, param := range params {
		values[param.Name] = param.Value.StringVal
	}
	return values
}

// AllTasks returns a Pipeline's tasks, and then those of its finally.
func AllTasks(pipeline *v1.Pipeline) []v1.PipelineTask {
	return slices.Concat(pipeline.Spec.Tasks, pipeline.Spec.Finally)
}
