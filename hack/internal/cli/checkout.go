package cli

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/nightshift/nightshift/pkg/changelog"
)

// changesBetween lists what went in between two builds. repo is the flag --repo: "", a URL or a checkout.
func (c *clusterFlags) changesBetween(
	ctx context.Context, repo string, from, to changelog.Point,
) (*changelog.Changelog, error) {
	git := c.git()
	if repo == "" || strings.Contains(repo, "://") {
		return changelog.BetweenBuilds(ctx, git, repo, from, to)
	}
	dir, err := filepath.Abs(repo)
	if err != nil {
		return nil, err
	}
	gitDir := askGit(ctx, dir, "rev-parse", "--absolute-git-dir")
	if gitDir == "" {
		return nil, fmt.Errorf("--repo takes an https URL or a checkout, and git finds none at %s", repo)
	}
	// The checkout stands in for a URL, from which the changelog makes its links.
	url := cmp.Or(to.Repository, from.Repository, askGit(ctx, dir, "remote", "get-url", "origin"), dir)
	git.Checkouts = map[string]string{url: gitDir}
	// Git itself reads each revision, so that HEAD~3 works.
	for _, end := range []*changelog.Point{&from, &to} {
		if id := askGit(ctx, dir, "rev-parse", "--verify", "--end-of-options", end.Commit+"^{commit}"); id != "" {
			end.Commit = id
		}
	}
	return changelog.BetweenBuilds(ctx, git, url, from, to)
}

// askGit returns what git prints in dir, or "" if it fails.
func askGit(ctx context.Context, dir string, args ...string) string {
	printed, err := exec.CommandContext(ctx, "git", append([]string{"-C", dir}, args...)...).Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(printed))
}
