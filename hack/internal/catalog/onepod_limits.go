package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	pipelinev1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/nightshift/nightshift/hack/internal/tekton"
)

// A podCandidate is a Pipeline that is to become one pod, with the facts that several checks need.
type podCandidate struct {
	*Catalog
	order []pipelinev1.PipelineTask
	// conditions are by task. mayFail has the tasks with onError: continue.
	conditions map[string]pipelinev1.WhenExpressions
	mayFail    map[string]bool
}

// checkFitsOnePod names the first feature with which steps would not do what the tasks do.
func (c *Catalog) checkFitsOnePod(pipeline *pipelinev1.Pipeline, order []pipelinev1.PipelineTask) error {
	j := podCandidate{Catalog: c, order: order, conditions: conditionsOf(order), mayFail: map[string]bool{}}
	for _, use := range order {
		j.mayFail[use.Name] = use.OnError == pipelinev1.PipelineTaskContinue
	}
	for i, use := range order {
		err := cmp.Or(j.checkFields(use), j.checkInline(use), j.checkResultsUsed(use), j.checkConditions(use),
			j.checkNeeds(use), j.checkDocuments(i))
		if err != nil {
			return fmt.Errorf("task %s %w", use.Name, err)
		}
	}
	for _, use := range pipeline.Spec.Finally {
		if err := j.checkFinally(use); err != nil {
			return fmt.Errorf("the finally task %s %w", use.Name, err)
		}
	}
	for _, result := range pipeline.Spec.Results {
		for _, ref := range tekton.ResultsOf(result) {
			if len(j.conditions[ref.PipelineTask]) > 0 {
				return fmt.Errorf("task %s can be skipped by when, and Tekton would then fail the run for lack of "+
					"the Pipeline's result %s", ref.PipelineTask, result.Name)
			}
		}
	}
	return nil
}

func notInSteps(feature string) error {
	return fmt.Errorf("uses %s, which steps cannot express", feature)
}

func (j podCandidate) checkFields(use pipelinev1.PipelineTask) error {
	other := tekton.OtherField(use,
		"name", "displayName", "description", "taskRef", "taskSpec", "runAfter", "params", "when", "timeout", "onError")
	isNotText := func(param pipelinev1.Param) bool { return param.Value.Type != pipelinev1.ParamTypeString }
	switch {
	case other != "":
		return notInSteps(other)
	case use.TaskSpec == nil && j.ours(use) == nil:
		return errors.New("has a taskRef to a Task that is not built here, whose steps are not known")
	case slices.ContainsFunc(use.Params, isNotText):
		return notInSteps("a param that is an array or an object")
	case use.Timeout != nil && j.mayFail[use.Name]:
		return errors.New("has both timeout and onError, and a step that runs out of time always fails its pod")
	case len(use.Name) > longestName:
		return errors.New("has a name that is too long for a step")
	case tekton.Find(use, retryCount) != nil:
		return notInSteps("$(context.pipelineTask.retries)")
	}
	return nil
}

var (
	retryCount = regexp.MustCompile(`\$\(context\.pipelineTask\.`)
	// ownPod matches the names that would mean something else in a shared pod.
	ownPod = regexp.MustCompile(`\$\(steps?\.|\$\(artifacts\.|\$\(context\.task\.name\)|/tekton/(steps|results)`)
)

