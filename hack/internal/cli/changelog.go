package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/stream"
)

type changes struct {
	world
	format
	streamFlags
	repo string

	found *stream.Stream
}

func changelogCommand() *cobra.Command {
	c := new(changes)
	cmd := &cobra.Command{
		Use: "changelog FROM TO", Args: cobra.ExactArgs(2),
		Short: "List the pull requests between two nightlies, images or commits",
		Long: `List the pull requests and their issues, as Markdown or JSON, from commits alone.

Each end is a nightly's tag, "latest" for the newest Accepted one, an image, or a commit, git tag or branch.
A nightly or an image says which repository it is of. Otherwise give --repo.`,
		Example: "  nightshift changelog --sample v0.1.86 latest\n  nightshift changelog --repo ../hypershift v0.1.86 main",
		RunE:    c.run(c.show),
	}
	c.world.register(cmd, "the CI cluster")
	c.offerSample(cmd)
	c.format.register(cmd)
	cmd.Flag("output").Usage = "the output's format: text, which is Markdown, or json"
	c.streamFlags.register(cmd)
	cmd.Flags().StringVar(&c.repo, "repo", "", "the repository, as a URL or a checkout")
	return cmd
}

func (c *changes) show(cmd *cobra.Command, out printer, args []string) (err error) {
	var ends [2]changelog.Point
	for i := range ends {
		if ends[i], err = c.point(cmd.Context(), args[i]); err != nil {
			return err
		}
	}
	if from, to := gitsource.Canonical(ends[0].Repository), gitsource.Canonical(ends[1].Repository); c.repo == "" && from != "" && to != "" && from != to {
		return fmt.Errorf("the two are of different repositories, %s and %s: name one that has both commits with --repo", from, to)
	}
	git, repository, err := c.openRepository(cmd.Context(), c.repo, cmp.Or(ends[1].Repository, ends[0].Repository))
	if err != nil {
		return err
	}
	for i := range ends {
		if ends[i].Commit, err = resolve(cmd.Context(), git, repository, ends[i].Commit); err != nil {
			return err
		}
	}
	log, err := changelog.Between(cmd.Context(), git, repository, ends[0].Commit, ends[1].Commit)
	if err != nil {
		return err
	}
	return c.print(out, log, func() { out.line("%s", strings.TrimSuffix(log.Markdown(), "\n")) })
}

// point leaves the repository empty for a word that can only be git's.
func (c *changes) point(ctx context.Context, word string) (changelog.Point, error) {
	images, err := c.registry()
	if err != nil {
		return changelog.Point{}, err
	}
	// Git allows no colon in a name.
	if strings.Contains(word, ":") {
		ref, err := registry.ParseReference(word)
		if err != nil {
			return changelog.Point{}, err
		}
		return changelog.PointOf(ctx, images, ref)
	}
	if _, isNightly := nightly.Parse(word); !isNightly && word != "latest" {
		return changelog.Point{Commit: word}, nil
	}
	if c.found == nil {
		if _, c.found, err = c.read(ctx, &c.world, true); err != nil {
			return changelog.Point{}, err
		}
	}
	n, err := findNightly(c.found, word)
	if err != nil {
		return changelog.Point{}, err
	}
	return n.Point(ctx, images)
}

// openRepository reads the flag --repo. A checkout stands in for the known URL, or else for its origin.
func (w *world) openRepository(ctx context.Context, repo, known string) (gitsource.Client, string, error) {
	git := w.git()
	if repo == "" && known == "" {
		return git, "", usagef("the repository is not known: give --repo")
	} else if repo == "" || strings.Contains(repo, "://") {
		return git, cmp.Or(repo, known), nil
	}
	dir, err := filepath.Abs(repo)
	if err == nil {
		_, err = os.Stat(dir)
	}
	if err != nil {
		return git, "", fmt.Errorf("--repo takes an https URL or a checkout: %w", err)
	}
	gitDir, err := exec.CommandContext(ctx, "git", "-C", dir, "rev-parse", "--absolute-git-dir").Output()
	if err != nil {
		return git, "", fmt.Errorf("--repo takes an https URL or a checkout, and git finds none at %s: %w", repo, err)
	}
	if known == "" {
		origin, _ := exec.CommandContext(ctx, "git", "-C", dir, "remote", "get-url", "origin").Output()
		known = cmp.Or(strings.TrimSpace(string(origin)), dir)
	}
	git.Checkouts = map[string]string{known: strings.TrimSpace(string(gitDir))}
	return git, known, nil
}

// resolve lets git itself read a revision of a checkout, so that HEAD~3 works there.
func resolve(ctx context.Context, git gitsource.Client, repository, revision string) (string, error) {
	if dir := git.Checkouts[repository]; dir != "" {
		id, err := exec.CommandContext(ctx, "git", "--git-dir", dir, "rev-parse", "--verify", "--end-of-options", revision+"^{commit}").Output()
		if err == nil {
			return strings.TrimSpace(string(id)), nil
		}
	}
	return git.Resolve(ctx, repository, revision)
}
