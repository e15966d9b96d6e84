package gitsource

import (
	"context"
	"slices"
	"strings"
)

// Since returns the first-parent line from tip back to what one of the known commits holds, newest first. It fetches
// little more than that. base is the commit at which the line ends, or "" if it runs to the root. A known commit may
// be abbreviated, and then counts only if it is on that line.
func (c Client) Since(
	ctx context.Context, repository, tip string, known []string,
) (line []Commit, base string, _ error) {
	return c.line(ctx, repository, []string{tip}, known)
}

// Between returns what `git log --first-parent from..to` does. For a commit that the repository lacks, the error is
// ErrUnknownCommit.
func (c Client) Between(ctx context.Context, repository, from, to string) ([]Commit, error) {
	// A server passes over a known commit that it lacks, but refuses one that is asked for.
	line, _, err := c.line(ctx, repository, []string{to, from}, []string{from})
	return line, err
}

// line follows the first of the tips.
func (c Client) line(
	ctx context.Context, repository string, tips, known []string,
) (line []Commit, base string, _ error) {
	var later *History
	err := c.ask(ctx, repository, tips, func(s *session) (err error) {
		later, err = s.fetchSince(ctx, sortedSet(tips), known, messages(nil))
		return err
	})
	if err != nil {
		return nil, "", err
	}
	held := make([]bool, later.indexes) // A server may send more than it must.
	for c := range later.ancestorsOf(known...) {
		held[c.index] = true
	}
	isKnown := func(id string) bool {
		return slices.ContainsFunc(known, func(start string) bool { return start != "" && strings.HasPrefix(id, start) })
	}
	base = tips[0]
	for c := later.commits[base]; c != nil && c.sent && !held[c.index] && !isKnown(base); c = later.commits[base] {
		if line = append(line, *c.message); c.firstParent() == nil {
			return line, "", nil
		}
		base = c.firstParent().id
	}
	return line, base, nil
}
