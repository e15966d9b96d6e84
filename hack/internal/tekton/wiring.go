package tekton

import (
	"errors"
	"fmt"
	"slices"

	v1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"
	"github.com/tektoncd/pipeline/pkg/reconciler/pipeline/dag"
)

// Order returns a Pipeline's tasks in an order in which Tekton could run them.
func Order(pipeline *v1.Pipeline) (order []v1.PipelineTask, err error) {
	tasks := v1.PipelineTaskList(pipeline.Spec.Tasks)
	graph, err := dag.Build(tasks, tasks.Deps())
	if err != nil {
		return nil, err
	}
	var done []string
	for range tasks {
		ready, err := dag.GetCandidateTasks(graph, done...)
		if err != nil {
			return nil, err
		}
		next := tasks[slices.IndexFunc(tasks, func(t v1.PipelineTask) bool { return ready.Has(t.Name) })]
		order = append(order, next)
		done = append(done, next.Name)
	}
	return order, nil
}

// CheckWiring finds what Tekton notices only during a run, or never: a param that a Task lacks or needs, and a result
// that nothing declares. tasks holds the Task of each pipeline task that runs.
func CheckWiring(pipeline *v1.Pipeline, tasks map[string]*v1.Task) error {
	var problems []error
	for _, use := range pipeline.Spec.Tasks {
		task := tasks[use.Name]
		if task == nil {
			continue
		}
		for _, ref := range v1.PipelineTaskResultRefs(&use) {
			problems = append(problems, checkResult("task "+use.Name, ref, tasks[ref.PipelineTask]))
		}
		problems = append(problems, checkParams(use, task))
	}
	for _, result := range pipeline.Spec.Results {
		expressions, _ := result.GetVarSubstitutionExpressions()
		for _, ref := range v1.NewResultRefs(expressions) {
			// Tekton leaves out a Pipeline's result whose task did not run.
			if source := tasks[ref.PipelineTask]; source != nil {
				problems = append(problems, checkResult("the Pipeline's result "+result.Name, ref, source))
			}
		}
	}
	return errors.Join(problems...)
}

// checkResult fails unless source declares the result that user needs. source is nil if it does not run.
func checkResult(user string, ref *v1.ResultRef, source *v1.Task) error {
	need := fmt.Sprintf("%s needs the result %s of %s", user, ref.Result, ref.PipelineTask)
	if source == nil {
		return fmt.Errorf("%s, which does not run", need)
	}
	if !slices.ContainsFunc(source.Spec.Results, func(r v1.TaskResult) bool { return r.Name == ref.Result }) {
		return fmt.Errorf("%s, which declares no such result", need)
	}
	return nil
}

func checkParams(use v1.PipelineTask, task *v1.Task) error {
	var problems []error
	given := use.Params.ExtractNames()
	for _, param := range task.Spec.Params {
		if param.Default == nil && !given.Has(param.Name) {
			problems = append(problems, fmt.Errorf("task %s is not given its required param %s", use.Name, param.Name))
		}
	}
	declared := task.Spec.Params.GetNames()
	for _, name := range given.List() {
		if !slices.Contains(declared, name) {
			problems = append(problems,
				fmt.Errorf("task %s is given the param %s, which the Task %s does not have", use.Name, name, task.Name))
		}
	}
	return errors.Join(problems...)
}
