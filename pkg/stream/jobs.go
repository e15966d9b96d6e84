package stream

import (
	"context"
	"fmt"
	"slices"
)

// The states of a job. Failed also shows between retries.
const (
	JobPending   = "Pending"
	JobSucceeded = "Succeeded"
	JobFailed    = "Failed"
)

// Job is one verification job of a nightly.
type Job struct {
	Key      string `json:"key"`
	Blocking bool   `json:"blocking"`
	State    string `json:"state"`
	// Attempts are Prow's pages, oldest first.
	Attempts []string `json:"attempts"`
	// Tested is yes, no or unknown, and Evidence says why. Only Reporter.Report sets them.
	Tested   string `json:"tested,omitempty"`
	Evidence string `json:"evidence,omitempty"`
}

// Jobs fills in the jobs of one of the stream's nightlies. One that was never adopted has none.
func (s Source) Jobs(ctx context.Context, stream *Stream, n *Nightly) error {
	if n.payload != nil {
		n.Jobs = n.payload.jobs()
		return nil
	}
	switch n.State {
	case Unknown:
		return fmt.Errorf("the jobs of %s are unknown", n.Tag)
	case Verifying, Accepted, Rejected, Failed:
		results, err := s.results(ctx, stream, n.Tag)
		n.Jobs = results.jobs()
		return err
	}
	return nil
}

// FailedJobs returns those of the nightly's Jobs that block it and have failed.
func (n *Nightly) FailedJobs() []Job {
	return slices.DeleteFunc(slices.Clone(n.Jobs), func(job Job) bool { return !job.Blocking || job.State != JobFailed })
}

// Page returns Prow's page of the job's latest attempt, or "".
func (j Job) Page() string {
	if len(j.Attempts) == 0 {
		return ""
	}
	return j.Attempts[len(j.Attempts)-1]
}
