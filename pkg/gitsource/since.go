package gitsource

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/nightshift/nightshift/pkg/internal/words"
)

// Since returns the first-parent line from tip back to what one of the known commits holds, newest first. It fetches
// little more than that. base is the commit at which the line ends, or "" if it runs to the root. A known commit may
// be abbreviated, and then counts only if it is on that line.
func (c Client) Since(
	ctx context.Context, repository, tip string, known []string,
) (line []Commit, base string, _ error) {
	commits, err := c.fetchSince(ctx, repository, tip, known)
	if err != nil {
		return nil, "", failed(repository,
			fmt.Errorf("fetching the latest commits of %s: %w", Canonical(repository), err))
	}
	isKnown := func(id string) bool {
		return slices.ContainsFunc(known, func(start string) bool { return start != "" && strings.HasPrefix(id, start) })
	}
	base = tip
	for commits[base] != nil && !isKnown(base) {
		line = append(line, commits[base].summary())
		parents := parentIDs(commits[base].content)
		if len(parents) == 0 {
			return line, "", nil
		}
		base = parents[0]
	}
	return line, base, nil
}

func (c Client) fetchSince(ctx context.Context, repository, tip string, known []string) (map[string]*commit, error) {
	if err := checkIDs(tip); err != nil {
		return nil, err
	}
	s, err := c.connect(ctx, repository)
	if err != nil {
		return nil, err
	}
	return s.fetchSince(ctx, []string{tip}, known)
}

// fetchSince fetches the commits that lead to the tips, less those that the server knows the known ones to hold.
func (s *session) fetchSince(ctx context.Context, tips, known []string) (map[string]*commit, error) {
	fullIDs := slices.DeleteFunc(sortedSet(known), func(id string) bool { return !words.IsCommitID(id) })
	pack, err := s.fetch(ctx, fetchRequest{objects: tips, known: fullIDs, filter: "tree:0"})
	if err != nil {
		return nil, err
	}
	defer pack.discard()
	objects, err := pack.load(plumbing.CommitObject)
	commits, _ := linkCommits(objects)
	return commits, err
}
