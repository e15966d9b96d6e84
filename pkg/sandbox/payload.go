package sandbox

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	imagev1 "github.com/openshift/api/image/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nightshift/nightshift/pkg/kube"
)

// A VerificationStage is how far the release controller has come with a tag that it has adopted.
type VerificationStage int

// The stages, in their order. In the first two the real controller says Accepted although no job has ended.
const (
	AcceptedWithoutJobs VerificationStage = iota
	AcceptedWithPendingJobs
	JobsRunning
	// The last stage is one of these two. In JobsFailed, the blocking job has failed three times.
	JobsPassed
	JobsFailed
)

// Adopt marks a tag as adopted at the given time, and gives it the ReleasePayload of a stage, with the jobs of
// SampleConfig. Call it again to move the tag to another stage. A payloadOverride is kept, and decides the payload's
// condition from that call on: the real controller, too, takes a moment to act on one.
func (c *Controller) Adopt(tag string, at time.Time, stage VerificationStage) {
	stream, adopted := c.tag(tag)
	annotations := map[string]string{}
	maps.Copy(annotations, adopted.Annotations)
	maps.Copy(annotations, Adoption(kube.RefOf(stream), at))
	annotations["release.openshift.io/name"] = nameOf(stream)
	adopted.Annotations = annotations
	c.sandbox.Streams.Put(stream)
	c.putPayload(c.payloadAt(kube.RefOf(stream), adopted, stage))
}

// Advance moves an adopted tag to another stage. Unlike Adopt, it gives the payload's condition the present time.
func (c *Controller) Advance(tag string, stage VerificationStage) {
	stream, adopted := c.tag(tag)
	payload := c.payloadAt(kube.RefOf(stream), adopted, stage)
	payload.Status.Conditions[0].Since = metav1.Now()
	c.putPayload(payload)
}

// Override gives an adopted tag the verdict Accepted or Rejected, as a person does by a patch of its payload.
func (c *Controller) Override(tag, verdict, reason string) {
	payload := c.payloads()[tag]
	payload.Spec.Override.Verdict, payload.Spec.Override.Reason = verdict, reason
	payload.Status.Conditions = []payloadCondition{{Type: "Payload" + verdict, Status: "True", Since: metav1.Now()}}
	c.putPayload(payload)
}

// tag returns a copy of the stream that has a tag, and the tag within it. The sample's stream is searched first.
func (c *Controller) tag(name string) (*imagev1.ImageStream, *imagev1.TagReference) {
	for _, ref := range append([]kube.Ref{SampleStream}, c.sandbox.Streams.Refs()...) {
		stream := c.sandbox.Streams.Get(ref)
		if i, found := findTag(stream, name); found {
			return stream, &stream.Spec.Tags[i]
		}
	}
	panic("sandbox: no imagestream has the tag " + name)
}

func (c *Controller) payloadAt(
	stream kube.Ref, adopted *imagev1.TagReference, stage VerificationStage,
) *releasePayload {
	payload := c.newPayload(adopted.From.Name, stage)
	payload.Metadata = metav1.ObjectMeta{Namespace: stream.Namespace, Name: adopted.Name}
	payload.Spec.Coordinates.Imagestream = stream.Name
	payload.addJobDetails(value(time.Parse(time.RFC3339, adopted.Annotations["release.openshift.io/creationTimestamp"])))
	ref := kube.RefOf(&payload.Metadata)
	if earlier := c.sandbox.CI.Get("release.openshift.io", "releasepayloads", ref); earlier != nil {
		payload.Spec.Override = payloadOf(earlier).Spec.Override
	}
	if verdict := payload.Spec.Override.Verdict; verdict == "Accepted" || verdict == "Rejected" {
		payload.Status.Conditions = []payloadCondition{{Type: "Payload" + verdict, Status: "True"}}
	}
	return payload
}

// Adoption returns the annotations that the release controller gives a tag which it adopts.
func Adoption(stream kube.Ref, at time.Time) map[string]string {
	return map[string]string{
		"release.openshift.io/name":              sampleStreamName,
		"release.openshift.io/source":            stream.String(),
		"release.openshift.io/phase":             "Ready",
		"release.openshift.io/creationTimestamp": at.UTC().Format(time.RFC3339),
	}
}

// The jobs of SampleConfig, and the states that a payload gives a job.
const (
	blockingJob, informingJob          = "release-5.1-e2e-aks", "release-5.0-e2e-aks"
	jobPending, jobSuccess, jobFailure = "Pending", "Success", "Failure"
)

