package konflux

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/kube"
)

// Release asks for one Snapshot to be released by one plan.
type Release struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              ReleaseSpec   `json:"spec"`
	Status            ReleaseStatus `json:"status,omitzero"`
}

// ReleaseSpec names objects in the Release's own namespace.
type ReleaseSpec struct {
	Snapshot    string          `json:"snapshot"`
	ReleasePlan string          `json:"releasePlan"`
	Data        json.RawMessage `json:"data,omitempty"`
}

// ReleaseStatus is written by Konflux's release-service.
type ReleaseStatus struct {
	Conditions     []metav1.Condition `json:"conditions,omitempty"`
	CompletionTime *metav1.Time       `json:"completionTime,omitempty"`
	Automated      bool               `json:"automated,omitempty"`
	Collectors     struct {
		Managed map[string]json.RawMessage `json:"managed,omitempty"`
		Tenant  map[string]json.RawMessage `json:"tenant,omitempty"`
	} `json:"collectors,omitzero"`
	ManagedProcessing Attempt         `json:"managedProcessing,omitzero"`
	Attempts          []Attempt       `json:"managedPipelineAttempts,omitempty"`
	Artifacts         json.RawMessage `json:"artifacts,omitempty"`
}

// Attempt is one run of a Release's managed pipeline.
type Attempt struct {
	// PipelineRun is "namespace/name".
	PipelineRun string `json:"pipelineRun,omitempty"`
}

// PipelineRun is the Release's latest managed run as "namespace/name", or "".
func (r *Release) PipelineRun() string {
	if n := len(r.Status.Attempts); n > 0 {
		return cmp.Or(r.Status.Attempts[n-1].PipelineRun, r.Status.ManagedProcessing.PipelineRun)
	}
	return r.Status.ManagedProcessing.PipelineRun
}

// Automated reports whether integration-service made the Release, and not a person.
func (r *Release) Automated() bool {
	return r.Status.Automated || r.Labels["release.appstudio.openshift.io/automated"] == "true"
}

// ReadRelease reads the release.json that collect-data wrote to a data directory.
func ReadRelease(dir interface {
	Read(path string) ([]byte, error)
}, path string) (*Release, error) {
	release := new(Release)
	data, err := dir.Read(path)
	if err == nil {
		err = document.Decode(data, release)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the Release: %w", err)
	}
	return release, nil
}

// Finished reports whether the Release has succeeded or failed.
func (r *Release) Finished() bool {
	if r.Status.CompletionTime != nil || r.Succeeded() {
		return true
	}
	released := meta.FindStatusCondition(r.Status.Conditions, "Released")
	return released != nil && hasFailed(*released)
}

// Succeeded reports whether the Release has finished well.
func (r *Release) Succeeded() bool {
	return meta.IsStatusConditionTrue(r.Status.Conditions, "Released")
}

// Failed reports whether the Release has finished, and not well.
func (r *Release) Failed() bool { return r.Finished() && !r.Succeeded() }

// Failure is what release-service recorded of a Release that failed: for a failed task, the end of its log.
func (r *Release) Failure() string {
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

var failedTask = regexp.MustCompile(`^task (\S+) failed: `)

// FailedTask reads the task and its ERROR line from a failed Release. task is "" if no task is named.
func (r *Release) FailedTask() (task, cause string) {
	message := r.Failure()
	if match := failedTask.FindStringSubmatch(message); match != nil {
		task = match[1]
		message = strings.TrimPrefix(message, match[0])
	}
	return task, cmp.Or(words.ErrorLine(message), "it gives no reason")
}

// NewRelease returns a Release to create. It has no label: release-service's webhooks add those.
func NewRelease(ref kube.Ref, snapshot, plan string) *Release {
	return &Release{
		TypeMeta:   metav1.TypeMeta{APIVersion: group + "/" + version, Kind: "Release"},
		ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name},
		Spec:       ReleaseSpec{Snapshot: snapshot, ReleasePlan: plan},
	}
}
