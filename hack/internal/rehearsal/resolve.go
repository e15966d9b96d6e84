package rehearsal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	v1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"

	"github.com/nightshift/nightshift/hack/internal/tekton"
)

// resolveTasks returns the Task of each pipeline task that can be run here.
func (r Rehearsal) resolveTasks(ctx context.Context) (map[string]*v1.Task, error) {
	spec := r.Pipeline.Spec
	err := errors.Join(
		onlyFields(spec, "displayName", "description", "params", "results", "tasks", "finally"),
		onlyStrings(spec.Params))
	if err != nil {
		return nil, fmt.Errorf("the Pipeline %w", err)
	}
	if err := r.checkLeftOut(); err != nil {
		return nil, err
	}
	tasks := map[string]*v1.Task{}
	for _, use := range tekton.AllTasks(r.Pipeline) {
		if r.isLeftOut(use) {
			continue
		}
		if tasks[use.Name], err = r.resolve(ctx, use); err != nil {
			return nil, fmt.Errorf("task %s %w", use.Name, err)
		}
	}
	return tasks, tekton.CheckWiring(r.Pipeline, tasks)
}

func isCalled(use v1.PipelineTask, name string) bool {
	return name == use.Name || name == tekton.TaskName(use)
}

func (r Rehearsal) isLeftOut(use v1.PipelineTask) bool {
	return slices.ContainsFunc(r.Skip, func(name string) bool { return isCalled(use, name) })
}

// checkLeftOut refuses to skip a task that is not there, or one whose results another needs.
func (r Rehearsal) checkLeftOut() error {
	all := tekton.AllTasks(r.Pipeline)
	var names []string
	leftOut := map[string]bool{}
	for _, use := range all {
		names = append(names, use.Name)
		leftOut[use.Name] = r.isLeftOut(use)
	}
	for _, name := range r.Skip {
		if !slices.ContainsFunc(all, func(use v1.PipelineTask) bool { return isCalled(use, name) }) {
			return fmt.Errorf("there is no task %q to skip; the Pipeline has %s", name, strings.Join(names, ", "))
		}
	}
	for _, use := range r.Pipeline.Spec.Tasks {
		for _, ref := range v1.PipelineTaskResultRefs(&use) {
			if leftOut[ref.PipelineTask] && !leftOut[use.Name] {
				return fmt.Errorf("task %s needs the result %s of %s, which does not run", use.Name, ref.Result, ref.PipelineTask)
			}
		}
	}
	return nil
}

// resolve returns nil for a Task that is not the program of a directory of tasks/.
func (r Rehearsal) resolve(ctx context.Context, use v1.PipelineTask) (*v1.Task, error) {
	err := onlyFields(use, "name", "displayName", "description", "taskRef", "taskSpec", "runAfter", "params",
		"when", "onError", "retries", "timeout")
	name := tekton.TaskName(use)
	if err != nil || name == "" {
		return nil, err
	}
	text, err := fs.ReadFile(r.Tasks, tekton.File(name))
	if err != nil && use.TaskRef.Resolver != "" {
		return nil, fmt.Errorf("refers to the Task %s, and there is no tasks/%s: if it is new, run make generate",
			name, tekton.File(name))
	}
	if !bytes.HasPrefix(text, []byte("# Generated from main.go")) {
		return nil, nil
	}
	for _, param := range use.Params {
		if param.Value.Type != v1.ParamTypeString {
			return nil, notModelled(fmt.Sprintf("the %s param %s", param.Value.Type, param.Name))
		}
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
	if other := tekton.OtherField(object, modelled...); other != "" {
		return notModelled(other)
	}
	return nil
}

func onlyStrings(params v1.ParamSpecs) error {
	for _, param := range params {
		if param.Type != v1.ParamTypeString {
			return notModelled(fmt.Sprintf("the %s param %s", param.Type, param.Name))
		}
	}
	return nil
}
