package konflux

import (
	"cmp"
	"encoding/json"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/internal/reason"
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
	// FailureReason is Error, OOMKill, TaskRunTimeout or PipelineRunTimeout.
	FailureReason string `json:"failureReason,omitempty"`
	// LastTask and LastStep are the first of each that failed.
	LastTask string `json:"lastTask,omitempty"`
	LastStep string `json:"lastStep,omitempty"`
}

func (r *Release) lastAttempt() Attempt {
	if n := len(r.Status.Attempts); n > 0 {
		return r.Status.Attempts[n-1]
	}
	return Attempt{}
}

// PipelineRun is the Release's latest managed run as "namespace/name", or "".
func (r *Release) PipelineRun() string {
	return cmp.Or(r.lastAttempt().PipelineRun, r.Status.ManagedProcessing.PipelineRun)
}

// BetweenAttempts reports whether the Release's latest run was killed, and release-service may yet start another.
func (r *Release) BetweenAttempts() bool { return r.lastAttempt().wasKilled() && !r.Finished() }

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
		return nil, reason.BadData.Errorf(path, "reading the Release: %w", err)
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

// NewRelease returns a Release to create. It has no label: release-service's webhooks add those.
func NewRelease(ref kube.Ref, snapshot, plan string) *Release {
	return &Release{
		TypeMeta:   metav1.TypeMeta{APIVersion: group + "/" + version, Kind: "Release"},
		ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name},
		Spec:       ReleaseSpec{Snapshot: snapshot, ReleasePlan: plan},
	}
}
