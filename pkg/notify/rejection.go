package notify

import (
	"context"
	"fmt"
	"strings"

	"github.com/nightshift/nightshift/pkg/doctor"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/stream"
)

// queueRejections limits the wait for the details. Nothing has been stored yet, so a server that does not answer could
// otherwise get every run killed at its deadline, and nothing would be told.
func (w Watcher) queueRejections(ctx context.Context, told *state, streams []doctor.Seen) {
	ctx, cancel := context.WithTimeout(ctx, w.timeFor(requestsForDetails))
	defer cancel()
	for _, seen := range streams {
		untold := told.noteRejections(seen)
		for _, n := range untold {
			m := message{
				Event: rejectedEvent, Title: n.Tag + " was rejected", Stream: seen.Source.Imagestream.String(),
				Count: 1, Tags: []string{n.Tag},
			}
			if len(untold) <= mostRejections {
				m.Lines = w.details(ctx, seen, n)
			}
			told.queue(m)
		}
	}
}

// details says which jobs failed a nightly, and what has gone in since the last Accepted one.
func (w Watcher) details(ctx context.Context, seen doctor.Seen, n *stream.Nightly) (lines []string) {
	if n.Detail != "" {
		lines = append(lines, "Rejected "+n.Detail)
	}
	lines = append(lines, "See: "+seen.Stream.Command("status", n.Tag))
	if err := seen.Source.Jobs(ctx, seen.Stream, n); err != nil {
		lines = append(lines, "The jobs are unknown: "+err.Error())
	}
	for _, job := range n.FailedJobs() {
		lines = append(lines, strings.TrimSpace("Failed: "+job.Key+" "+job.Page()))
	}

	reporter := stream.Reporter{Source: seen.Source, Registry: w.Registry, Git: w.Doctor.Git}
	base, changes, err := reporter.ChangesSinceAccepted(ctx, seen.Stream, n)
	if err != nil {
		lines = append(lines, "No pull requests are listed: "+err.Error())
		return lines
	}
	lines = append(lines, fmt.Sprintf("%s since %s:", words.Count(len(changes.Entries), "pull request"), base.Tag))
	for _, entry := range changes.Entries {
		lines = append(lines, fmt.Sprintf("#%d %.150s", entry.Number, entry.Subject))
	}
	return lines
}
