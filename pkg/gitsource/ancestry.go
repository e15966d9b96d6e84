package gitsource

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/internal/words"
)

// Reaches reports whether a commit, which may be abbreviated, is one of the tips or an ancestor of one. It fetches only
// what the tips have and the commit lacks. For a tip that the repository lacks, the error is ErrUnknownCommit.
func (c Client) Reaches(ctx context.Context, repository, commit string, tips ...string) (found bool, err error) {
	err = c.ask(ctx, repository, tips, func(s *session) (err error) {
		found, err = s.reaches(ctx, sortedSet(tips), commit)
		return err
	})
	return found, err
}

func (s *session) reaches(ctx context.Context, tips []string, id string) (bool, error) {
	isWanted := func(other string) bool { return id != "" && strings.HasPrefix(other, id) }
	if slices.ContainsFunc(tips, isWanted) {
		return true, nil
	}
	later, err := s.fetchSince(ctx, tips, []string{id}, nil)
	if err != nil {
		return false, err
	}
	for c := range later.ancestorsOf(tips...) {
		if isWanted(c.id) {
			return true, nil
		}
	}
	return false, nil
}

// Descendants is Reaches for each of the candidates, in one fetch: it returns those that come after the commit. A
// candidate that the repository has lost, as by a force-push, is not among them.
func (c Client) Descendants(
	ctx context.Context, repository, commit string, candidates ...string,
) (descendants []string, err error) {
	var later *History
	err = c.ask(ctx, repository, append([]string{commit}, candidates...), func(s *session) (err error) {
		fetch := func(tips []string) (*History, error) { return s.fetchSince(ctx, tips, []string{commit}, nil) }
		if later, err = fetch(sortedSet(candidates)); errors.Is(err, ErrUnknownCommit) {
			later, err = s.fetchTipsAnd(ctx, candidates, fetch)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	isNotAfter := func(id string) bool { return id == commit || !later.Contains(id, commit) }
	return slices.DeleteFunc(slices.Clone(candidates), isNotAfter), nil
}

// ask connects for a question about some commits, which must be named by their full ids.
func (c Client) ask(ctx context.Context, repository string, commits []string, question func(*session) error) error {
	err := checkIDs(commits...)
	var s *session
	if err == nil {
		s, err = c.connect(ctx, repository)
	}
	if err == nil {
		err = question(s)
	}
	if err != nil {
		return failed(repository, fmt.Errorf("fetching the history of %s: %w", Canonical(repository), err))
	}
	return nil
}

// fetchSince fetches the commits that lead to the tips, less those that the server knows the known ones to hold. The
// history also has the parents at which that ends.
func (s *session) fetchSince(ctx context.Context, tips, known []string, read messageReader) (*History, error) {
	fullIDs := slices.DeleteFunc(sortedSet(known), func(id string) bool { return !words.IsCommitID(id) })
	return s.fetchCommits(ctx, fetchRequest{objects: tips, known: fullIDs}, read)
}

// Contains reports whether commit is tip or one of its ancestors. It is false if tip was not fetched.
func (h *History) Contains(tip, commit string) bool {
	for c := range h.ancestorsOf(tip) {
		if c.id == commit {
			return true
		}
	}
	return false
}

// ancestorsOf yields the tips that the history has, and all that came before them.
func (h *History) ancestorsOf(tips ...string) iter.Seq[*commit] {
	return func(yield func(*commit) bool) {
		seen := make([]bool, h.indexes)
		var stack []*commit
		for _, tip := range tips {
			stack = append(stack, h.commits[tip])
		}
		for len(stack) > 0 {
			c := stack[len(stack)-1]
			if stack = stack[:len(stack)-1]; c == nil || seen[c.index] {
				continue
			}
			if !yield(c) {
				return
			}
			seen[c.index], stack = true, append(stack, c.parents...)
		}
	}
}

// firstParent returns nil for a root.
func (c *commit) firstParent() *commit {
	if len(c.parents) == 0 {
		return nil
	}
	return c.parents[0]
}
