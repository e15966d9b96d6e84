package gitsource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	refName = regexp.MustCompile(`^[\w./+-]{1,255}$`)
	shortID = regexp.MustCompile(`^[0-9a-f]{7,39}$`)
)

// Resolve returns the full id of a commit, given that, a tag, a branch, HEAD, or the start of the id of an ancestor
// of HEAD.
func (c Client) Resolve(ctx context.Context, repository, revision string) (string, error) {
	if checkIDs(revision) == nil {
		return revision, nil
	}
	id, err := c.resolve(ctx, repository, revision)
	if err != nil {
		return "", fmt.Errorf("looking for %q in %s: %w", revision, Canonical(repository), err)
	}
	return id, nil
}

func (c Client) resolve(ctx context.Context, repository, revision string) (string, error) {
	if !refName.MatchString(revision) {
		return "", errors.New("it is not a commit id, a tag or a branch")
	}
	s, err := c.connect(ctx, repository)
	if err == nil {
		err = s.listRefs(ctx, "HEAD", "refs/tags/"+revision, "refs/heads/"+revision, "refs/remotes/"+revision)
	}
	if err != nil {
		return "", err
	}
	if id := cmp.Or(s.heads[revision], s.tags[revision].commit, s.heads["refs/heads/"+revision], s.heads["refs/remotes/"+revision]); id != "" {
		return id, nil
	}
	if !shortID.MatchString(revision) {
		return "", ErrUnknownCommit
	}
	history, err := c.history(ctx, repository, []string{s.heads["HEAD"]})
	if err != nil {
		return "", err
	}
	matches := slices.DeleteFunc(slices.Collect(maps.Keys(history.commits)), func(id string) bool { return !strings.HasPrefix(id, revision) })
	if len(matches) != 1 {
		return "", fmt.Errorf("%d ancestors of HEAD begin so: give the full id", len(matches))
	}
	return matches[0], nil
}
