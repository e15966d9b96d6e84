package gitsource

import (
	"strings"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/scrub"
)

// Commit is one commit's message.
type Commit struct {
	ID      string
	Time    time.Time
	IsMerge bool
	// Subject is git's %s.
	Subject string
	// Body is git's %b only where that was asked for. Otherwise a merge has the first line, which on a forge is the title
	// of its pull request, and any other commit has none.
	Body string
}

// A messageReader takes a commit's content, and returns what is to be kept of its message.
type messageReader func(c *commit, content []byte) *Commit

// messages returns a reader that keeps the whole body only if isNeeded says so, which may be nil. Bodies are most of a
// history, and scrubbing them would be most of the work.
func messages(isNeeded func(message string) bool) messageReader {
	return func(c *commit, content []byte) *Commit {
		_, message, _ := strings.Cut(strings.ReplaceAll(string(content), "\r\n", "\n"), "\n\n")
		message, isMerge := strings.TrimSpace(message), len(c.parents) > 1
		if isNeeded == nil || !isNeeded(message) {
			message = strings.Clone(startOf(message, isMerge))
		}
		subject, body, _ := strings.Cut(scrub.Text(message), "\n\n")
		return &Commit{
			ID: c.id, Time: time.Unix(c.time, 0).UTC(), IsMerge: isMerge,
			Subject: strings.ReplaceAll(subject, "\n", " "), Body: body,
		}
	}
}

func startOf(message string, withFirstLine bool) string {
	subject, body, _ := strings.Cut(message, "\n\n")
	if !withFirstLine {
		return subject
	}
	firstLine, _, _ := strings.Cut(strings.TrimSpace(body), "\n")
	return subject + "\n\n" + firstLine
}
