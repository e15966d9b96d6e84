package doctor

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/kube"
)

var (
	pipelineRuns = kube.Resource[run]{Group: "tekton.dev", Version: "v1", Resource: "pipelineruns"}
	taskRuns     = kube.Resource[run]{Group: "tekton.dev", Version: "v1", Resource: "taskruns"}
)

// A run is a PipelineRun or a TaskRun.
type run struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Conditions     []metav1.Condition `json:"conditions"`
		CompletionTime metav1.Time        `json:"completionTime"`
		PodName        string             `json:"podName"`
		Steps          []step             `json:"steps"`
	} `json:"status"`
}

type step struct {
	Name       string `json:"name"`
	Container  string `json:"container"`
	Terminated struct {
		ExitCode int `json:"exitCode"`
	} `json:"terminated"`
}

// outcome returns the run's condition, which is empty before it has started.
func (r *run) outcome() *metav1.Condition {
	return cmp.Or(meta.FindStatusCondition(r.Status.Conditions, "Succeeded"), &metav1.Condition{})
}

func (r *run) succeeded() bool { return r.outcome().Status == metav1.ConditionTrue }

func (r *run) failed() bool { return r.outcome().Status == metav1.ConditionFalse }

// cancelled reports whether a run has ended because a person or a newer push stopped it. Tekton counts that as failed.
func (r *run) cancelled() bool {
	reasons := []string{"Cancelled", "PipelineRunCancelled", "CancelledRunFinally", "StoppedRunFinally",
		"CancelledRunningFinally", "StoppedRunningFinally", "TaskRunCancelled"}
	return r.failed() && slices.Contains(reasons, r.outcome().Reason)
}

func (r *run) component() string { return r.Labels["appstudio.openshift.io/component"] }

// page is where Konflux's UI shows a build, or "".
func (r *run) page() string { return r.Annotations["pipelinesascode.tekton.dev/log-url"] }

// A taskFailure is what the cluster still knows of a task that failed. What cannot be read is "".
type taskFailure struct {
	// task is its name in the Pipeline, followed by the step if it has several.
	task string
	// errorLine is from the step's log, and message from the TaskRun's condition.
	errorLine, message string
}

// findFailedTask describes the first task of a PipelineRun that failed. The result is empty if none is found.
func (d *diagnosis) findFailedTask(ctx context.Context, pipelineRun kube.Ref) taskFailure {
	selector := "tekton.dev/pipelineRun=" + pipelineRun.Name
	failed, err := taskRuns.Select(ctx, d.Konflux, pipelineRun.Namespace, selector, (*run).failed)
	if err != nil || len(failed) == 0 {
		return taskFailure{}
	}
	// When one task fails or times out, Tekton may cancel the others.
	taskRun := failed[max(slices.IndexFunc(failed, func(r run) bool { return !r.cancelled() }), 0)]
	failure := taskFailure{task: taskRun.Labels["tekton.dev/pipelineTask"], message: taskRun.outcome().Message}
	steps := taskRun.Status.Steps
	i := slices.IndexFunc(steps, func(s step) bool { return s.Terminated.ExitCode != 0 })
	if i < 0 {
		return failure
	}
	if len(steps) > 1 {
		failure.task += ", step " + steps[i].Name
	}
	const lastLines = 50
	pod := kube.Ref{Namespace: taskRun.Namespace, Name: taskRun.Status.PodName}
	log, _ := d.Konflux.PodLog(ctx, pod, steps[i].Container, lastLines) // The pod is deleted within minutes.
	if strings.Contains(log, "ERROR: ") {
		failure.errorLine = words.ErrorLine(log)
	}
	return failure
}
