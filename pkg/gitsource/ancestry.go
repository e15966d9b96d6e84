package gitsource

import (
	"strings"
	"time"
)

// Contains reports whether commit is tip or one of its ancestors. It is false if tip was not fetched.
func (h *History) Contains(tip, commit string) bool { return h.reachable(tip)[h.commits[commit]] }

func (h *History) reachable(tip string) map[*commit]bool {
	seen := map[*commit]bool{}
	for stack := []*commit{h.commits[tip]}; len(stack) > 0; {
		c := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; c != nil && !seen[c] {
			seen[c], stack = true, append(stack, c.parents...)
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
	for c, excluded := h.commits[to], h.reachable(from); c != nil && !excluded[c]; c = c.parents[0] {
		_, message, _ := strings.Cut(strings.ReplaceAll(string(c.content), "\r\n", "\n"), "\n\n")
		subject, body, _ := strings.Cut(strings.TrimSpace(message), "\n\n")
		commits = append(commits, Commit{
			ID: c.id, Time: time.Unix(c.time, 0).UTC(), IsMerge: len(c.parents) > 1, Subject: strings.ReplaceAll(subject, "\n", " "), Body: body,
		})
		if len(c.parents) == 0 {
			break
		}
	}
	return commits
}
