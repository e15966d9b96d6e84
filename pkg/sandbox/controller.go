package sandbox

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	imagev1 "github.com/openshift/api/image/v1"
	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/kube"
)

// sampleStreamName is the name that SampleConfig gives the stream.
const sampleStreamName = "hypershift"

// Controller stands in for two web servers: the release controller's, and the storage that holds
// the logs of Prow's jobs.
type Controller struct {
	URL string

	sandbox *Sandbox
	runs    atomic.Int64
	logs    sync.Map
}

func (c *Controller) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v1/releasestream/{stream}/tags", c.serveTags)
	mux.HandleFunc("GET /api/v1/releasestream/{stream}/release/{tag}", c.serveRelease)
	mux.HandleFunc("GET /storage/v1/b/results/o", c.serveLogList)
	mux.HandleFunc("GET /storage/v1/b/results/o/{name}", c.serveLog)
	return mux
}

type apiTag struct {
	Name     string `json:"name"`
	Phase    string `json:"phase"`
	PullSpec string `json:"pullSpec"`
}

// serveTags lists the adopted tags, with the highest version first.
func (c *Controller) serveTags(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("stream")
	stream := c.streamNamed(name)
	if stream == nil || len(stream.Status.Tags) == 0 {
		http.Error(w, "Unable to find release "+name, http.StatusNotFound)
		return
	}
	tags, payloads := []apiTag{}, c.payloads()
	for _, tag := range slices.Backward(stream.Spec.Tags) {
		if hasAdopted(stream, tag) {
			tags = append(tags, apiTag{Name: tag.Name, Phase: c.phase(payloads[tag.Name]), PullSpec: tag.From.Name})
		}
	}
	_ = json.NewEncoder(w).Encode(struct {
		Name string   `json:"name"`
		Tags []apiTag `json:"tags"`
	}{name, tags})
}

// streamNamed returns the imagestream that the controller knows by this name, or nil.
func (c *Controller) streamNamed(name string) *imagev1.ImageStream {
	for _, ref := range c.sandbox.Streams.Refs() {
		if stream := c.sandbox.Streams.Get(ref); len(stream.Annotations) > 0 && nameOf(stream) == name {
			return stream
		}
	}
	return nil
}

// nameOf returns the name that the controller's config gives a stream.
func nameOf(stream *imagev1.ImageStream) string {
	return cmp.Or(gjson.Get(stream.Annotations["release.openshift.io/config"], "name").Str, sampleStreamName)
}

func hasAdopted(stream *imagev1.ImageStream, tag imagev1.TagReference) bool {
	return tag.Annotations["release.openshift.io/source"] == kube.RefOf(stream).String() &&
		tag.Annotations["release.openshift.io/name"] == nameOf(stream)
}

// phase is the first verdict among the payload's true conditions, or else how far it has come.
func (c *Controller) phase(payload *releasePayload) string {
	if payload == nil {
		return "Unknown"
	}
	phase := "Pending"
	for _, condition := range payload.Status.Conditions {
		name := strings.TrimPrefix(condition.Type, "Payload")
		switch {
		case condition.Status != "True":
		case name == "Created":
			phase = "Ready"
		case name == "Accepted" || name == "Rejected" || name == "Failed":
			return name
		}
	}
	return phase
}

type apiRelease struct {
	Phase   string `json:"phase,omitempty"`
	Results struct {
		Blocking  map[string]apiJob `json:"blockingJobs,omitzero"`
		Informing map[string]apiJob `json:"informingJobs,omitzero"`
	} `json:"results"`
}

type apiJob struct {
	State               string    `json:"state"`
	URL                 string    `json:"url"`
	PreviousAttemptURLs []string  `json:"previousAttemptURLs"`
	TransitionTime      time.Time `json:"transitionTime,omitzero"`
}

// serveRelease gives the jobs of one tag. Like the real one, it does not show whether a person chose the verdict.
func (c *Controller) serveRelease(w http.ResponseWriter, r *http.Request) {
	payload := c.payloads()[r.PathValue("tag")]
	release := apiRelease{Phase: c.phase(payload)}
	if payload == nil {
		payload = &releasePayload{}
	}
	release.Results.Blocking = c.apiJobs(payload.Status.Blocking)
	release.Results.Informing = c.apiJobs(payload.Status.Informing)
	_ = json.NewEncoder(w).Encode(release)
}

func (c *Controller) apiJobs(results []payloadJob) map[string]apiJob {
	if len(results) == 0 {
		return nil
	}
	jobs := map[string]apiJob{}
	for _, result := range results {
		job := apiJob{State: "Pending", PreviousAttemptURLs: []string{}}
		switch result.State {
		case jobSuccess:
			job.State = "Succeeded"
		case jobFailure:
			job.State = "Failed"
		}
		slices.SortStableFunc(result.Attempts, func(a, b jobAttempt) int { return a.Started.Compare(b.Started) })
		for _, attempt := range result.Attempts {
			if job.URL != "" {
				job.PreviousAttemptURLs = append(job.PreviousAttemptURLs, job.URL)
			}
			job.URL = attempt.URL
			job.TransitionTime = attempt.Ended
		}
		jobs[result.Key] = job
	}
	return jobs
}
