package catalog

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	pipelinev1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/nightshift/nightshift/hack/internal/tekton"
)

const (
	// podTask is the name of the one task whose steps the others become.
	podTask = "release"
	// artifact is the param and the result through which tasks hand their documents on.
	artifact = "sourceDataArtifact"
)

// inOnePod makes the tasks of a Pipeline the steps of one Task. Its finally stays a finally. The error names a feature
// with which one pod could have another outcome.
func (c *Catalog) inOnePod(ctx context.Context, source *pipelinev1.Pipeline) (*pipelinev1.Pipeline, error) {
	order := c.stepOrder(source)
	if err := c.checkFitsOnePod(source, order); err != nil {
		return nil, err
	}
	pipeline := source.DeepCopy()
	pipeline.Name += singlePod
	if name := pipeline.Annotations["tekton.dev/displayName"]; name != "" {
		pipeline.Annotations["tekton.dev/displayName"] = name + ", in one pod"
	}
	pipeline.Spec.Description += "\n\nThe tasks are steps of one pod and share a volume, " +
		"so no artifact registry or push secret is needed."

	pod := &onePod{PipelineTask: pipelinev1.PipelineTask{Name: podTask, TaskSpec: &pipelinev1.EmbeddedTask{}}}
	conditions := conditionsOf(order)
	for _, use := range order {
		use.When = conditions[use.Name]
		if task := c.ours(use); task != nil {
			pod.addOurs(use, task.Spec)
		} else {
			pod.addInline(use, source.Spec.Params)
		}
	}
	if err := pod.shareResultsBudget(); err != nil {
		return nil, err
	}
	pod.exposeResults(pipeline, order)
	pipeline.Spec.Tasks = nil
	pipeline = c.writeTasksIn(pipeline)
	pod.declareParams(pipeline)
	pipeline.Spec.Tasks = []pipelinev1.PipelineTask{pod.PipelineTask}

	// Tekton allows the results of steps in fewer places than those of tasks: not in a script, for one.
	if _, err := render(ctx, "", pipeline); err != nil {
		return nil, fmt.Errorf("as steps of one pod, %w", err)
	}
	return pipeline, nil
}

// stepOrder puts tasks that would start together in the order that keeps their effects: tag-image first, since a
// neighbour's failure would not have stopped it, and last those that change the documents which the others read.
func (c *Catalog) stepOrder(pipeline *pipelinev1.Pipeline) (order []pipelinev1.PipelineTask) {
	rank := func(use pipelinev1.PipelineTask) int {
		switch {
		case tekton.TaskName(use) == "tag-image":
			return 0
		case c.changesDocuments(use):
			return 2
		}
		return 1
	}
	for _, round := range tekton.Rounds(pipeline) {
		slices.SortStableFunc(round, func(a, b pipelinev1.PipelineTask) int { return cmp.Compare(rank(a), rank(b)) })
		order = append(order, round...)
	}
	return order
}

// changesDocuments is false for tag-image, which only adds its own report.
func (c *Catalog) changesDocuments(use pipelinev1.PipelineTask) bool {
	task := c.ours(use)
	isArtifact := func(result pipelinev1.TaskResult) bool { return result.Name == artifact }
	return task != nil && task.Name != "tag-image" && slices.ContainsFunc(task.Spec.Results, isArtifact)
}

// conditionsOf returns what must hold for each task to run. Tekton skips a task that needs a result of one which its
// when has skipped, and then all that come after that task. Steps have no such rule, so they inherit the conditions.
func conditionsOf(order []pipelinev1.PipelineTask) map[string]pipelinev1.WhenExpressions {
	all := map[string]pipelinev1.WhenExpressions{}
	inherited := map[string]pipelinev1.WhenExpressions{}
	for _, use := range order {
		var conditions pipelinev1.WhenExpressions
		for _, parent := range use.RunAfter {
			conditions = addMissing(conditions, inherited[parent]...)
		}
		for _, ref := range pipelinev1.PipelineTaskResultRefs(&use) {
			conditions = addMissing(conditions, all[ref.PipelineTask]...)
		}
		// Tekton checks a task's own when first. If that skips it, the tasks that only run after it still run.
		// checkConditions makes sure that its own when includes every condition that it inherits.
		if len(use.When) == 0 {
			inherited[use.Name] = conditions
		}
		all[use.Name] = addMissing(slices.Clone(conditions), use.When...)
	}
	return all
}

