// Package konflux reads the objects of a Konflux release and does what Konflux's own first two tasks do with them:
// check access, and collect their data.
package konflux

import (
	"cmp"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

const (
	group   = "appstudio.redhat.com"
	version = "v1alpha1"
)

// Konflux's kinds. The types hold only the fields that are read here.
var (
	Releases     = kube.Resource[Release]{Group: group, Version: version, Resource: "releases"}
	ReleasePlans = kube.Resource[ReleasePlan]{Group: group, Version: version, Resource: "releaseplans"}
	Admissions   = kube.Resource[Admission]{Group: group, Version: version, Resource: "releaseplanadmissions"}
	Snapshots    = kube.Resource[Snapshot]{Group: group, Version: version, Resource: "snapshots"}
	Configs      = kube.Resource[json.RawMessage]{Group: group, Version: version, Resource: "releaseserviceconfigs"}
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
	return released != nil && released.Status == metav1.ConditionFalse && released.Reason != "Progressing"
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
		switch {
		case condition.Status != metav1.ConditionFalse || condition.Reason == "Progressing":
		case condition.Type == "Released":
			summary = condition.Message
		case condition.Message != "":
			return condition.Message
		}
	}
	return summary
}

// NewRelease returns a Release to create. It has no label: release-service's webhooks add those.
func NewRelease(ref kube.Ref, snapshot, plan string) *Release {
	return &Release{
		TypeMeta:   metav1.TypeMeta{APIVersion: group + "/" + version, Kind: "Release"},
		ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name},
		Spec:       ReleaseSpec{Snapshot: snapshot, ReleasePlan: plan},
	}
}

// ReleasePlan is a tenant's request to release an application to a target namespace.
type ReleasePlan struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Application    string          `json:"application"`
		ComponentGroup string          `json:"componentGroup"`
		Target         string          `json:"target"`
		Data           json.RawMessage `json:"data"`
	} `json:"spec"`
}

// Admission is a ReleasePlanAdmission: the target's consent, with the pipeline to run and its data.
type Admission struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Applications    []string        `json:"applications"`
		ComponentGroups []string        `json:"componentGroups"`
		Origin          string          `json:"origin"`
		Policy          string          `json:"policy"`
		Data            json.RawMessage `json:"data"`
		Pipeline        struct {
			ServiceAccountName string      `json:"serviceAccountName"`
			PipelineRef        PipelineRef `json:"pipelineRef"`
		} `json:"pipeline"`
	} `json:"spec"`
}

// PipelineRef tells Tekton where a Pipeline is.
type PipelineRef struct {
	Resolver string `json:"resolver"`
	Params   []struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	} `json:"params"`
	OCIStorage string `json:"ociStorage"`
}

// Param returns the value of one of the resolver's params, or "".
func (p PipelineRef) Param(name string) string {
	for _, param := range p.Params {
		if param.Name == name {
			return param.Value
		}
	}
	return ""
}

// Snapshot is a set of images that were built and tested together.
type Snapshot struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Application    string               `json:"application"`
		ComponentGroup string               `json:"componentGroup"`
		Components     []snapshot.Component `json:"components"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}
