package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/pkg/withdraw"
)

type withdrawFlags struct {
	clusterFlags
	outputFlag
	streamFlags
	job withdraw.Job
}

func withdrawCommand() *cobra.Command {
	w := &withdrawFlags{streamFlags: streamFlags{onlyCluster: true}}
	cmd := &cobra.Command{
		Use: "withdraw TAG --reason TEXT", Args: cobra.ExactArgs(1),
		Short:   "Reject a nightly by hand, even one that is Accepted",
		Example: `  nightshift withdraw 0.1.86-118-g6e3e6e301b.nightly-2026-10-01-202000 --sample --reason "OCPBUGS-4170"`,
		RunE:    w.run(w.withdraw),
	}
	w.clusterFlags.register(cmd, "the CI cluster")
	w.offerSample(cmd)
	w.outputFlag.register(cmd)
	w.streamFlags.register(cmd)
	cmd.Flags().StringVar(&w.job.Reason, "reason", "", "why it is withdrawn; whoever can see the stream can read this")
	cmd.Flags().BoolVar(&w.job.DryRun, "dry-run", false,
		"have the server check the override, and write nothing; -f implies it")
	return cmd
}

func (w *withdrawFlags) withdraw(cmd *cobra.Command, out printer, args []string) (err error) {
	if args[0] == "" || strings.TrimSpace(w.job.Reason) == "" {
		return usagef("name the tag, and say with --reason why it is withdrawn")
	}
	if w.job.Source, w.job.Tag, err = w.tagToChange(cmd.Context(), &w.clusterFlags, args[0]); err != nil {
		return err
	}
	w.job.DryRun = w.job.DryRun || !w.live()
	outcome, err := w.job.Run(cmd.Context())
	if err != nil {
		return err
	}
	return w.print(out, outcome, func() {
		w.announce(out, outcome)
		tellWhatStays(out, outcome)
	})
}

func (w *withdrawFlags) announce(out printer, outcome withdraw.Outcome) {
	switch {
	case outcome.Already:
		out.line("%s was rejected by hand already, so nothing was changed.", outcome.Tag)
	case w.job.DryRun:
		out.line("Dry run: would withdraw %s, which is %s.", outcome.Tag, outcome.Was)
	default:
		out.line("Withdrew %s, which was %s.", outcome.Tag, outcome.Was)
	}
	out.line("  record           %s", outcome.Record)
	for _, tag := range outcome.SameImage {
		out.line("  same image       %s, which is barred too", tag)
	}
	out.line("  newest Accepted  %s", cmp.Or(outcome.Latest, "none is known"))
}

func tellWhatStays(out printer, outcome withdraw.Outcome) {
	out.line("\nA withdrawal does not take back a promotion or a rollout.")
	if len(outcome.Promotions) == 0 {
		out.line("Its tag is not marked as promoted, but someone may have rolled it out by hand.")
	}
	for _, release := range outcome.Promotions {
		out.line("It was promoted as Release %s, which stays. Its rollout stops before the next wave.", release)
	}
	image := outcome.Image
	if _, digest, pinned := strings.Cut(image, "@"); pinned {
		image = digest
	}
	out.line("To take it off the clusters that have it (for a fleet, give --waves FILE in place of --cluster):")
	out.line("  nightshift rollout undo --context HUB --cluster CLUSTER --image %s", image)
	for _, tag := range outcome.Newer {
		out.warn(tag + " came later and may have the same fault, but is not withdrawn")
	}
}
