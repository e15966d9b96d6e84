package streamcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/hack/internal/cli/display"
	"github.com/nightshift/nightshift/pkg/delivery"
	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/lineage"
	"github.com/nightshift/nightshift/pkg/stream"
	"github.com/nightshift/nightshift/pkg/task/exit"
)

type containsFlags struct {
	flags        command.Flags
	stream       command.StreamFlags
	repo, branch string
	hub          hubFlags
}

func containsCommand() *cobra.Command {
	c := new(containsFlags)
	cmd := &cobra.Command{
		Use: "contains WHAT", Args: oneChange,
		Short: "Say which nightlies hold a pull request, an issue or a commit",
		Long: `Give the first nightly that holds a change, the first Accepted one, and whether that was promoted.

WHAT is a pull request's number or URL, an issue key or a commit.
With --hub-context or --hub-kubeconfig, it also says which of the hub's hosting clusters run the change.
The exit code is 0 if the newest Accepted nightly holds all of it, 1 if it does not, and 3 if that is unknown.`,
		Example: `  nightshift contains --sample 9355
  nightshift contains --ci-context app.ci --hub-context hub OCPBUGS-4160`,
		RunE: c.flags.Run(c.show),
	}
	c.flags.Register(cmd, command.CI)
	c.flags.OfferSample(cmd)
	c.stream.Register(cmd)
	c.stream.OfferComponent(cmd)
	c.hub.register(cmd)
	cmd.Flags().StringVar(&c.repo, "repo", "", "the repository, as a URL or a checkout (default: the nightlies' own)")
	cmd.Flags().StringVar(&c.branch, "branch", "",
		"the branch from which the nightlies are built (default: the repository's default branch)")
	return cmd
}

func oneChange(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("name a pull request, an issue or a commit: a shell takes #9374 for a comment, so write 9374")
	}
	return cobra.ExactArgs(1)(cmd, args)
}

func (c *containsFlags) show(cmd *cobra.Command, env command.Env, args []string) error {
	name, err := lineage.ParseName(args[0])
	if err != nil {
		return exit.With(err, exit.Usage)
	}
	clusters, err := c.hub.statuses(cmd, env)
	if err != nil {
		return err
	}
	nightlies, _, err := c.stream.Read(cmd.Context(), env)
	if err != nil {
		return err
	}
	tracker, err := c.tracker(cmd.Context(), env, nightlies)
	if err != nil {
		return err
	}
	for _, status := range clusters {
		tracker.Clusters = append(tracker.Clusters, delivery.Deployment{
			Cluster: status.Cluster, Running: status.Running, Unseen: status.Unseen, RolledOut: status.RolledOut,
			Requested: status.Requested, Nightly: status.Nightly,
		})
	}
	report, err := tracker.Track(cmd.Context(), nightlies, name)
	if err != nil {
		return err
	}
	if err := env.Print(report, func() { describeDelivery(env.Out, report) }); err != nil {
		return err
	}
	if errors.Is(report.Err(), delivery.ErrUnknown) {
		return exit.With(report.Err(), exit.Unavailable)
	}
	return report.Err()
}

func (c *containsFlags) tracker(
	ctx context.Context, env command.Env, nightlies *stream.Stream,
) (delivery.Tracker, error) {
	images, err := env.Registry()
	if err != nil {
		return delivery.Tracker{}, err
	}
	var builtFrom string
	if c.repo == "" || gitsource.IsPath(c.repo) {
		// A checkout can do without it, but its origin may be a fork, to which no pull request's URL points.
		builtFrom, err = delivery.RepositoryOf(ctx, nightlies, images)
		if err != nil && c.repo == "" {
			return delivery.Tracker{}, err
		}
	}
	git, url, err := env.Repository(ctx, c.repo, builtFrom)
	return delivery.Tracker{Git: git, Repository: url, Branch: c.branch, Registry: images}, err
}

func describeDelivery(out display.Printer, report *delivery.Report) {
	for _, change := range report.Changes {
		describeChange(out, change)
		out.Line("")
	}
	describeClusters(out, report)
	out.Warn(report.Unseen...)
	if report.Stage == delivery.Accepted {
		out.Line("%s is in the newest Accepted nightly, %s.", report.Name, report.NewestAccepted)
	}
}

func describeChange(out display.Printer, change delivery.Change) {
	if pull := change.PullRequest; pull != nil {
		out.Line("%.10s #%d %s", change.Commit, pull.Number, titleOf(*pull))
	} else {
		out.Line("%.10s", change.Commit)
	}
	row := func(label string, value any) { out.Line("  %-15s %s", label, value) }
	stage := display.Neutral.Of(string(change.Stage))
	switch {
	case change.LandedAgainAs != "":
		stage.Text += " (it landed again as " + change.LandedAgainAs + ", which counts in its place)"
	case !change.Counts:
		stage.Text += " (a backport or a revert, so it does not count)"
	case change.Stage == delivery.Accepted:
		stage.Tone = display.Good
	case change.Stage == delivery.Reverted:
		stage.Tone = display.Bad
	case change.Stage == delivery.Unknown:
		stage.Tone = display.Doubt
	}
	row("stage", stage)
	if first := change.FirstNightly; first != nil {
		row("first nightly", fmt.Sprintf("%s (%s)%s", first.Tag, first.State, orEarlier(first)))
	}
	if first := change.FirstAccepted; first != nil {
		row("first Accepted", first.Tag+orEarlier(first))
		row("promoted", promotionOf(change))
	}
	for _, revert := range change.Reverts {
		row("reverted", fmt.Sprintf("by %s, from %s", revert.By, cmp.Or(revert.OutFrom, "the next nightly")))
		if revert.BackIn != "" {
			row("in again", "from "+revert.BackIn)
		}
	}
}

func orEarlier(first *delivery.Sighting) string {
	if first.Oldest {
		return ", the oldest that is left: an earlier one may have been pruned"
	}
	return ""
}

func promotionOf(change delivery.Change) string {
	switch first := change.FirstAccepted; {
	case first.Promoted == nil:
		return "unknown: only the CI cluster shows it"
	case *first.Promoted:
		return "yes, by the Release " + strings.Join(first.Releases, ", ")
	case change.FirstPromoted != nil:
		return "no, but " + change.FirstPromoted.Tag + " holds it and was"
	}
	return "no"
}
