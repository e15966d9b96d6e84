package gitsource

import (
	"strings"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/scrub"
)

// Contains reports whether commit is tip or one of its ancestors. It is false if tip was not fetched.
func (h *History) Contains(tip, commit string) bool { return h.reachable(tip)[h.commits[commit]] }

func (h *History) reachable(tip string) map[*commit]bool {
	return ancestorsOf([]*commit{h.commits[tip]})
}

// ancestorsOf returns the commits on the stack and all that came before them.
func ancestorsOf(stack []*commit) map[*commit]bool {
	seen := map[*commit]bool{}
	for len(stack) > 0 {
		c := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if c != nil && !seen[c] {
			seen[c] = true
			stack = append(stack, c.parents...)
		}
	}
	return seen
}

// Commit is one commit's message.
type Commit struct {
	ID      string
	Time    time.Time
	IsMerge bool
	// Subject and Body are git's %s and %b.
	Subject, Body string
}

// FirstParents returns what `git log --first-parent from..to` does, newest first.
func (h *History) FirstParents(from, to string) (commits []Commit) {
	excluded := h.reachable(from)
	for c := h.commits[to]; c != nil && !excluded[c]; c = c.firstParent() {
		commits = append(commits, c.summary())
	}
	return commits
}

// firstParent returns nil for a root.
func (c *commit) firstParent() *commit {
	if len(c.parents) == 0 {
		return nil
	}
	return c.parents[0]
}

func (c *commit) summary() Commit {
	text := strings.ReplaceAll(string(c.content), "\r\n", "\n")
	_, message, _ := strings.Cut(text, "\n\n")
	subject, body, _ := strings.Cut(scrub.Text(strings.TrimSpace(message)), "\n\n")
	return Commit{
		ID:      c.id,
		Time:    time.Unix(c.time, 0).UTC(),
		IsMerge: len(c.parents) > 1,
		Subject: strings.ReplaceAll(subject, "\n", " "),
		Body:    body,
	}
}
