package streamcmd

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/hack/internal/cli/display"
	"github.com/nightshift/nightshift/pkg/stream"
)

type statusFlags struct {
	flags    command.Flags
	stream   command.StreamFlags
	latest   bool
	limit    int
	reporter stream.Reporter
}

func statusCommand() *cobra.Command {
	s := new(statusFlags)
	cmd := &cobra.Command{
		Use: "status [TAG]", Args: cobra.MaximumNArgs(1),
		Short: "Show the stream of nightlies, or one nightly's jobs",
		Example: `  nightshift status --sample
  nightshift status --ci-context app.ci
  nightshift status --controller https://release-controller.example.com --latest-accepted`,
		RunE: s.flags.Run(s.show),
	}
	s.flags.Register(cmd, command.CI)
	s.flags.OfferSample(cmd)
	s.stream.Register(cmd)
	s.stream.OfferComponent(cmd)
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

func (s *statusFlags) show(cmd *cobra.Command, env command.Env, args []string) error {
	if s.latest && len(args) > 0 {
		return command.Usagef("--latest-accepted takes no tag")
	}
	if len(args) > 0 {
		return s.showNightly(cmd.Context(), env, args[0])
	}
	nightlies, source, err := s.stream.Read(cmd.Context(), env)
	switch {
	case err != nil:
		return err
	case s.latest:
		return s.showLatest(env, nightlies)
	case source.Component != "":
		if err := nightlies.CheckComponent(); err != nil {
			return err
		}
	}
	return s.showStream(env, nightlies)
}

func (s *statusFlags) showLatest(env command.Env, nightlies *stream.Stream) error {
	n, err := nightlies.Accepted(stream.Latest)
	if err != nil {
		return err
	}
	if !strings.Contains(n.Image, "@") {
		env.Stderr.Warn("this pull spec has no digest, so it lasts only as long as its tag")
	}
	return env.Print(n, func() { env.Out.Line("%s", n.Image) })
}

func (s *statusFlags) showStream(env command.Env, found *stream.Stream) error {
	matching := slices.DeleteFunc(slices.Clone(found.Nightlies), func(n stream.Nightly) bool {
		return !found.MatchesComponent(&n)
	})
	report := struct {
		Nightlies    []stream.Nightly `json:"nightlies"`
		NextAdoption stream.Adoption  `json:"nextAdoption"`
		Unseen       []string         `json:"unseen,omitempty"`
	}{matching, found.NextAdoption(env.Now()), found.Unseen}
	return env.Print(report, func() {
		s.showTable(env, report.Nightlies)
		env.Out.Line("\nNext adoption: %s", report.NextAdoption.Message)
		if candidate := report.NextAdoption.Candidate; candidate != "" {
			env.Out.Line("Next in line:  %s", candidate)
		}
		env.Out.Warn(report.Unseen...)
	})
}

func (s *statusFlags) showTable(env command.Env, nightlies []stream.Nightly) {
	shown := nightlies
	if s.limit > 0 {
		shown = nightlies[:min(s.limit, len(nightlies))]
	}
	env.Out.Table(func(out display.Printer) {
		out.Line("TAG\t%s\tAGE\tCOMMIT\tNOTE", display.Neutral.Of("STATE"))
		for _, n := range shown {
			out.Line("%s\t%s\t%s\t%.10s\t%s", n.Tag, stateOf(&n), age(env, n.Time), cmp.Or(n.Commit, "unknown"), noteOn(&n))
		}
	})
	if more := len(nightlies) - len(shown); more > 0 {
		env.Out.Line("and %d older; --limit=0 shows all", more)
	}
}

func stateOf(n *stream.Nightly) display.Coloured {
	state := display.Neutral.Of(string(n.State))
	switch n.State {
	case stream.Accepted:
		state.Tone = display.Good
	case stream.Rejected, stream.Failed, stream.ImportFailed:
		state.Tone = display.Bad
	case stream.Unknown:
		state.Tone = display.Doubt
	}
	return state
}

func noteOn(n *stream.Nightly) string {
	if n.State == stream.Skipped {
		return "by " + n.SkippedBy
	}
	return strings.Join(strings.Fields(cmp.Or(n.ImportError, n.Detail)), " ")
}

func age(env command.Env, since time.Time) string {
	if since.IsZero() {
		return "unknown"
	}
	return duration.HumanDuration(max(env.Now().Sub(since), 0))
}
