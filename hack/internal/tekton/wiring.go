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
		order, done = append(order, next), append(done, next.Name)
	}
	return order, nil
}

// CheckWiring finds what Tekton notices only during a run, or never: a param that a Task lacks or needs, and a result
// that nothing declares. tasks holds the Task of each pipeline task that runs.
func CheckWiring(pipeline *v1.Pipeline, tasks map[string]*v1.Task) error {
	var problems []error
	checkRefs := func(user string, refs []*v1.ResultRef) {
		for _, ref := range refs {
			if task := tasks[ref.PipelineTask]; task == nil {
				problems = append(problems, fmt.Errorf("%s needs the result %s of %s, which does not run", user, ref.Result, ref.PipelineTask))
			} else if !slices.ContainsFunc(task.Spec.Results, func(r v1.TaskResult) bool { return r.Name == ref.Result }) {
				problems = append(problems, fmt.Errorf("%s needs the result %s of %s, which declares no such result", user, ref.Result, ref.PipelineTask))
			}
		}
	}
	for _, use := range pipeline.Spec.Tasks {
		task := tasks[use.Name]
		if task == nil {
			continue
		}
		checkRefs("task "+use.Name, v1.PipelineTaskResultRefs(&use))
		given := use.Params.ExtractNames()
		for _, param := range task.Spec.Params {
			if param.Default == nil && !given.Has(param.Name) {
				problems = append(problems, fmt.Errorf("task %s is not given its required param %s", use.Name, param.Name))
			}
			given.Delete(param.Name)
		}
		for _, name := range given.List() {
			problems = append(problems, fmt.Errorf("task %s is given the param %s, which the Task %s does not have", use.Name, name, task.Name))
		}
	}
	for _, result := range pipeline.Spec.Results {
		expressions, _ := result.GetVarSubstitutionExpressions()
		refs := v1.NewResultRefs(expressions)
		// Tekton leaves out a Pipeline's result whose task did not run.
		checkRefs("the Pipeline's result "+result.Name, slices.DeleteFunc(refs, func(r *v1.ResultRef) bool { return tasks[r.PipelineTask] == nil }))
	}
	return errors.Join(problems...)
}
