package streamcmd

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/stream"
)

type changelogFlags struct {
	flags   command.Flags
	stream  command.StreamFlags
	repo    string
	tracker command.TrackerFlag
}

func changelogCommand() *cobra.Command {
	c := new(changelogFlags)
	cmd := &cobra.Command{
		Use: "changelog FROM TO", Args: cobra.ExactArgs(2),
		Short: "List the pull requests between two nightlies, images or commits",
		Long: `List the pull requests and their issues, as Markdown or JSON, from commits alone.

Each end is a nightly's tag, "latest" for the newest Accepted one, an image, or a commit, git tag or branch.
A nightly or an image says which repository it is of. Otherwise give --repo.`,
		Example: "  nightshift changelog --sample v0.1.86 latest\n  nightshift changelog --repo ../hypershift v0.1.86 main",
		RunE:    c.flags.Run(c.show),
	}
	c.flags.Register(cmd, command.CI)
	c.flags.OfferSample(cmd)
	cmd.Flag("output").Usage = "the output's format: text, which is Markdown, or json"
	c.stream.Register(cmd)
	c.stream.OfferComponent(cmd)
	cmd.Flags().StringVar(&c.repo, "repo", "", "the repository, as a URL or a checkout")
	c.tracker.Register(cmd)
	return cmd
}

func (c *changelogFlags) show(cmd *cobra.Command, env command.Env, args []string) error {
	tracker, err := c.tracker.Parse()
	if err != nil {
		return err
	}
	from, err := c.point(cmd.Context(), env, inStreamOf(args[1], args[0]))
	if err != nil {
		return err
	}
	to, err := c.point(cmd.Context(), env, inStreamOf(args[0], args[1]))
	if err != nil {
		return err
	}
	if c.repo == "" && from.Repository == "" && to.Repository == "" {
		return command.Usagef("the repository is not known: give --repo")
	}
	log, err := env.ChangesBetween(cmd.Context(), c.repo, from, to)
	if err != nil {
		return err
	}
	log.Tracker = tracker
	return env.Print(log, func() { env.Out.Lines(log.Markdown()) })
}

// point reads one end of the changelog. For a commit, a git tag or a branch, the repository is left empty.
func (c *changelogFlags) point(ctx context.Context, env command.Env, word string) (nightly.Source, error) {
	images, err := env.Registry()
	if err != nil {
		return nightly.Source{}, err
	}
	named, tag := stream.SplitName(word)
	switch {
	case mayBeNightly(tag):
	case strings.Contains(word, ":"): // Git allows no colon in a name.
		ref, err := registry.ParseReference(word)
		if err != nil {
			return nightly.Source{}, err
		}
		return nightly.SourceOf(ctx, images, ref)
	default:
		return nightly.Source{Commit: word}, nil
	}
	_, isWhole := nightly.Parse(tag)
	mayBeRevision := !isWhole && tag != stream.Latest && named.Name == ""
	nightlies, _, err := c.stream.Read(ctx, env, word)
	if err == nil {
		tag, err = nightlies.Resolve(word)
	}
	if mayBeRevision && err != nil && (nightlies == nil || errors.Is(err, stream.ErrNoNightly)) {
		return nightly.Source{Commit: word}, nil
	}
	if err != nil {
		return nightly.Source{}, err
	}
	n, err := nightlies.Lookup(tag)
	if err != nil {
		return nightly.Source{}, err
	}
	return n.Source(ctx, images)
}

// startOfANightly leaves out a bare version, such as 1.2.3 or 1.2.3-rc.1, which is more likely a git tag.
var startOfANightly = regexp.MustCompile(`^\d+\.\d+\.\d+-\d+($|-)|\.nightly`)

func mayBeNightly(tag string) bool {
	return tag == stream.Latest || (startOfANightly.MatchString(tag) && !strings.Contains(tag, ":"))
}

// inStreamOf gives a nightly's bare name the stream that the other end names.
func inStreamOf(other, word string) string {
	if named, tag := stream.SplitName(other); named.Name != "" && mayBeNightly(tag) && mayBeNightly(word) {
		return named.String() + ":" + word
	}
	return word
}
