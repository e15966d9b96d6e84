package stream

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"time"
)

// jobResults are a nightly's jobs, as the controller's API groups them.
type jobResults struct {
	Blocking  jobGroup `json:"blockingJobs"`
	Informing jobGroup `json:"informingJobs"`
	Async     jobGroup `json:"asyncJobs"`
}

// A jobGroup maps a job's key to its result.
type jobGroup map[string]struct {
	State, URL          string
	PreviousAttemptURLs []string
	TransitionTime      time.Time
}

func (s Source) results(ctx context.Context, stream *Stream, tag string) (jobResults, error) {
	var answer struct{ Results jobResults }
	// Without format=short the controller first makes a changelog, which is slow and can fail.
	err := s.ask(ctx, stream, "/release/"+url.PathEscape(tag)+"?format=short", &answer)
	return answer.Results, err
}

// confirm reports whether the results show that a verdict of Accepted will stand.
func (r jobResults) confirm(n *Nightly) bool {
	if r.Blocking.allPassed() {
		return true
	}
	// Only the CI cluster has the time of adoption. Without it, the end of any job shows that adoption came earlier.
	return n.Adopted.IsZero() && r.anySettled()
}

// allPassed is false if there is no job.
func (g jobGroup) allPassed() bool {
	for _, result := range g {
		if result.State != JobSucceeded {
			return false
		}
	}
	return len(g) > 0
}

func (r jobResults) anySettled() bool {
	for _, group := range []jobGroup{r.Blocking, r.Informing, r.Async} {
		for _, result := range group {
			if hasSettled(result.TransitionTime) {
				return true
			}
		}
	}
	return false
}

func (r jobResults) jobs() []Job {
	return slices.Concat(r.Blocking.jobs(true), r.Informing.jobs(false), r.Async.jobs(false))
}

func (g jobGroup) jobs(blocking bool) (jobs []Job) {
	for _, key := range slices.Sorted(maps.Keys(g)) {
		result := g[key]
		attempts := append([]string{}, result.PreviousAttemptURLs...)
		if result.URL != "" {
			attempts = append(attempts, result.URL)
		}
		jobs = append(jobs, Job{Key: key, Blocking: blocking, State: result.State, Attempts: attempts})
	}
	return jobs
}