func addMissing[T any](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.ContainsFunc(list, func(other T) bool { return reflect.DeepEqual(other, item) }) {
			list = append(list, item)
		}
	}
	return list
}

// A onePod is the task that is being put together.
type onePod struct {
	pipelinev1.PipelineTask
	// ours are the indexes of the steps that run one of our tasks.
	ours []int
}

// Tekton passes results between steps as between tasks, with "steps" in place of "tasks".
func resultsOfSteps(text string) string { return strings.ReplaceAll(text, "$(tasks.", "$(steps.") }

func (p *onePod) addOurs(use pipelinev1.PipelineTask, spec pipelinev1.TaskSpec) {
	values := tekton.Defaults(spec.Params)
	for _, param := range use.Params {
		values.Add("params", param.Name, resultsOfSteps(param.Value.StringVal))
	}
	// The steps share a volume, so they hand on no artifact.
	values.Add("params", "ociStorage", "empty")
	values.Add("params", artifact, "")

	step := tekton.MapText(spec.Steps[0], values.Apply)
	step.Name = use.Name
	if i := slices.Index(step.Args, resultsFlag+"/tekton/results"); i >= 0 {
		step.Args[i] = resultsFlag + "/tekton/steps/step-" + step.Name + "/results"
	}
	for _, result := range spec.Results {
		step.Results = append(step.Results, pipelinev1.StepResult{Name: result.Name, Type: result.Type})
	}
	p.ours = append(p.ours, len(p.TaskSpec.Steps))
	p.add(use, []pipelinev1.Step{step}, tekton.MapText(spec.Volumes, values.Apply), true)
}

func (p *onePod) addInline(use pipelinev1.PipelineTask, ofPipeline pipelinev1.ParamSpecs) {
	// A param of the Pipeline replaces a default of the same name, and is left for Tekton to fill in.
	isShadowed := func(param pipelinev1.ParamSpec) bool { return slices.Contains(ofPipeline.GetNames(), param.Name) }
	values := tekton.Defaults(slices.DeleteFunc(slices.Clone(use.TaskSpec.Params), isShadowed))
	for _, param := range use.Params {
		values.Add("params", param.Name, param.Value.StringVal)
	}
	fillIn := func(text string) string { return resultsOfSteps(values.Apply(text)) }
	steps := tekton.MapText(use.TaskSpec.Steps, fillIn)
	for i := range steps {
		if len(steps) == 1 {
			steps[i].Name = use.Name
		} else {
			steps[i].Name = use.Name + "-" + cmp.Or(steps[i].Name, strconv.Itoa(i))
		}
	}
	p.add(use, steps, tekton.MapText(use.TaskSpec.Volumes, fillIn), false)
}

// add appends the steps of a task. With share, a volume that the pod has already is not added again.
func (p *onePod) add(use pipelinev1.PipelineTask, steps []pipelinev1.Step, volumes []corev1.Volume, share bool) {
	spec := &p.TaskSpec.TaskSpec
	names := map[string]string{}
	for _, volume := range volumes {
		i := slices.IndexFunc(spec.Volumes, func(other corev1.Volume) bool { return other.Name == volume.Name })
		if !share || (i >= 0 && !reflect.DeepEqual(spec.Volumes[i], volume)) {
			names[volume.Name] = use.Name + "-" + volume.Name
			volume.Name = names[volume.Name]
		}
		spec.Volumes = addMissing(spec.Volumes, volume)
	}
	for _, step := range steps {
		for i, mount := range step.VolumeMounts {
			step.VolumeMounts[i].Name = cmp.Or(names[mount.Name], mount.Name)
		}
		step.When = slices.Concat(tekton.MapText(use.When, resultsOfSteps), step.When)
		step.Timeout = cmp.Or(use.Timeout, step.Timeout)
		if use.OnError == pipelinev1.PipelineTaskContinue {
			step.OnError = pipelinev1.Continue
		}
		spec.Steps = append(spec.Steps, step)
	}
}