func (j podCandidate) checkInline(use pipelinev1.PipelineTask) error {
	if use.TaskSpec == nil {
		return nil
	}
	// A result of unknown size could outgrow its share of the pod.
	if other := tekton.OtherField(use.TaskSpec, "displayName", "description", "params", "steps", "volumes"); other != "" {
		return notInSteps(other + " in a taskSpec")
	}
	if found := tekton.Find(use.TaskSpec, ownPod); found != nil {
		return fmt.Errorf("mentions %s in its taskSpec, which means something else in a shared pod", found[0][0])
	}
	steps := use.TaskSpec.Steps
	for _, step := range steps {
		other := tekton.OtherField(step, "name", "displayName", "image", "imagePullPolicy", "command", "args", "script",
			"env", "envFrom", "workingDir", "volumeMounts", "computeResources", "securityContext", "timeout", "onError", "when")
		switch {
		case other != "":
			return notInSteps(other + " in a step of a taskSpec")
		case use.Timeout != nil && (len(steps) > 1 || step.Timeout != nil || step.OnError == pipelinev1.Continue):
			return notInSteps("a timeout around a taskSpec with several steps, or with a timeout or onError of its own")
		case j.mayFail[use.Name] && (len(steps) > 1 || step.Timeout != nil):
			return notInSteps("onError around a taskSpec with several steps, or with a timeout of its own")
		}
	}
	if tekton.Find(use, artifactResult) != nil {
		return errors.New("is a taskSpec that takes a trusted artifact, and one pod makes none")
	}
	return nil
}

var artifactResult = regexp.MustCompile(`\.results\W+` + artifact + `\W`)

func (j podCandidate) checkResultsUsed(use pipelinev1.PipelineTask) error {
	for _, ref := range pipelinev1.PipelineTaskResultRefs(&use) {
		if j.mayFail[ref.PipelineTask] {
			return fmt.Errorf("needs a result of %s, whose onError lets it fail with its work half done", ref.PipelineTask)
		}
	}
	// Volumes are made before any step has a result.
	if resultsIn(j.volumesOf(use), use) != nil {
		return notInSteps("a result to choose what is mounted")
	}
	return nil
}

// resultsIn returns the matches of taskResult in a part of a Task, once it has the params that use gives it.
func resultsIn(part any, use pipelinev1.PipelineTask) [][]string {
	matches := tekton.Find(part, taskResult)
	for _, param := range use.Params {
		if tekton.Find(part, mentionOf(param.Name)) != nil {
			matches = append(matches, tekton.Find(param, taskResult)...)
		}
	}
	return matches
}

func (j podCandidate) checkConditions(use pipelinev1.PipelineTask) error {
	canBeSkipped := func(match []string) bool { return len(j.conditions[match[1]]) > 0 }
	// A step's conditions are all filled in before the first is asked.
	for _, match := range tekton.Find(use.When, taskResult) {
		if canBeSkipped(match) {
			return fmt.Errorf("has a when on a result of %s, which can be skipped itself", match[1])
		}
	}
	// Tekton skips a task with a false when for that reason alone, whatever happened to those before it.
	if len(use.When) > 0 && len(j.conditions[use.Name]) > len(use.When) {
		return errors.New("has a when, and can also be skipped because of another task's")
	}
	// For a task that lacks one result, Tekton fills in none, so its when may differ from the step's.
	if tekton.Find(use.When, taskResult) != nil && slices.ContainsFunc(tekton.Find(use, taskResult), canBeSkipped) {
		return errors.New("has a when on a result, and needs another of a task that can be skipped")
	}
	// The same goes for a step that lacks a result in its env or its own when: it might run when it should not.
	if use.TaskSpec != nil && tekton.Find(j.conditions[use.Name], taskResult) != nil {
		for _, step := range use.TaskSpec.Steps {
			if slices.ContainsFunc(resultsIn([]any{step.Env, step.When}, use), canBeSkipped) {
				return errors.New("has a result in a step's env or when, of a task that another result can skip")
			}
		}
	}
	return nil
}

// checkNeeds refuses an optional task that needs an object: if that is missing, the whole pod cannot start.
func (j podCandidate) checkNeeds(use pipelinev1.PipelineTask) error {
	if use.TaskSpec == nil || (len(j.conditions[use.Name]) == 0 && !j.mayFail[use.Name]) {
		return nil
	}
	if need := neededToStart(use.TaskSpec.TaskSpec); need != "" {
		return fmt.Errorf("can be skipped or may fail, but no step would start without %s: make that optional", need)
	}
	return nil
}

