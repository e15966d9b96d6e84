package stream

import (
	"context"
	"slices"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/releasecontroller"
)

// earlyVerdict is the Detail of a nightly that the controller calls Accepted too soon.
const earlyVerdict = "the controller says Accepted, but its jobs do not show that"

// Withdrawn reports whether a person has rejected the nightly.
func (n *Nightly) Withdrawn() bool { return n.State == Rejected && n.byHand }

// A payload is a ReleasePayload, from which a verdict can be read.
type payload releasecontroller.Payload

type payloadJob = releasecontroller.Job

// judgeByPayloads gives each adopted nightly its state.
func (s Source) judgeByPayloads(ctx context.Context, adopted map[string]*Nightly, list *payloadList) error {
	own, err := s.ownPayloads(ctx, adopted, list)
	if err != nil {
		return err
	}
	for tag, n := range adopted {
		if own[tag] != nil {
			n.judgeBy(own[tag])
		} else if !n.Ignored {
			n.Detail = "it has no ReleasePayload, and " + n.Detail
		}
	}
	return nil
}

func (n *Nightly) judgeBy(p *payload) {
	n.State, n.Detail = p.verdict()
	n.payload, n.byHand, n.Judged = p, State(p.Spec.Override.Verdict) == n.State, p.lastChange(n.Adopted)
}

// verdict does not believe the condition PayloadAccepted alone. The controller sets it on a new payload whose results
// are still empty, and takes it back some seconds later.
func (p *payload) verdict() (state State, detail string) {
	override := p.Spec.Override
	byHand := "by hand: " + override.Reason
	switch {
	case State(override.Verdict) == Rejected:
		return Rejected, byHand
	case State(override.Verdict) == Accepted && p.says(Accepted):
		return Accepted, byHand
	case p.says(Rejected):
		return Rejected, ""
	case p.says(Failed):
		return Failed, ""
	case p.says(Accepted) && p.hasPassed():
		return Accepted, ""
	case p.says(Accepted):
		return Verifying, earlyVerdict
	}
	return Verifying, ""
}

func (p *payload) says(verdict State) bool {
	return slices.ContainsFunc(p.Status.Conditions, func(c releasecontroller.Condition) bool {
		return c.Type == "Payload"+string(verdict) && c.Status == "True"
	})
}

// lastChange looks at the jobs too, since an early verdict may never have been taken back.
func (p *payload) lastChange(adopted time.Time) time.Time {
	times := []time.Time{adopted}
	for _, condition := range p.Status.Conditions {
		times = append(times, condition.Since)
	}
	for _, job := range p.Status.Blocking {
		for _, attempt := range job.Attempts {
			times = append(times, attempt.Ended)
		}
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

// hasPassed reports whether each blocking job has passed or, if there is none, each informing one has ended.
func (p *payload) hasPassed() bool {
	if blocking := p.blockingJobs(); len(blocking) > 0 {
		return !slices.ContainsFunc(blocking, func(job payloadJob) bool {
			return job.State != releasecontroller.JobSuccess
		})
	}
	return !slices.ContainsFunc(p.informingJobs(), func(job payloadJob) bool {
		return job.State != releasecontroller.JobSuccess && job.State != releasecontroller.JobFailure
	})
}

func (p *payload) blockingJobs() []payloadJob {
	return withUnstarted(p.Status.Blocking, p.Spec.Jobs.Blocking)
}

func (p *payload) informingJobs() []payloadJob {
	return withUnstarted(p.Status.Informing, p.Spec.Jobs.Informing)
}

// withUnstarted adds to the results each job that is wanted but has none yet.
func withUnstarted(results, wanted []payloadJob) []payloadJob {
	all := slices.Clone(results)
	for _, job := range wanted {
		if !slices.ContainsFunc(results, func(result payloadJob) bool { return result.Key == job.Key }) {
			all = append(all, payloadJob{Key: job.Key})
		}
	}
	return all
}

func (p *payload) jobs() (jobs []Job) {
	for _, job := range p.blockingJobs() {
		jobs = append(jobs, jobOf(job, true))
	}
	for _, job := range p.informingJobs() {
		jobs = append(jobs, jobOf(job, false))
	}
	return jobs
}

func jobOf(j payloadJob, blocking bool) Job {
	job := Job{Key: j.Key, Blocking: blocking, State: j.State, Attempts: []string{}}
	switch j.State {
	case releasecontroller.JobSuccess:
		job.State = JobSucceeded
	case releasecontroller.JobFailure:
		job.State = JobFailed
	case "":
		job.State = JobPending
	}
	// The payload sorts them by the names of their ProwJobs, which puts the first attempt last.
	byStart := func(a, b releasecontroller.Attempt) int { return a.Started.Compare(b.Started) }
	for _, attempt := range slices.SortedStableFunc(slices.Values(j.Attempts), byStart) {
		if attempt.URL != "" {
			job.Attempts = append(job.Attempts, attempt.URL)
		}
	}
	return job
}
