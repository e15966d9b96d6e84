package rehearsal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	v1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"
	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/hack/internal/tekton"
)

// resolveTasks returns the Task of each pipeline task that is not skipped.
func (r Rehearsal) resolveTasks(ctx context.Context) (map[string]*v1.Task, error) {
	spec := r.Pipeline.Spec
	err := errors.Join(
		onlyFields(spec, "displayName", "description", "params", "results", "tasks"),
		onlyStrings(spec.Params))
	if err != nil {
		return nil, fmt.Errorf("the Pipeline %w", err)
	}
	tasks := map[string]*v1.Task{}
	unknown := slices.Clone(r.Skip)
	var names []string
	for _, use := range spec.Tasks {
		names = append(names, use.Name)
		isUse := func(name string) bool { return name == use.Name || name == tekton.TaskName(use) }
		unknown = slices.DeleteFunc(unknown, isUse)
		if slices.ContainsFunc(r.Skip, isUse) {
			continue
		}
		task, err := r.resolve(ctx, use)
		if err != nil {
			return nil, fmt.Errorf("task %s %w", use.Name, err)
		}
		tasks[use.Name] = task
	}
	if len(unknown) > 0 {
		return nil, fmt.Errorf("there is no task %q to skip; the Pipeline has %s", unknown[0], strings.Join(names, ", "))
	}
	return tasks, tekton.CheckWiring(r.Pipeline, tasks)
}

func (r Rehearsal) resolve(ctx context.Context, use v1.PipelineTask) (*v1.Task, error) {
	if err := onlyFields(use, "name", "displayName", "description", "taskRef", "runAfter", "params"); err != nil {
		return nil, err
	}
	for _, param := range use.Params {
		if param.Value.Type != v1.ParamTypeString {
			return nil, notModelled(fmt.Sprintf("the %s param %s", param.Value.Type, param.Name))
		}
	}
	name := tekton.TaskName(use)
	if name == "" {
		return nil, fmt.Errorf("is not one of nightshift's: it comes from elsewhere through the %s resolver, "+
			"so leave it out with --skip %s", use.TaskRef.Resolver, use.Name)
	}
	text, err := fs.ReadFile(r.Tasks, tekton.File(name))
	if err != nil {
		return nil, fmt.Errorf("refers to the Task %s, and there is no tasks/%s: if it is new, run make generate",
			name, tekton.File(name))
	}
	task, err := tekton.Parse[v1.Task](ctx, text)
	if err != nil {
		return nil, fmt.Errorf("refers to a broken Task: %w", err)
	}
	if len(task.Spec.Steps) != 1 {
		return nil, notModelled("several steps")
	}
	return task, errors.Join(
		onlyFields(task.Spec, "displayName", "description", "params", "results", "steps", "volumes"),
		onlyStrings(task.Spec.Params),
		onlyFields(task.Spec.Steps[0],
			"name", "image", "command", "args", "env", "volumeMounts", "computeResources", "securityContext"))
}

func notModelled(feature string) error {
	return fmt.Errorf("uses %s, which a rehearsal does not model: try it on a cluster", feature)
}

func onlyFields(object any, modelled ...string) error {
	text, err := json.Marshal(object)
	for _, field := range gjson.GetBytes(text, "@keys").Array() {
		if !slices.Contains(modelled, field.Str) {
			return notModelled(field.Str)
		}
	}
	return err
}

func onlyStrings(params v1.ParamSpecs) error {
	for _, param := range params {
		if param.Type != v1.ParamTypeString {
			return notModelled(fmt.Sprintf("the %s param %s", param.Type, param.Name))
		}
	}
	return nil
}
