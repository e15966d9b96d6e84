package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/stream"
)

type changes struct {
	clusterFlags
	outputFlag
	streamFlags
	repo    string
	tracker trackerFlag

	// nightlies is read when it is first needed.
	nightlies *stream.Stream
}

func changelogCommand() *cobra.Command {
	c := &changes{streamFlags: streamFlags{onlyCluster: true}}
	cmd := &cobra.Command{
		Use: "changelog FROM TO", Args: cobra.ExactArgs(2),
		Short: "List the pull requests between two nightlies, images or commits",
		Long: `List the pull requests and their issues, as Markdown or JSON, from commits alone.

Each end is a nightly's tag, "latest" for the newest Accepted one, an image, or a commit, git tag or branch.
A nightly or an image says which repository it is of. Otherwise give --repo.`,
		Example: "  nightshift changelog --sample v0.1.86 latest\n  nightshift changelog --repo ../hypershift v0.1.86 main",
		RunE:    c.run(c.show),
	}
	c.clusterFlags.register(cmd, "the CI cluster")
	c.offerSample(cmd)
	c.outputFlag.register(cmd)
	cmd.Flag("output").Usage = "the output's format: text, which is Markdown, or json"
	c.streamFlags.register(cmd)
	c.offerComponent(cmd)
	cmd.Flags().StringVar(&c.repo, "repo", "", "the repository, as a URL or a checkout")
	c.tracker.register(cmd)
	return cmd
}

func (c *changes) show(cmd *cobra.Command, out printer, args []string) error {
	tracker, err := c.tracker.parse()
	if err != nil {
		return err
	}
	from, err := c.point(cmd.Context(), args[0])
	if err != nil {
		return err
	}
	to, err := c.point(cmd.Context(), args[1])
	if err != nil {
		return err
	}
	if c.repo == "" && from.Repository == "" && to.Repository == "" {
		return usagef("the repository is not known: give --repo")
	}
	log, err := c.changesBetween(cmd.Context(), c.repo, from, to)
	if err != nil {
		return err
	}
	log.Tracker = tracker
	return c.print(out, log, func() { out.markdown(log.Markdown()) })
}

// point reads one end of the changelog. For a commit, a git tag or a branch, the repository is left empty.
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
	if _, isNightly := nightly.Parse(word); !isNightly && word != stream.Latest {
		return changelog.Point{Commit: word}, nil
	}
	if c.nightlies == nil {
		if c.nightlies, _, err = c.readStream(ctx, &c.clusterFlags); err != nil {
			return changelog.Point{}, err
		}
	}
	n, err := c.nightlies.Lookup(word)
	if err != nil {
		return changelog.Point{}, err
	}
	return n.Point(ctx, images)
}
