package gitsource

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// Refs returns the commit of each branch and tag, by its full name, such as refs/heads/main. In a checkout, a branch
// of origin stands for the local one, since it says what the server has.
func (c Client) Refs(ctx context.Context, repository string) (map[string]string, error) {
	const ofOrigin = remoteBranchPrefix + "origin/"
	s, err := c.connect(ctx, repository)
	if err == nil {
		err = s.listRefs(ctx, tagPrefix, branchPrefix, ofOrigin)
	}
	if err != nil {
		return nil, failed(repository, fmt.Errorf("listing the branches and tags of %s: %w", Canonical(repository), err))
	}
	_, isCheckout := s.server.(localServer)
	refs := map[string]string{}
	for name, commit := range s.heads {
		if branch, found := strings.CutPrefix(name, ofOrigin); found && isCheckout {
			refs[branchPrefix+branch] = commit
		} else if strings.HasPrefix(name, branchPrefix) && refs[name] == "" {
			refs[name] = commit
		}
	}
	for name, tag := range s.tags {
		refs[tagPrefix+name] = tag.commit
	}
	return refs, nil
}

// DefaultBranch returns the name of the branch that a clone would check out.
func (c Client) DefaultBranch(ctx context.Context, repository string) (string, error) {
	s, err := c.connect(ctx, repository)
	if err == nil {
		err = s.listRefs(ctx, "HEAD")
	}
	if err == nil && s.defaultBranch == "" {
		err = errors.New("its HEAD names none")
	}
	if err != nil {
		return "", failed(repository, fmt.Errorf("asking %s for its default branch: %w", Canonical(repository), err))
	}
	return strings.TrimPrefix(s.defaultBranch, branchPrefix), nil
}
