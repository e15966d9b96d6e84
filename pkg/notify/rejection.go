package notify

import (
	"context"
	"fmt"
	"strings"

	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/stream"
)

// rejection says which jobs failed a nightly, and what has gone in since the last Accepted one.
func (w Watcher) rejection(ctx context.Context, nightlies *stream.Stream, n *stream.Nightly) message {
	m := message{Event: rejectedEvent, Title: n.Tag + " was rejected"}
	if n.Detail != "" {
		m.Lines = append(m.Lines, "Rejected "+n.Detail)
	}
	m.Lines = append(m.Lines, "See: nightshift status "+n.Tag)
	if err := w.Doctor.Source.Jobs(ctx, nightlies, n); err != nil {
		m.Lines = append(m.Lines, "The jobs are unknown: "+err.Error())
	}
	for _, job := range n.FailedJobs() {
		m.Lines = append(m.Lines, strings.TrimSpace("Failed: "+job.Key+" "+job.Page()))
	}

	reporter := stream.Reporter{Source: w.Doctor.Source, Registry: w.Registry, Git: w.Doctor.Git}
	base, changes, err := reporter.ChangesSinceAccepted(ctx, nightlies, n)
	if err != nil {
		m.Lines = append(m.Lines, "No pull requests are listed: "+err.Error())
		return m
	}
	m.Lines = append(m.Lines, fmt.Sprintf("%s since %s:", words.Count(len(changes.Entries), "pull request"), base.Tag))
	for _, entry := range changes.Entries {
		m.Lines = append(m.Lines, fmt.Sprintf("#%d %.150s", entry.Number, entry.Subject))
	}
	return m
}
