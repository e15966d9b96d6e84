package sandbox

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tidwall/gjson"
)

// Controller stands in for two web servers: the release controller's, for the sample's stream, and the storage that
// holds the logs of Prow's jobs.
type Controller struct {
	URL string

	sandbox   *Sandbox
	realistic atomic.Bool
	runs      atomic.Int64
	logs      sync.Map
}

// AddRun stores the install log of one run of a job, unless that is empty, and returns the run's page on Prow.
func (c *Controller) AddRun(job, installLog string) string {
	run := fmt.Sprintf("logs/%s/%d", job, 1000+c.runs.Add(1))
	if installLog != "" {
		c.logs.Store(run+"/artifacts/e2e/hypershift-install/build-log.txt", installLog)
	}
	return "https://prow.example.com/view/gs/results/" + run
}

func (c *Controller) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v1/releasestream/hypershift/tags", c.serveTags)
	mux.HandleFunc("GET /api/v1/releasestream/hypershift/release/{tag}", c.serveRelease)
	mux.HandleFunc("GET /storage/v1/b/results/o", func(w http.ResponseWriter, r *http.Request) {
		var items []string
		for name := range c.logs.Range {
			if matches, _ := path.Match(r.FormValue("matchGlob"), name.(string)); matches {
				items = append(items, fmt.Sprintf(`{"name": %q}`, name))
			}
		}
		fmt.Fprintf(w, `{"items": [%s]}`, strings.Join(items, ","))
	})
	mux.HandleFunc("GET /storage/v1/b/results/o/{name}", func(w http.ResponseWriter, r *http.Request) {
		log, _ := c.logs.Load(r.PathValue("name"))
		fmt.Fprint(w, log)
	})
	return mux
}

func (c *Controller) payloads() map[string]gjson.Result {
	found := map[string]gjson.Result{}
	for _, payload := range c.sandbox.CI.List("ReleasePayload") {
		found[payload.GetName()] = gjson.ParseBytes(value(payload.MarshalJSON()))
	}
	return found
}

// Like the real one, it lists adopted tags only, with the highest version first.
func (c *Controller) serveTags(w http.ResponseWriter, _ *http.Request) {
	var tags []string
	payloads := c.payloads()
	for _, tag := range slices.Backward(c.sandbox.Streams.Get(SampleStream).Spec.Tags) {
		if tag.Annotations["release.openshift.io/source"] == "" {
			continue
		}
		phase := "Unknown"
		for _, condition := range payloads[tag.Name].Get(`status.conditions.#(status=="True")#.type`).Array() {
			phase = strings.Replace(strings.TrimPrefix(condition.Str, "Payload"), "Created", "Ready", 1)
		}
		tags = append(tags, fmt.Sprintf(`{"name": %q, "phase": %q, "pullSpec": %q}`, tag.Name, phase, tag.From.Name))
	}
	fmt.Fprintf(w, `{"name": "hypershift", "tags": [%s]}`, strings.Join(tags, ","))
}

func (c *Controller) serveRelease(w http.ResponseWriter, r *http.Request) {
	payload := c.payloads()[r.PathValue("tag")]
	group := func(field string) string {
		var jobs []string
		for _, job := range payload.Get("status." + field).Array() {
			var urls []string
			must(json.Unmarshal([]byte(job.Get("results.#.humanProwResultsURL").Raw), &urls))
			state := strings.NewReplacer("Success", "Succeeded", "Failure", "Failed").Replace(job.Get("state").Str)
			jobs = append(jobs, fmt.Sprintf(`%q: {"state": %q, "url": %q, "previousAttemptURLs": %s}`,
				job.Get("ciConfigurationName").Str, state, urls[len(urls)-1], value(json.Marshal(urls[:len(urls)-1]))))
		}
		return strings.Join(jobs, ",")
	}
	fmt.Fprintf(w, `{"results": {"blockingJobs": {%s}, "informingJobs": {%s}}}`, group("blockingJobResults"), group("informingJobResults"))
}
