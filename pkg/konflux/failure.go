package konflux

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/words"
)

// failureMessage is the message of the condition that says why a Release failed. Older installations of Konflux put the
// end of the failed task's log there.
func (r *Release) failureMessage() string {
	var summary string
	for _, condition := range r.Status.Conditions {
		if !hasFailed(condition) {
			continue
		}
		// Released only sums up. The condition of the phase that failed says more.
		if condition.Type == "Released" {
			summary = condition.Message
		} else if condition.Message != "" {
			return condition.Message
		}
	}
	return summary
}

// hasFailed looks at the reason too, since a condition is also False while its phase is running.
func hasFailed(condition metav1.Condition) bool {
	return condition.Status == metav1.ConditionFalse && condition.Reason != "Progressing"
}

var copiedLog = regexp.MustCompile(`^task (\S+) failed: `)

// TaskFailure says which task of a Release failed, and why.
type TaskFailure struct {
	// Task is "" if no task is named.
	Task string
	// Cause is the task's ERROR line if that was recorded, and otherwise what release-service noted of the attempt.
	// The lines of other tasks that failed follow it.
	Cause string
	// Reason has the Code and the Subject of the first of those lines that was recorded with any.
	Reason reason.Reason
}

// FailedTask says, from the Release alone, which task failed and why.
func (r *Release) FailedTask() TaskFailure {
	attempt, records := r.lastAttempt(), r.recordedFailures()
	if meta.IsStatusConditionTrue(r.Status.Conditions, "ManagedPipelineProcessed") {
		// A later phase failed. What the managed pipeline left is of tasks with onError: continue.
		attempt, records = Attempt{}, nil
	}
	message := r.failureMessage()
	var why reason.Reason
	task := attempt.LastTask
	cause := cmp.Or(attempt.explain(), words.ErrorLine(message), "it gives no reason")
	if match := copiedLog.FindStringSubmatch(message); match != nil {
		task = match[1]
		if !attempt.wasKilled() {
			cause = cmp.Or(words.ErrorLine(strings.TrimPrefix(message, match[0])), "it gives no reason")
		}
	}

	maps.DeleteFunc(records, func(_ string, f failureRecord) bool { return f.PipelineRun != r.PipelineRun() })
	names := slices.SortedFunc(maps.Keys(records), func(a, b string) int {
		return cmp.Or(records[a].Time.Compare(records[b].Time), strings.Compare(a, b))
	})
	// In one pod, each of our tasks is a step. An older Konflux names no step, but its copy of the log has the line.
	isBlamed := func(name string) bool {
		return task == "" || name == task || name == attempt.LastStep || records[name].Error == cause
	}
	if i := slices.IndexFunc(names, isBlamed); i >= 0 && !attempt.wasKilled() {
		task, cause, why = names[i], records[names[i]].Error, records[names[i]].reason()
		names = slices.Delete(names, i, i+1)
	}
	// release-service names the first task that failed, even one with onError: continue.
	for _, name := range names {
		cause += fmt.Sprintf("; task %s failed too: %s", name, records[name].Error)
		why = cmp.Or(why, records[name].reason())
	}
	return TaskFailure{Task: task, Cause: cause, Reason: why}
}

// killedBecause explains each failureReason that leaves a task no time to say anything.
var killedBecause = map[string]string{
	"OOMKill":            "it ran out of memory, which the admission's taskRunSpecs can raise",
	"TaskRunTimeout":     "the task ran out of time",
	"PipelineRunTimeout": "the pipeline ran out of time, which the admission's timeouts can raise",
}

func (a Attempt) wasKilled() bool { return killedBecause[a.FailureReason] != "" }

// explain puts the attempt's own fields in a sentence. It returns "" if they say nothing.
func (a Attempt) explain() string {
	if a.LastTask == "" && !a.wasKilled() {
		return ""
	}
	details := []string{"failureReason " + cmp.Or(a.FailureReason, "unknown")}
	if a.LastStep != "" {
		details = append(details, "step "+a.LastStep)
	}
	cause := cmp.Or(killedBecause[a.FailureReason], "it recorded no cause, so see its log in Konflux")
	return fmt.Sprintf("%s (%s)", cause, strings.Join(details, ", "))
}