// neededToStart names an object of the cluster without which the pod of a Task would wait, or returns "".
func neededToStart(spec pipelinev1.TaskSpec) string {
	isRequired := func(optional *bool) bool { return optional == nil || !*optional }
	for _, volume := range spec.Volumes {
		switch {
		case volume.EmptyDir != nil, volume.DownwardAPI != nil:
		case volume.Secret != nil && !isRequired(volume.Secret.Optional):
		case volume.ConfigMap != nil && !isRequired(volume.ConfigMap.Optional):
		default:
			return "its volume " + volume.Name
		}
	}
	for _, step := range spec.Steps {
		for _, variable := range step.Env {
			from := cmp.Or(variable.ValueFrom, &corev1.EnvVarSource{})
			if (from.SecretKeyRef != nil && isRequired(from.SecretKeyRef.Optional)) ||
				(from.ConfigMapKeyRef != nil && isRequired(from.ConfigMapKeyRef.Optional)) {
				return "the source of its variable " + variable.Name
			}
		}
		for _, from := range step.EnvFrom {
			if (from.SecretRef != nil && isRequired(from.SecretRef.Optional)) ||
				(from.ConfigMapRef != nil && isRequired(from.ConfigMapRef.Optional)) {
				return "the source of its envFrom"
			}
		}
	}
	return ""
}

func (j podCandidate) volumesOf(use pipelinev1.PipelineTask) pipelinev1.Volumes {
	if task := j.ours(use); task != nil {
		return task.Spec.Volumes
	}
	if use.TaskSpec != nil {
		return use.TaskSpec.Volumes
	}
	return nil
}

// checkDocuments makes sure that the volume holds, when a step starts, what its task's artifact would.
func (j podCandidate) checkDocuments(position int) error {
	use := j.order[position]
	task := j.ours(use)
	if task == nil || !slices.Contains(task.Spec.Params.GetNames(), "dataDir") {
		return nil
	}
	params := tekton.Values(use.Params)
	if _, given := params["dataDir"]; given {
		return errors.New("is given a dataDir, and the steps share one")
	}
	want := ""
	for _, earlier := range j.order[:position] {
		reference := "$(tasks." + earlier.Name + ".results." + artifact + ")"
		if j.changesDocuments(earlier) || reference == params[artifact] {
			want = reference
		}
	}
	if params[artifact] != want {
		return fmt.Errorf("is not given %s as its %s, but would find those documents in the shared volume",
			cmp.Or(want, "nothing"), artifact)
	}
	return nil
}

func (j podCandidate) checkFinally(use pipelinev1.PipelineTask) error {
	if found := tekton.Find(use, tekton.TaskStatus); found != nil {
		return fmt.Errorf("uses %s, and a step has no %s of its own", found[0][0], found[0][2])
	}
	if tekton.Find(use, artifactResult) != nil {
		return errors.New("takes a trusted artifact, and one pod makes none")
	}
	// What $(tasks.status) can be with a pod for each task, where it is Succeeded in one pod.
	others := map[string]string{}
	for _, task := range j.order {
		if len(task.When) > 0 {
			others["Completed"] = "when"
		}
		if j.mayFail[task.Name] {
			others["Failed"] = "onError"
		}
	}
	for _, status := range slices.Sorted(maps.Keys(others)) {
		if dependsOnStatus(use, status, "Succeeded") {
			return fmt.Errorf("uses $(tasks.status), which %s can make %s where one pod makes it Succeeded",
				others[status], status)
		}
	}
	return nil
}

// dependsOnStatus reports whether a finally task could act differently on two values of $(tasks.status).
func dependsOnStatus(use pipelinev1.PipelineTask, a, b string) bool {
	const variable = "$(tasks.status)"
	use.When = slices.DeleteFunc(slices.Clone(use.When), func(condition pipelinev1.WhenExpression) bool {
		isPlain := condition.Input == variable && !strings.Contains(strings.Join(condition.Values, ""), "$(")
		return isPlain && slices.Contains(condition.Values, a) == slices.Contains(condition.Values, b)
	})
	return tekton.Find(use, regexp.MustCompile(regexp.QuoteMeta(variable))) != nil
}
