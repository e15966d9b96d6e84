package releasecontroller

import (
	"fmt"
	"time"

	"github.com/nightshift/nightshift/pkg/kube"
)

// Payloads are the ReleasePayloads.
var Payloads = kube.Resource[Payload]{Group: Group, Version: "v1alpha1", Resource: "releasepayloads"}

// Payload holds the verdict on the tag of the same name. All the streams of a namespace share those names.
type Payload struct {
	Metadata struct {
		Name            string `json:"name,omitempty"`
		ResourceVersion string `json:"resourceVersion"`
	} `json:"metadata"`
	Spec struct {
		Coordinates struct {
			Imagestream string `json:"imagestreamName"`
		} `json:"payloadCoordinates,omitzero"`
		Override Override `json:"payloadOverride"`
		Jobs     struct {
			Blocking  []Job `json:"blockingJobs"`
			Informing []Job `json:"informingJobs"`
		} `json:"payloadVerificationConfig,omitzero"`
	} `json:"spec"`
	Status struct {
		Conditions []Condition `json:"conditions"`
		Blocking   []Job       `json:"blockingJobResults"`
		Informing  []Job       `json:"informingJobResults"`
	} `json:"status,omitzero"`
}

// Override is a verdict that a person has given.
type Override struct {
	// Verdict is Accepted or Rejected.
	Verdict string `json:"override"`
	Reason  string `json:"reason"`
}

// Condition has a type such as PayloadAccepted.
type Condition struct {
	Type   string    `json:"type"`
	Status string    `json:"status"`
	Since  time.Time `json:"lastTransitionTime"`
}

// The states in which a Job has ended. They differ from those of the controller's HTTP API.
const (
	JobSuccess = "Success"
	JobFailure = "Failure"
)

// Job is one verification job.
type Job struct {
	Key      string    `json:"ciConfigurationName"`
	State    string    `json:"state"`
	Attempts []Attempt `json:"results"`
}

// Attempt is one run of a Job.
type Attempt struct {
	// URL is "" until Prow has started the job.
	URL     string    `json:"humanProwResultsURL"`
	Started time.Time `json:"startTime"`
	Ended   time.Time `json:"completionTime"`
}

// CheckOwner returns an error if the payload belongs to another imagestream of the namespace.
func (p *Payload) CheckOwner(imagestream string) error {
	if owner := p.Spec.Coordinates.Imagestream; owner != "" && owner != imagestream {
		return fmt.Errorf("the ReleasePayload of its name belongs to imagestream %s", owner)
	}
	return nil
}

// OverridePatch returns a merge patch that sets the override, unless the payload has changed since it was read.
func (p *Payload) OverridePatch(override Override) (patch Payload) {
	patch.Metadata.ResourceVersion, patch.Spec.Override = p.Metadata.ResourceVersion, override
	return patch
}
