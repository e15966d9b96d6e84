package gitsource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/nightshift/nightshift/pkg/internal/words"
)

var refName = regexp.MustCompile(`^[\w./+-]{1,255}$`)

// Resolve returns a commit's full id. The revision may be that id, a tag, a branch, HEAD, or the first seven or more
// digits of the id of a commit on any branch or under any tag. If it names no commit, the error is ErrUnknownCommit.
func (c Client) Resolve(ctx context.Context, repository, revision string) (string, error) {
	if words.IsCommitID(revision) {
		return revision, nil
	}
	id, err := c.resolve(ctx, repository, revision)
	if err != nil {
		return "", failed(repository, fmt.Errorf("looking for %q in %s: %w", revision, Canonical(repository), err))
	}
	return id, nil
}

func (c Client) resolve(ctx context.Context, repository, revision string) (string, error) {
	if !refName.MatchString(revision) {
		return "", errors.New("it is not a commit id, a tag or a branch")
	}
	s, err := c.connect(ctx, repository)
	if err != nil {
		return "", err
	}
	branch, remoteBranch := branchPrefix+revision, remoteBranchPrefix+revision
	if err := s.listRefs(ctx, "HEAD", tagPrefix+revision, branch, remoteBranch); err != nil {
		return "", err
	}
	if id := cmp.Or(s.heads[revision], s.tags[revision].commit, s.heads[branch], s.heads[remoteBranch]); id != "" {
		return id, nil
	}
	if !words.IsCommitPrefix(revision) {
		return "", ErrUnknownCommit
	}
	return s.expandID(ctx, revision)
}

// expandID finds the commit whose id begins with prefix. Git's protocol cannot ask that, so it fetches every commit.
func (s *session) expandID(ctx context.Context, prefix string) (string, error) {
	if err := s.listRefs(ctx, tagPrefix, branchPrefix, remoteBranchPrefix); err != nil {
		return "", err
	}
	tips := s.tips()
	if len(tips) == 0 {
		return "", ErrUnknownCommit
	}
	pack, err := s.fetch(ctx, fetchRequest{objects: tips, filter: "tree:0"})
	if err != nil {
		return "", err
	}
	defer pack.discard()
	var matches []string
	err = pack.each(func(id string, _ object) {
		if strings.HasPrefix(id, prefix) && !slices.Contains(matches, id) {
			matches = append(matches, id)
		}
	}, plumbing.CommitObject)
	if err != nil {
		return "", err
	}
	switch len(matches) {
	case 0:
		return "", ErrUnknownCommit
	case 1:
		return matches[0], nil
	}
	return "", fmt.Errorf("%d commits have an id that begins with it: give the full id", len(matches))
}

// tips returns what HEAD, the branches and the tags point at. It leaves out other refs, such as those of pull
// requests, which a server of version 0 lists too.
func (s *session) tips() []string {
	var ids []string
	for name, id := range s.heads {
		if isBranch(name) {
			ids = append(ids, id)
		}
	}
	for _, tag := range s.tags {
		ids = append(ids, tag.object)
	}
	return sortedSet(ids)
}

func isBranch(ref string) bool {
	return ref == "HEAD" || strings.HasPrefix(ref, branchPrefix) || strings.HasPrefix(ref, remoteBranchPrefix)
}