type releasePayload struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Coordinates struct {
			Imagestream string `json:"imagestreamName"`
		} `json:"payloadCoordinates"`
		Override struct {
			Verdict string `json:"override"`
			Reason  string `json:"reason"`
		} `json:"payloadOverride,omitzero"`
		Jobs struct {
			Blocking  []payloadJob `json:"blockingJobs"`
			Informing []payloadJob `json:"informingJobs"`
		} `json:"payloadVerificationConfig"`
	} `json:"spec,omitzero"`
	Status struct {
		Conditions []payloadCondition `json:"conditions"`
		Blocking   []payloadJob       `json:"blockingJobResults,omitempty"`
		Informing  []payloadJob       `json:"informingJobResults,omitempty"`
	} `json:"status"`
}

type payloadCondition struct {
	Type   string      `json:"type"`
	Status string      `json:"status"`
	Since  metav1.Time `json:"lastTransitionTime,omitzero"`
}

type payloadJob struct {
	Key      string       `json:"ciConfigurationName"`
	State    string       `json:"state,omitempty"`
	Attempts []jobAttempt `json:"results,omitempty"`
}

type jobAttempt struct {
	URL     string    `json:"humanProwResultsURL"`
	Started time.Time `json:"startTime,omitzero"`
	Ended   time.Time `json:"completionTime,omitzero"`
}

// newPayload makes a payload that has only a status. Of its two jobs, only the blocking one installs the image.
func (c *Controller) newPayload(image string, stage VerificationStage) *releasePayload {
	condition, state, attempts := "PayloadAccepted", jobPending, 1
	switch stage {
	case JobsRunning:
		condition = "PayloadCreated"
	case JobsPassed:
		state = jobSuccess
	case JobsFailed:
		condition, state, attempts = "PayloadRejected", jobFailure, 3
	}
	payload := &releasePayload{
		TypeMeta: metav1.TypeMeta{APIVersion: "release.openshift.io/v1alpha1", Kind: "ReleasePayload"},
	}
	payload.Status.Conditions = []payloadCondition{{Type: condition, Status: "True"}}
	if stage != AcceptedWithoutJobs {
		overridden := "WARNING: Overriding OPERATOR_IMAGE with " + image
		payload.Status.Blocking = []payloadJob{c.runJob(blockingJob, state, attempts, overridden)}
		payload.Status.Informing = []payloadJob{c.runJob(informingJob, state, 1, "Installing the operator")}
	}
	return payload
}

func (c *Controller) runJob(key, state string, attempts int, installLog string) payloadJob {
	job := payloadJob{Key: key, State: state}
	for range attempts {
		job.Attempts = append(job.Attempts, jobAttempt{URL: c.AddRun(key, installLog)})
	}
	return job
}

// addJobDetails adds the wanted jobs, and a time for each attempt. The real controller sorts attempts by the names
// of their ProwJobs, which puts the first one last.
func (p *releasePayload) addJobDetails(adopted time.Time) {
	p.Spec.Jobs.Blocking = []payloadJob{{Key: blockingJob}}
	p.Spec.Jobs.Informing = []payloadJob{{Key: informingJob}}
	for _, job := range slices.Concat(p.Status.Blocking, p.Status.Informing) {
		for i := range job.Attempts {
			attempt := &job.Attempts[i]
			attempt.Started = adopted.UTC().Truncate(time.Second).Add(time.Duration(i) * time.Second)
			if job.State != jobPending {
				attempt.Ended = attempt.Started.Add(time.Second)
			}
		}
		copy(job.Attempts, slices.Concat(job.Attempts[1:], job.Attempts[:1]))
	}
}

func (c *Controller) putPayload(payload *releasePayload) {
	var object unstructured.Unstructured
	must(object.UnmarshalJSON(value(json.Marshal(payload))))
	c.sandbox.CI.Put(&object)
}

// payloads are by name, which is all that the real controller goes by.
func (c *Controller) payloads() map[string]*releasePayload {
	byName := map[string]*releasePayload{}
	for _, object := range c.sandbox.CI.List("ReleasePayload") {
		byName[object.GetName()] = payloadOf(object)
	}
	return byName
}

func payloadOf(object json.Marshaler) *releasePayload {
	payload := &releasePayload{}
	must(json.Unmarshal(value(object.MarshalJSON()), payload))
	return payload
}