// shareResultsBudget tells our steps what their results may take, if that is less than usual. The kubelet shares 12 KiB
// evenly among all of a pod's containers.
func (p *onePod) shareResultsBudget() error {
	const (
		wholePod   = 12 << 10
		tektonsOwn = 148
		usual      = 1900
		// collect-data's results cannot be shortened, and take this much with the longest names.
		least = 1200
	)
	steps := p.TaskSpec.Steps
	containers := len(steps) + 1 // Tekton adds one that prepares the pod, and one each for these two features.
	if slices.ContainsFunc(steps, func(s pipelinev1.Step) bool { return s.Script != "" }) {
		containers++
	}
	if slices.ContainsFunc(steps, func(s pipelinev1.Step) bool { return s.WorkingDir != "" }) {
		containers++
	}
	budget := wholePod/containers - tektonsOwn
	if budget < least {
		return fmt.Errorf("its %d containers would leave each step %d bytes for results, and collect-data may need %d",
			containers, budget, least)
	}
	if budget < usual {
		for _, i := range p.ours {
			steps[i].Env = append(steps[i].Env, corev1.EnvVar{Name: "NIGHTSHIFT_RESULTS_BUDGET", Value: strconv.Itoa(budget)})
		}
	}
	return nil
}

var taskResult = regexp.MustCompile(`\$\(tasks\.([^.()]+)\.results\.([^.()]+)\)`)

// exposeResults makes a result of the pod out of each step's result that the Pipeline or its finally uses.
func (p *onePod) exposeResults(pipeline *pipelinev1.Pipeline, order []pipelinev1.PipelineTask) {
	expose := func(text string) string {
		return taskResult.ReplaceAllStringFunc(text, func(reference string) string {
			match := taskResult.FindStringSubmatch(reference)
			if !slices.ContainsFunc(order, func(use pipelinev1.PipelineTask) bool { return use.Name == match[1] }) {
				return reference
			}
			result := pipelinev1.TaskResult{
				Name: match[1] + "-" + match[2], Type: pipelinev1.ResultsTypeString,
				Value: pipelinev1.NewStructuredValues(resultsOfSteps(reference)),
			}
			p.TaskSpec.Results = addMissing(p.TaskSpec.Results, result)
			return "$(tasks." + podTask + ".results." + result.Name + ")"
		})
	}
	pipeline.Spec.Results = tekton.MapText(pipeline.Spec.Results, expose)
	pipeline.Spec.Finally = tekton.MapText(pipeline.Spec.Finally, expose)
}

// declareParams passes the pod the Pipeline's params. Those that are not text reach it without being declared.
func (p *onePod) declareParams(pipeline *pipelinev1.Pipeline) {
	for i, param := range pipeline.Spec.Params {
		isOfPods := slices.Contains([]string{"ociStorage", "taskGitUrl", "taskGitRevision"}, param.Name)
		switch {
		case isOfPods && tekton.Find([]any{p.TaskSpec, pipeline.Spec.Finally}, mentionOf(param.Name)) == nil:
			pipeline.Spec.Params[i].Description = "Not used in one pod."
		case param.Type == pipelinev1.ParamTypeString:
			p.TaskSpec.Params = append(p.TaskSpec.Params, pipelinev1.ParamSpec{Name: param.Name, Type: param.Type})
			p.Params = append(p.Params, tekton.Param(param.Name, "$(params."+param.Name+")"))
		}
	}
}

// mentionOf matches a use of a param, in any spelling.
func mentionOf(param string) *regexp.Regexp {
	return regexp.MustCompile(`\$\(params(\.|\[['"])` + regexp.QuoteMeta(param) + `[)'"]`)
}
