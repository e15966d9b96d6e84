package notify

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/stream"
)

// queueRejections limits the wait for the details. Nothing has been stored yet, so a server that does not answer could
// otherwise get every run killed at its deadline, and nothing would be told.
func (w Watcher) queueRejections(ctx context.Context, told *state, nightlies *stream.Stream) {
	const requests = 4
	ctx, cancel := context.WithTimeout(ctx, requests*cmp.Or(w.Network.Timeout, 30*time.Second))
	defer cancel()
	for _, n := range told.noteRejections(nightlies) {
		told.queue(w.rejection(ctx, nightlies, n))
	}
}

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
