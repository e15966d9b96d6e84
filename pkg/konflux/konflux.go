// Package konflux reads the objects of a Konflux release and does what Konflux's own first two tasks do with them:
// check access, and collect their data.
package konflux

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
			ServiceAccountName string          `json:"serviceAccountName"`
			PipelineRef        PipelineRef     `json:"pipelineRef"`
			Timeouts           json.RawMessage `json:"timeouts,omitempty"`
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
