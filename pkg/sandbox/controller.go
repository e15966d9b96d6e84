package sandbox

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	imagev1 "github.com/openshift/api/image/v1"
)

// sampleStreamName is the name that SampleConfig gives the stream.
const sampleStreamName = "hypershift"

// Controller stands in for two web servers: the release controller's, for the sample's stream, and the storage that
// holds the logs of Prow's jobs.
type Controller struct {
	URL string

	sandbox   *Sandbox
	realistic atomic.Bool
	runs      atomic.Int64
	logs      sync.Map
}

func (c *Controller) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v1/releasestream/{stream}/tags", c.serveTags)
	mux.HandleFunc("GET /api/v1/releasestream/"+sampleStreamName+"/release/{tag}", c.serveRelease)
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
	name, stream := r.PathValue("stream"), c.sandbox.Streams.Get(SampleStream)
	if c.realistic.Load() && (name != sampleStreamName || len(stream.Status.Tags) == 0) {
		http.Error(w, "Unable to find release "+name, http.StatusNotFound)
		return
	}
	if name != sampleStreamName {
		http.NotFound(w, r)
		return
	}
	tags, payloads := []apiTag{}, c.payloads()
	for _, tag := range slices.Backward(stream.Spec.Tags) {
		if c.hasAdopted(tag) {
			tags = append(tags, apiTag{Name: tag.Name, Phase: c.phase(payloads[tag.Name]), PullSpec: tag.From.Name})
		}
	}
	_ = json.NewEncoder(w).Encode(struct {
		Name string   `json:"name"`
		Tags []apiTag `json:"tags"`
	}{name, tags})
}

func (c *Controller) hasAdopted(tag imagev1.TagReference) bool {
	source := tag.Annotations["release.openshift.io/source"]
	if !c.realistic.Load() {
		return source != ""
	}
	return source == SampleStream.String() && tag.Annotations["release.openshift.io/name"] == sampleStreamName
}

// phase is that of the payload's last true condition. For the real controller, the first verdict among them wins.
func (c *Controller) phase(payload *releasePayload) string {
	if payload == nil {
		return "Unknown"
	}
	phase := "Unknown"
	if c.realistic.Load() {
		phase = "Pending"
	}
	for _, condition := range payload.Status.Conditions {
		name := strings.TrimPrefix(condition.Type, "Payload")
		switch {
		case condition.Status != "True":
		case name == "Created":
			phase = "Ready"
		case !c.realistic.Load():
			phase = name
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
	var release apiRelease
	if c.realistic.Load() {
		release.Phase = c.phase(payload)
	}
	if payload == nil {
		payload = &releasePayload{}
	}
	release.Results.Blocking = c.apiJobs(payload.Status.Blocking)
	release.Results.Informing = c.apiJobs(payload.Status.Informing)
	_ = json.NewEncoder(w).Encode(release)
}

func (c *Controller) apiJobs(results []payloadJob) map[string]apiJob {
	if c.realistic.Load() && len(results) == 0 {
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
			if c.realistic.Load() {
				job.TransitionTime = attempt.Ended
			}
		}
		jobs[result.Key] = job
	}
	return jobs
}
