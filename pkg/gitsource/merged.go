package gitsource

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/words"
)

// IsMerged reports whether a commit is on a branch, or on any tag. If branch is "", it is the default branch. A forge
// serves the commits of pull requests too, so having a commit proves nothing.
func (c Client) IsMerged(ctx context.Context, repository, commit, branch string) (bool, error) {
	merged, err := c.isMerged(ctx, repository, commit, strings.TrimPrefix(branch, branchPrefix))
	if err != nil {
		return false, failed(repository,
			fmt.Errorf("asking %s whether commit %.10s was merged: %w", Canonical(repository), commit, err))
	}
	return merged, nil
}

func (c Client) isMerged(ctx context.Context, repository, commit, branch string) (bool, error) {
	if !words.IsCommitPrefix(commit) {
		return false, fmt.Errorf("%q is not a commit id", commit)
	}
	s, err := c.connect(ctx, repository)
	if err != nil {
		return false, err
	}
	ref, ofOrigin := "HEAD", remoteBranchPrefix+"origin/"+cmp.Or(branch, "HEAD")
	if branch != "" {
		ref = branchPrefix + branch
	}
	if err := s.listRefs(ctx, tagPrefix, ref, ofOrigin); err != nil {
		return false, err
	}
	tip := s.heads[ref]
	if _, isCheckout := s.server.(localServer); isCheckout {
		tip = cmp.Or(s.heads[ofOrigin], tip)
	}
	if tip == "" {
		return false, reason.NotFound.Default(branch,
			fmt.Errorf("it has no branch %s", cmp.Or(branch, "that is the default")))
	}
	if found, err := s.reaches(ctx, []string{tip}, commit); found || err != nil || len(s.tags) == 0 {
		return found, err
	}
	var tagged []string
	for _, tag := range s.tags {
		tagged = append(tagged, tag.commit)
	}
	return s.reaches(ctx, sortedSet(tagged), commit)
}
