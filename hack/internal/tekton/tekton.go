// Package tekton reads, validates and writes Tekton's objects.
package tekton

import (
	"context"
	"fmt"
	"path"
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

// TaskName returns the name of the Task of this catalog that a pipeline task refers to, or "" if it is another's.
func TaskName(task v1.PipelineTask) string {
	if task.TaskRef == nil {
		return ""
	}
	if task.TaskRef.Resolver == "" {
		return task.TaskRef.Name
	}
	params := map[string]string{}
	for _, param := range task.TaskRef.Params {
		params[param.Name] = param.Value.StringVal
	}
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
