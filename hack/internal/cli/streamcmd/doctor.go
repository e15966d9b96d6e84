package streamcmd

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/hack/internal/cli/display"
	"github.com/nightshift/nightshift/pkg/cisecret"
	"github.com/nightshift/nightshift/pkg/doctor"
	"github.com/nightshift/nightshift/pkg/task/exit"
)

func doctorCommand() *cobra.Command {
	var from command.Flags
	var where command.StreamFlags
	var d doctor.Doctor
	cmd := &cobra.Command{
		Use: "doctor", Args: cobra.NoArgs,
		Short: "Find out whether nightlies have stopped, and why",
		Long: `Check the chain from the commit to the promotion, for every destination of the admission.
Name the first broken link and its remedy, then list the links.

It exits with 1 if a link is broken, and otherwise with 3 if one could not be checked. The exit code stays 0 for a
warning, and for a gap that a healthy stream has too, such as an archived build or a Secret that you may not read.`,
		Example: "  nightshift doctor --sample\n  nightshift doctor -n crt-redhat-acm-tenant --ci-context app.ci",
		RunE: from.Run(func(cmd *cobra.Command, env command.Env, _ []string) (err error) {
			if d.Konflux, err = env.Cluster(); err != nil {
				return err
			}
			if d.Source, err = where.SourceWithoutDefaults(env); err != nil {
				return err
			}
			d.Namespace = env.Namespace(d.Konflux)
			d.Now = env.Now
			d.Access = doctor.Access{Konflux: env.Kubeconfig, CI: where.CIKubeconfig(env), Sample: env.Sample}
			if d.Git, d.Repository, err = env.Repository(cmd.Context(), d.Repository, ""); err != nil {
				return err
			}
			d.Offline = env.Saved
			env.TreatUnsavedAsUnknown()
			report, err := d.Examine(cmd.Context())
			// After a stop, an unfinished check would be shown as unknown.
			if err := cmp.Or(err, cmd.Context().Err()); err != nil {
				return err
			}
			return diagnose(env.Output, report.Links)
		}),
	}
	from.Register(cmd, command.Konflux)
	from.OfferSample(cmd)
	where.Register(cmd)
	where.OfferComponent(cmd)
	cmd.Flag("stream").Usage = "the imagestream to put first, as NAMESPACE/NAME " +
		"(default: $" + command.StreamVariable + ", or the admission's first destination)"
	cmd.Flags().StringVar(&d.Plan, "plan", "", "the ReleasePlan, if the namespace has several for nightlies")
	cmd.Flags().StringVar(&d.Secret, "secret", cisecret.DefaultName, "the secret that holds the CI kubeconfig")
	cmd.Flags().DurationVar(&d.StuckAfter, "stuck-after", 12*time.Hour,
		"how long a build, tests, a pipeline or a verification may take")
	cmd.Flags().DurationVar(&d.StaleAfter, "stale-after", 72*time.Hour,
		"how long a commit may wait for a nightly, and a nightly for an Accepted one")
	cmd.Flags().StringVar(&d.Repository, "repo", "",
		"the repository, as a URL or a checkout (default: the one that the nightlies name)")
	cmd.Flags().StringVar(&d.Branch, "branch", "",
		"the branch whose commits should become nightlies (default: the one that Konflux built, or the default branch)")
	cmd.Flags().StringSliceVar(&d.IgnorePaths, "ignore-paths", nil,
		"the files whose change starts no build, as patterns of a .gitignore file, such as docs/,*.md")
	return cmd
}

func diagnose(output command.Output, report doctor.Links) error {
	broken := report.First(doctor.Broken)
	unknown := report.FirstUnchecked()
	err := output.Print(struct {
		Links       doctor.Links `json:"links"`
		FirstBroken *doctor.Link `json:"firstBroken"`
	}{report, broken}, func() {
		answer(output.Out, broken, unknown)
		listLinks(output.Out, report)
	})
	switch {
	case broken != nil:
		return fmt.Errorf("%s: %s", broken.Label(), broken.Message)
	case unknown != nil:
		err := fmt.Errorf("nothing that could be seen is broken, but the link %s is unknown: %s",
			unknown.Label(), unknown.Message)
		return exit.With(err, exit.Unavailable)
	}
	return err
}

func answer(out display.Printer, broken, unknown *doctor.Link) {
	switch {
	case broken != nil:
		out.Line("First broken link: %s\nCause: %s\nRemedy: %s\nSee: %s\n",
			broken.Label(), broken.Message, broken.Remedy, broken.URL)
	case unknown != nil:
		out.Line("Not everything could be seen.\nUnknown link: %s\nCause: %s\n", unknown.Label(), unknown.Message)
	default:
		out.Line("Nothing is broken.\n")
	}
}

func listLinks(out display.Printer, report doctor.Links) {
	tones := map[doctor.State]display.Tone{
		doctor.OK: display.Good, doctor.Waiting: display.Neutral, doctor.Broken: display.Bad, doctor.Unknown: display.Doubt,
	}
	out.Table(func(out display.Printer) {
		for _, link := range report {
			out.Line("%s\t%s\t%s", tones[link.State].Of(string(link.State)), link.Label(), link.Message)
		}
	})
	for _, link := range report {
		out.Warn(link.Warnings.Lines()...)
		for _, held := range link.Held {
			out.Warn(held.Lines()...)
		}
	}
}
