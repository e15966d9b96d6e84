package cli

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/nightshift/nightshift/pkg/stream"
)

type status struct {
	clusterFlags
	outputFlag
	streamFlags
	latest   bool
	limit    int
	reporter stream.Reporter
}

func statusCommand() *cobra.Command {
	s := &status{streamFlags: streamFlags{onlyCluster: true}}
	cmd := &cobra.Command{
		Use: "status [TAG]", Args: cobra.MaximumNArgs(1),
		Short: "Show the stream of nightlies, or one nightly's jobs",
		Example: `  nightshift status --sample
  nightshift status --ci-context app.ci
  nightshift status --controller https://release-controller.example.com --latest-accepted`,
		RunE: s.run(s.show),
	}
	s.clusterFlags.register(cmd, "the CI cluster")
	s.offerSample(cmd)
	s.outputFlag.register(cmd)
	s.streamFlags.register(cmd)
	s.offerComponent(cmd)
	cmd.Flags().BoolVar(&s.latest, "latest-accepted", false, "print only the pull spec of the newest Accepted nightly")
	cmd.Flags().IntVar(&s.limit, "limit", 30, "how many nightlies the table shows; 0 for all")
	cmd.Flags().StringVar(&s.reporter.Storage, "prow-storage", stream.ProwStorage, "where the logs of Prow's jobs are")
	registerInstallStep(cmd, &s.reporter.InstallStep)
	cmd.Flags().StringVar(&s.reporter.InstallPhrase, "install-phrase", stream.DefaultInstallPhrase,
		"what that step logs when it is given a nightly")
	return cmd
}

func registerInstallStep(cmd *cobra.Command, step *string) {
	cmd.Flags().StringVar(step, "install-step", stream.DefaultInstallStep,
		"the step of ci-operator in which a job installs the operator")
}

func (s *status) show(cmd *cobra.Command, out printer, args []string) error {
	if s.latest && len(args) > 0 {
		return usagef("--latest-accepted takes no tag")
	}
	if len(args) > 0 {
		return s.showNightly(cmd.Context(), out, args[0])
	}
	nightlies, _, err := s.readStream(cmd.Context(), &s.clusterFlags)
	switch {
	case err != nil:
		return err
	case s.latest:
		return s.showLatest(out, nightlies)
	}
	return s.showStream(out, nightlies)
}

func (s *status) showLatest(out printer, nightlies *stream.Stream) error {
	n, err := nightlies.Accepted(stream.Latest)
	if err != nil {
		return err
	}
	if !strings.Contains(n.Image, "@") {
		s.stderr.warn("this pull spec has no digest, so it lasts only as long as its tag")
	}
	return s.print(out, n, func() { out.line("%s", n.Image) })
}

func (s *status) showStream(out printer, found *stream.Stream) error {
	if s.component != "" {
		if err := found.CheckComponent(); err != nil {
			return err
		}
	}
	meant := slices.DeleteFunc(slices.Clone(found.Nightlies), func(n stream.Nightly) bool { return !found.MatchesComponent(&n) })
	report := struct {
		Nightlies    []stream.Nightly `json:"nightlies"`
		NextAdoption stream.Adoption  `json:"nextAdoption"`
		Unseen       []string         `json:"unseen,omitempty"`
	}{meant, found.NextAdoption(s.now()), found.Unseen}
	return s.print(out, report, func() {
		s.showTable(out, report.Nightlies)
		out.line("\nNext adoption: %s", report.NextAdoption.Message)
		if candidate := report.NextAdoption.Candidate; candidate != "" {
			out.line("Next in line:  %s", candidate)
		}
		out.warn(report.Unseen...)
	})
}

func (s *status) showTable(out printer, nightlies []stream.Nightly) {
	shown := nightlies
	if s.limit > 0 {
		shown = nightlies[:min(s.limit, len(nightlies))]
	}
	out.table(func(out printer) {
		out.line("TAG\t%s\tAGE\tCOMMIT\tNOTE", coloured{neutral, "STATE"})
		for _, n := range shown {
			out.line("%s\t%s\t%s\t%.10s\t%s", n.Tag, stateOf(&n), s.age(n.Time), cmp.Or(n.Commit, "unknown"), noteOn(&n))
		}
	})
	if more := len(nightlies) - len(shown); more > 0 {
		out.line("and %d older; --limit=0 shows all", more)
	}
}

func (c *clusterFlags) age(since time.Time) string {
	if since.IsZero() {
		return "unknown"
	}
	return duration.HumanDuration(max(c.now().Sub(since), 0))
}

func stateOf(n *stream.Nightly) coloured {
	state := coloured{neutral, string(n.State)}
	switch n.State {
	case stream.Accepted:
		state.tone = good
	case stream.Rejected, stream.Failed, stream.ImportFailed:
		state.tone = bad
	case stream.Unknown:
		state.tone = doubt
	}
	return state
}

func noteOn(n *stream.Nightly) string {
	if n.State == stream.Skipped {
		return "by " + n.SkippedBy
	}
	return strings.Join(strings.Fields(strings.TrimPrefix(n.Detail, "the import failed: ")), " ")
}
