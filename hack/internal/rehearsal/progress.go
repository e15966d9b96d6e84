package rehearsal

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"

	v1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"

	"github.com/nightshift/nightshift/hack/internal/tekton"
)

// progress is a rehearsal under way. It decides, by Tekton's rules, which task runs.
type progress struct {
	Rehearsal
	// tasks has those that can be run here.
	tasks     map[string]*v1.Task
	variables tekton.Variables
	report    *Report
	done      map[string]TaskReport
}

// take runs or skips a task, and notes the outcome. stopping says that the run has failed already.
func (p *progress) take(ctx context.Context, use v1.PipelineTask, stopping bool) error {
	outcome := TaskReport{Name: use.Name}
	var err error
	switch {
	case p.isLeftOut(use):
		outcome.Outcome, outcome.Reason = Skipped, leftOut
	case stopping:
		outcome.Outcome = NotRun
	default:
		outcome.Outcome, outcome.Reason, err = p.whyNotRun(use)
	}
	if err == nil && outcome.Outcome == "" {
		outcome, err = p.runTask(ctx, use, p.tasks[use.Name], p.variables)
	}
	if err != nil {
		return fmt.Errorf("task %s: %w", use.Name, err)
	}

	if outcome.Outcome == Failed {
		outcome.Ignored = use.OnError == v1.PipelineTaskContinue
		p.report.Succeeded = p.report.Succeeded && outcome.Ignored
	}
	for name, value := range outcome.Results {
		p.variables.Add("tasks."+use.Name+".results", name, value)
	}
	p.done[use.Name] = outcome
	p.report.Tasks = append(p.report.Tasks, outcome)
	if p.Finished != nil {
		p.Finished(outcome)
	}
	return nil
}

// If a task was skipped for one of these reasons, the tasks that only run after it still run.
const (
	leftOut     = "it was left out"
	whenIsFalse = "its when is false"
)

// whyNotRun returns the outcome of a task that is not run, and the reason. The outcome is "" if it is to be run.
func (p *progress) whyNotRun(use v1.PipelineTask) (outcome, reason string, err error) {
	var missing, unknown *v1.ResultRef
	for _, ref := range v1.PipelineTaskResultRefs(&use) {
		switch p.done[ref.PipelineTask].Outcome {
		case Skipped, NotRun:
			missing = ref
		case NotRehearsed:
			unknown = ref
		}
	}
	if p.isRuledOut(use, missing != nil) {
		return Skipped, whenIsFalse, nil
	}
	for _, name := range use.RunAfter {
		if parent := p.done[name]; parent.Outcome == Skipped && parent.Reason != whenIsFalse && parent.Reason != leftOut {
			return Skipped, "it comes after " + name + ", which was skipped", nil
		}
	}
	switch {
	case missing != nil:
		return Skipped, "it needs a result of " + missing.PipelineTask + ", which did not run", nil
	case p.tasks[use.Name] == nil:
		return NotRehearsed, "it is no Go task of this repository, so try it on a cluster", nil
	case unknown != nil:
		return "", "", fmt.Errorf("it needs the result %s of %s, which is not rehearsed: try the Pipeline on a cluster",
			unknown.Result, unknown.PipelineTask)
	case !p.knowsAllOf(use):
		return NotRehearsed, "it asks how a task went that was not rehearsed", nil
	}
	return "", "", nil
}

// isRuledOut reports whether one of a task's conditions is known to be false. If a task lacks one of the results that
// it uses, Tekton fills in none, and compares their names as they are written.
func (p *progress) isRuledOut(use v1.PipelineTask, lacksAResult bool) bool {
	variables := p.variables
	if lacksAResult {
		variables = maps.Clone(variables)
		maps.DeleteFunc(variables, func(name, _ string) bool { return resultName.MatchString(name) })
	}
	return slices.ContainsFunc(use.When, func(condition v1.WhenExpression) bool {
		filledIn := v1.WhenExpressions{tekton.MapText(condition, variables.Apply)}
		return (lacksAResult || p.knowsAllOf(condition)) && !filledIn.AllowsExecution(nil)
	})
}

var (
	taskVariable = regexp.MustCompile(`\$\((tasks\.[^()]+)\)`)
	resultName   = regexp.MustCompile(`^tasks\.[^.]+\.results\W`)
)

// knowsAllOf reports whether every result and status that object mentions has a value.
func (p *progress) knowsAllOf(object any) bool {
	return !slices.ContainsFunc(tekton.Find(object, taskVariable), func(match []string) bool {
		_, known := p.variables[match[1]]
		return !known
	})
}

// beginFinally sets the variables that tell a finally task how the others went.
func (p *progress) beginFinally() {
	overall := "Succeeded"
	for _, task := range p.report.Tasks {
		status, reason := "None", ""
		switch {
		case task.Outcome == NotRehearsed:
			continue
		case task.Outcome == Succeeded:
			status, reason = "Succeeded", "Succeeded"
		case task.Ignored:
			status, reason, overall = "Failed", "FailureIgnored", "Failed"
		case task.Outcome == Failed:
			status, reason, overall = "Failed", "StepFailed", "Failed"
		case overall != "Failed":
			overall = "Completed"
		}
		p.variables["tasks."+task.Name+".status"] = status
		p.variables["tasks."+task.Name+".reason"] = reason
	}
	p.variables["tasks.status"] = overall
}
