// Package tektonrun reads how PipelineRuns went, without Tekton's own types.
package tektonrun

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
	// PipelineRuns are read for their status alone.
	PipelineRuns = kube.Resource[Run]{Group: "tekton.dev", Version: "v1", Resource: "pipelineruns"}
	taskRuns     = kube.Resource[Run]{Group: "tekton.dev", Version: "v1", Resource: "taskruns"}
)

// A Run is a PipelineRun or a TaskRun.
type Run struct {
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

// Outcome returns the run's condition, which is empty before it has started.
func (r *Run) Outcome() *metav1.Condition {
	return cmp.Or(meta.FindStatusCondition(r.Status.Conditions, "Succeeded"), &metav1.Condition{})
}

// Succeeded reports whether the run has ended well.
func (r *Run) Succeeded() bool { return r.Outcome().Status == metav1.ConditionTrue }

// Failed reports whether the run has ended, and not well.
func (r *Run) Failed() bool { return r.Outcome().Status == metav1.ConditionFalse }

// Cancelled reports whether a run has ended because a person or a newer push stopped it. Tekton counts that as failed.
func (r *Run) Cancelled() bool {
	reasons := []string{"Cancelled", "PipelineRunCancelled", "CancelledRunFinally", "StoppedRunFinally",
		"CancelledRunningFinally", "StoppedRunningFinally", "TaskRunCancelled"}
	return r.Failed() && slices.Contains(reasons, r.Outcome().Reason)
}

// Component is the one that a build is of.
func (r *Run) Component() string { return r.Labels["appstudio.openshift.io/component"] }

// Page is where Konflux's UI shows a build, or "".
func (r *Run) Page() string { return r.Annotations["pipelinesascode.tekton.dev/log-url"] }

// A Failure is what the cluster still knows of a task that failed. What cannot be read is "".
type Failure struct {
	// Task is its name in the Pipeline, followed by the step if it has several.
	Task string
	// ErrorLine is from the step's log, and Message from the TaskRun's condition.
	ErrorLine, Message string
	// ExitCode is the step's.
	ExitCode int
}

// FindFailure describes the first task of a PipelineRun that failed. The result is empty if none is found.
func FindFailure(ctx context.Context, cluster *kube.Client, pipelineRun kube.Ref) Failure {
	selector := "tekton.dev/pipelineRun=" + pipelineRun.Name
	failed, err := taskRuns.Select(ctx, cluster, pipelineRun.Namespace, selector, (*Run).Failed)
	if err != nil || len(failed) == 0 {
		return Failure{}
	}
	// When one task fails or times out, Tekton may cancel the others.
	taskRun := failed[max(slices.IndexFunc(failed, func(r Run) bool { return !r.Cancelled() }), 0)]
	failure := Failure{Task: taskRun.Labels["tekton.dev/pipelineTask"], Message: taskRun.Outcome().Message}
	steps := taskRun.Status.Steps
	i := slices.IndexFunc(steps, func(s step) bool { return s.Terminated.ExitCode != 0 })
	if i < 0 {
		return failure
	}
	if failure.ExitCode = steps[i].Terminated.ExitCode; len(steps) > 1 {
		failure.Task += ", step " + steps[i].Name
	}
	const lastLines = 50
	pod := kube.Ref{Namespace: taskRun.Namespace, Name: taskRun.Status.PodName}
	log, _ := cluster.PodLog(ctx, pod, steps[i].Container, lastLines) // The pod is deleted within minutes.
	if strings.Contains(log, "ERROR: ") {
		failure.ErrorLine = words.ErrorLine(log)
	}
	return failure
}

// Cause says why a PipelineRun has failed, as well as the cluster still knows. exitCode is 0 unless a step failed.
func (r *Run) Cause(ctx context.Context, cluster *kube.Client) (cause string, exitCode int) {
	failure := FindFailure(ctx, cluster, kube.RefOf(r))
	if failure.Task == "" {
		return r.Outcome().Message, 0
	}
	return "task " + failure.Task + ": " + cmp.Or(failure.ErrorLine, failure.Message), failure.ExitCode
}
