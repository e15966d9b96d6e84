// Package tekton reads, validates and writes Tekton's objects.
package tekton

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	v1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"
	"go.yaml.in/yaml/v3"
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
	if object.GetName() == "" && object.GetGenerateName() != "" { // The API server names it before the webhook sees it.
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
	params := map[string]string{}
	for _, param := range task.TaskRef.Params {
		params[param.Name] = param.Value.StringVal
	}
	switch name := path.Base(path.Dir(params["pathInRepo"])); {
	case task.TaskRef.Resolver == "":
		return task.TaskRef.Name
	case task.TaskRef.Resolver == "git" && params["url"] == "$(params.taskGitUrl)" && params["pathInRepo"] == "tasks/"+File(name):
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

// Render writes an object as YAML for people: fields in their declared order, and none that is empty.
func Render(object any) ([]byte, error) {
	text, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	var root yaml.Node
	if err := yaml.Unmarshal(text, &root); err != nil {
		return nil, err
	}
	tidy(&root)
	// Go's types have kind before apiVersion.
	if top := root.Content[0].Content; len(top) > 3 && top[2].Value == "apiVersion" {
		top[0], top[1], top[2], top[3] = top[2], top[3], top[0], top[1]
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err = encoder.Encode(&root)
	return out.Bytes(), err
}

// Kubernetes reads YAML 1.1, in which these are not text.
var oldBoolean = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off)$`)

func tidy(node *yaml.Node) {
	if !oldBoolean.MatchString(node.Value) {
		node.Style = 0
	}
	for _, child := range node.Content {
		tidy(child)
	}
	for i := len(node.Content) - 2; node.Kind == yaml.MappingNode && i >= 0; i -= 2 {
		key, value := node.Content[i], node.Content[i+1]
		if value.Tag == "!!null" || value.Kind == yaml.MappingNode && len(value.Content) == 0 && key.Value != "emptyDir" {
			node.Content = slices.Delete(node.Content, i, i+2)
		}
	}
}
