package stream

import (
	"context"
	"maps"
	"net/url"
	"slices"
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
}

func (s Source) results(ctx context.Context, stream *Stream, tag string) (jobResults, error) {
	var answer struct{ Results jobResults }
	// Without format=short the controller first makes a changelog, which is slow and can fail.
	err := s.ask(ctx, stream, "/release/"+url.PathEscape(tag)+"?format=short", &answer)
	return answer.Results, err
}

// passed reports whether each blocking job has passed or, if there is none, each informing one has ended. It is false
// if there is no job at all, since they may not have been started yet.
func (r jobResults) passed() bool {
	if len(r.Blocking) > 0 {
		return r.Blocking.hasOnly(JobSucceeded)
	}
	return len(r.Informing) > 0 && r.Informing.hasOnly(JobSucceeded, JobFailed)
}

func (g jobGroup) has(state string) bool {
	for _, result := range g {
		if result.State == state {
			return true
		}
	}
	return false
}

func (g jobGroup) hasOnly(states ...string) bool {
	for _, result := range g {
		if !slices.Contains(states, result.State) {
			return false
		}
	}
	return true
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
