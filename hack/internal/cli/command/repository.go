package command

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"strings"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/nightly"
)

// Repository turns the flag --repo, which is "", a URL or a checkout, into a URL and a client that reads it.
// fallbackURL is the one that the builds name, if any: it is used without the flag, and a checkout stands in for it.
func (e Env) Repository(
	ctx context.Context, repo, fallbackURL string,
) (git gitsource.Client, url string, err error) {
	git = e.Git()
	if !gitsource.IsPath(repo) {
		return git, cmp.Or(repo, fallbackURL), nil
	}
	dir, err := gitsource.FindCheckout(repo)
	if err != nil {
		return git, "", fmt.Errorf("--repo takes an https URL or a checkout, and %w", err)
	}
	url = cmp.Or(fallbackURL, askGit(ctx, dir, "remote", "get-url", "origin"), dir)
	git.Checkouts = map[string]string{url: dir}
	return git, url, nil
}

// ChangesBetween lists what went in between two builds. repo is the flag --repo.
func (e Env) ChangesBetween(
	ctx context.Context, repo string, from, to nightly.Source,
) (*changelog.Changelog, error) {
	if !gitsource.IsPath(repo) {
		named, err := changelog.RepositoryOf(from, to)
		if err != nil && repo == "" {
			return nil, err
		}
		return changelog.Between(ctx, e.Git(), cmp.Or(repo, named), from.Commit, to.Commit)
	}
	git, url, err := e.Repository(ctx, repo, cmp.Or(to.Repository, from.Repository))
	if err != nil {
		return nil, err
	}
	// Git itself reads each revision, so that HEAD~3 works.
	for _, end := range []*nightly.Source{&from, &to} {
		if id := askGit(ctx, repo, "rev-parse", "--verify", "--end-of-options", end.Commit+"^{commit}"); id != "" {
			end.Commit = id
		}
	}
	return changelog.Between(ctx, git, url, from.Commit, to.Commit)
}

// askGit returns what git prints in dir, or "" if it fails.
func askGit(ctx context.Context, dir string, args ...string) string {
	printed, err := exec.CommandContext(ctx, "git", append([]string{"-C", dir}, args...)...).Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(printed))
}
