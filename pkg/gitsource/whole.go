package gitsource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/internal/words"
)

// A server refuses a whole request for one commit that it lacks, and names only that one. After this many refusals
// only the branches and tags are asked for.
const maxRefusals = 32

var errShallow = errors.New("the checkout is shallow, so it cannot tell what a commit holds: " +
	"run git fetch --unshallow, or give the repository's URL")

// WholeHistory fetches the commits of every branch and tag in one pack, with their messages. needsBody says of a
// message whether its body is kept. It adds the given commits, which may be on no branch, but passes over any that is
// not a full id or that the server lacks. It refuses a shallow checkout.
func (c Client) WholeHistory(
	ctx context.Context, repository string, needsBody func(message string) bool, commits ...string,
) (*History, error) {
	history, err := c.wholeHistory(ctx, repository, messages(needsBody), commits)
	if err != nil {
		return nil, failed(repository, fmt.Errorf("fetching the history of %s: %w", Canonical(repository), err))
	}
	return history, nil
}

func (c Client) wholeHistory(
	ctx context.Context, repository string, read messageReader, commits []string,
) (*History, error) {
	s, err := c.connect(ctx, repository)
	if err != nil {
		return nil, err
	}
	history, err := s.fetchTipsAnd(ctx, commits, func(tips []string) (*History, error) {
		return s.fetchHistory(ctx, tips, read)
	})
	if err != nil {
		return nil, err
	}
	if history.shallow {
		return nil, errShallow
	}
	history.heads = maps.Clone(s.heads)
	for name, tag := range s.tags {
		history.heads[tagPrefix+name] = tag.commit
	}
	maps.DeleteFunc(history.heads, func(ref, id string) bool {
		return history.commits[id] == nil || !isBranch(ref) && !strings.HasPrefix(ref, tagPrefix)
	})
	return history, nil
}

// fetchTipsAnd calls fetch with every branch and tag, and the optional commits. It asks again without each of those
// that the server refuses.
func (s *session) fetchTipsAnd(
	ctx context.Context, optional []string, fetch func(tips []string) (*History, error),
) (*History, error) {
	if err := s.listRefs(ctx, "HEAD", tagPrefix, branchPrefix, remoteBranchPrefix); err != nil {
		return nil, err
	}
	if len(s.tips()) == 0 {
		return nil, errors.New("the repository is empty")
	}
	optional = slices.DeleteFunc(sortedSet(optional), func(id string) bool { return !words.IsCommitID(id) })
	for refusals := 1; ; refusals++ {
		history, err := fetch(sortedSet(slices.Concat(s.tips(), optional)))
		if !errors.Is(err, ErrUnknownCommit) || len(optional) == 0 {
			return history, err
		}
		refused := slices.IndexFunc(optional, func(id string) bool { return strings.Contains(err.Error(), id) })
		if refused < 0 || refusals == maxRefusals {
			optional = nil
		} else {
			optional = slices.Delete(optional, refused, refused+1)
		}
	}
}

// Heads returns the commits of HEAD, the branches and the tags, by full names such as refs/heads/main. It is empty
// unless the history is from WholeHistory.
func (h *History) Heads() map[string]string { return maps.Clone(h.heads) }

// All yields each commit with the ids of its parents. Parents come before their children, and otherwise older commits
// come first. The history must be from WholeHistory.
func (h *History) All() iter.Seq2[*Commit, []string] {
	return func(yield func(*Commit, []string) bool) {
		stack := slices.SortedFunc(maps.Values(h.commits), func(a, b *commit) int {
			return cmp.Or(cmp.Compare(b.time, a.time), strings.Compare(a.id, b.id))
		})
		done := make([]bool, h.indexes)
		for len(stack) > 0 {
			c := stack[len(stack)-1]
			if waiting := slices.IndexFunc(c.parents, func(p *commit) bool { return !done[p.index] }); waiting >= 0 {
				stack = append(stack, c.parents[waiting])
				continue
			}
			stack = stack[:len(stack)-1]
			if done[c.index] {
				continue
			}
			done[c.index] = true
			parents := make([]string, len(c.parents))
			for i, parent := range c.parents {
				parents[i] = parent.id
			}
			if !yield(c.message, parents) {
				return
			}
		}
	}
}
