package doctor

import (
	"cmp"
	"context"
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
		Steps          []struct {
			Name       string `json:"name"`
			Container  string `json:"container"`
			Terminated struct {
				ExitCode int `json:"exitCode"`
			} `json:"terminated"`
		} `json:"steps"`
	} `json:"status"`
}

func (r *run) outcome() *metav1.Condition {
	return cmp.Or(meta.FindStatusCondition(r.Status.Conditions, "Succeeded"), &metav1.Condition{})
}

// failedTask returns the task of a PipelineRun that failed and the ERROR line of its log, or else the TaskRun's own
// message as summary. What cannot be read is "".
func (e *exam) failedTask(ctx context.Context, pipelineRun kube.Ref) (task, logged, summary string) {
	children, _ := taskRuns.List(ctx, e.Konflux, pipelineRun.Namespace, "tekton.dev/pipelineRun="+pipelineRun.Name)
	for _, child := range children {
		if child.outcome().Status != metav1.ConditionFalse {
			continue
		}
		task = child.Labels["tekton.dev/pipelineTask"]
		for _, step := range child.Status.Steps {
			if step.Terminated.ExitCode == 0 {
				continue
			}
			if len(child.Status.Steps) > 1 {
				task += ", step " + step.Name
			}
			log, _ := e.Konflux.PodLog(ctx, kube.Ref{Namespace: child.Namespace, Name: child.Status.PodName}, step.Container, 50)
			if strings.Contains(log, "ERROR: ") {
				logged = words.ErrorLine(log)
			}
			break
		}
		return task, logged, child.outcome().Message
	}
	return "", "", ""
}

func (e *exam) causeOf(ctx context.Context, pipelineRun kube.Ref, fallback string) string {
	if task, logged, summary := e.failedTask(ctx, pipelineRun); task != "" {
		return "task " + task + ": " + cmp.Or(logged, summary)
	}
	return fallback
}
