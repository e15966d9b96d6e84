package streamcmd

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/hack/internal/cli/display"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/stream"
	"github.com/nightshift/nightshift/pkg/withdraw"
)

type withdrawFlags struct {
	flags  command.Flags
	stream command.StreamFlags
	job    withdraw.Job
}

func withdrawCommand() *cobra.Command {
	w := new(withdrawFlags)
	cmd := &cobra.Command{
		Use: "withdraw TAG --reason TEXT", Args: cobra.ExactArgs(1),
		Short:   "Reject a nightly by hand, even one that is Accepted",
		Example: `  nightshift withdraw 0.1.86-118-g6e3e6e301b.nightly-2026-10-01-202000 --sample --reason "OCPBUGS-4170"`,
		RunE:    w.flags.Run(w.withdraw),
	}
	w.flags.Register(cmd, command.CI)
	w.flags.OfferSample(cmd)
	w.stream.Register(cmd)
	w.stream.OfferComponent(cmd)
	cmd.Flags().StringVar(&w.job.Reason, "reason", "", "why it is withdrawn; whoever can see the stream can read this")
	cmd.Flags().BoolVar(&w.job.DryRun, "dry-run", false,
		"have the server check the override, and write nothing; -f implies it")
	return cmd
}

func (w *withdrawFlags) withdraw(cmd *cobra.Command, env command.Env, args []string) (err error) {
	if args[0] == "" || strings.TrimSpace(w.job.Reason) == "" {
		return command.Usagef("name the tag, and say with --reason why it is withdrawn")
	}
	if w.job.Source, err = w.stream.SourceToChange(env, args[0]); err != nil {
		return err
	}
	if w.job.Tag, err = resolveTag(cmd.Context(), w.job.Source, args[0]); err != nil {
		return err
	}
	w.job.DryRun = w.job.DryRun || !env.Live()
	outcome, err := w.job.Run(cmd.Context())
	if err != nil {
		return err
	}
	return env.Print(outcome, func() {
		w.announce(env.Out, outcome)
		describeWhatStays(env.Out, outcome)
	})
}

func (w *withdrawFlags) announce(out display.Printer, outcome withdraw.Outcome) {
	switch {
	case outcome.Already:
		out.Line("%s was rejected by hand already, so nothing was changed.", outcome.Tag)
	case w.job.DryRun:
		out.Line("Dry run: would withdraw %s, which is %s.", outcome.Tag, outcome.Was)
	default:
		out.Line("Withdrew %s, which was %s.", outcome.Tag, outcome.Was)
	}
	out.Line("  record           %s", outcome.Record)
	for _, tag := range outcome.SameImage {
		out.Line("  same image       %s, which is barred too", tag)
	}
	out.Line("  newest Accepted  %s", cmp.Or(outcome.Latest, "none is known"))
	if outcome.NotKept != "" {
		out.Warn("unless promote-accepted runs, this withdrawal ends when the release controller deletes the tag: " +
			outcome.NotKept)
	}
}

func describeWhatStays(out display.Printer, outcome withdraw.Outcome) {
	out.Line("\nA withdrawal does not take back a promotion or a rollout.")
	if len(outcome.Promotions) == 0 {
		out.Line("Its tag is not marked as promoted, but someone may have rolled it out by hand.")
	}
	for _, release := range outcome.Promotions {
		out.Line("It was promoted as Release %s, which stays. Its rollout begins no more clusters.", release)
	}
	image := outcome.Image
	if digest := registry.Split(image).Digest; digest != "" {
		image = digest
	}
	out.Line("If it has been rolled out, take it off the clusters (for a fleet, give --waves FILE in place of --cluster):")
	out.Line("  nightshift rollout undo --context HUB --cluster CLUSTER --image %s", image)
	for _, tag := range outcome.Newer {
		out.Warn(tag + " came later and may have the same fault, but is not withdrawn")
	}
}

// resolveTag returns the tag that a name stands for in the stream.
func resolveTag(ctx context.Context, source stream.Source, name string) (tag string, _ error) {
	nightlies, err := source.ReadTags(ctx)
	if err == nil {
		err = nightlies.CheckExists()
	}
	if err == nil {
		tag, err = nightlies.Resolve(name)
	}
	return tag, err
}
