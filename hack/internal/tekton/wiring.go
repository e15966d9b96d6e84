package tekton

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"
	"github.com/tektoncd/pipeline/pkg/reconciler/pipeline/dag"
)

// Rounds groups the tasks of a Pipeline, except its finally, as Tekton would start them if each took equally long.
// The Pipeline must have come from Parse, which refuses a cycle.
func Rounds(pipeline *v1.Pipeline) (rounds [][]v1.PipelineTask) {
	tasks := v1.PipelineTaskList(pipeline.Spec.Tasks)
	graph, _ := dag.Build(tasks, tasks.Deps())
	var done []string
	for len(done) < len(tasks) {
		ready, _ := dag.GetCandidateTasks(graph, done...)
		round := slices.DeleteFunc(slices.Clone(tasks), func(t v1.PipelineTask) bool { return !ready.Has(t.Name) })
		rounds = append(rounds, round)
		done = append(done, ready.List()...)
	}
	return rounds
}

// ResultsOf returns the results of tasks that a Pipeline gives as its own.
func ResultsOf(result v1.PipelineResult) []*v1.ResultRef {
	expressions, _ := result.GetVarSubstitutionExpressions()
	for i, expression := range expressions {
		expressions[i] = strings.Replace(expression, "finally.", "tasks.", 1)
	}
	return v1.NewResultRefs(expressions)
}

// CheckWiring finds what Tekton notices only during a run, or never: a param that a Task lacks or needs, and a result
// that nothing declares. tasks holds the Task of each pipeline task whose Task is known.
func CheckWiring(pipeline *v1.Pipeline, tasks map[string]*v1.Task) error {
	var problems []error
	for _, use := range AllTasks(pipeline) {
		for _, ref := range v1.PipelineTaskResultRefs(&use) {
			problems = append(problems, checkResult("task "+use.Name, ref, tasks[ref.PipelineTask]))
		}
		if task := tasks[use.Name]; task != nil {
			problems = append(problems, checkParams(use, task))
		}
	}
	for _, result := range pipeline.Spec.Results {
		for _, ref := range ResultsOf(result) {
			problems = append(problems, checkResult("the Pipeline's result "+result.Name, ref, tasks[ref.PipelineTask]))
		}
	}
	return errors.Join(problems...)
}

// checkResult fails if source is known, and does not declare the result that user needs.
func checkResult(user string, ref *v1.ResultRef, source *v1.Task) error {
	isNeeded := func(r v1.TaskResult) bool { return r.Name == ref.Result }
	if source == nil || slices.ContainsFunc(source.Spec.Results, isNeeded) {
		return nil
	}
	return fmt.Errorf("%s needs the result %s of %s, which declares no such result", user, ref.Result, ref.PipelineTask)
}

func checkParams(use v1.PipelineTask, task *v1.Task) error {
	var problems []error
	given := use.Params.ExtractNames().Union(use.Matrix.GetAllParams().ExtractNames())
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
