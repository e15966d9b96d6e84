package streamcmd

import (
	"errors"

	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/hack/internal/cli/display"
	"github.com/nightshift/nightshift/pkg/prune"
)

type pruneFlags struct {
	flags  command.Flags
	stream command.StreamFlags
	job    prune.Job
	yes    bool
}

func pruneCommand() *cobra.Command {
	p := new(pruneFlags)
	cmd := &cobra.Command{
		Use:   "prune [TAG...]",
		Short: "Delete old skipped tags and failed imports, or the hung imports that are named",
		Example: `  nightshift prune --sample --older-than 3h
  nightshift prune --ci-context app.ci --dry-run`,
		RunE: p.flags.Run(p.prune),
	}
	p.flags.Register(cmd, command.CI)
	p.flags.OfferSample(cmd)
	p.stream.Register(cmd)
	p.stream.OfferComponent(cmd)
	flags := cmd.Flags()
	flags.DurationVar(&p.job.OlderThan, "older-than", prune.DefaultAge, "how long such a tag stays; 720h is 30 days")
	flags.BoolVar(&p.job.DryRun, "dry-run", false, "list the tags, and delete none; -f implies it")
	flags.BoolVar(&p.yes, "yes", false, "do not ask first")
	return cmd
}

func (p *pruneFlags) prune(cmd *cobra.Command, env command.Env, args []string) (err error) {
	if p.job.OlderThan <= 0 {
		return command.Usagef("--older-than must be above zero")
	}
	if p.job.Source, err = p.stream.SourceToChange(env, args...); err != nil {
		return err
	}
	p.job.Tags = args
	p.job.DryRun = p.job.DryRun || !env.Live()
	p.job.Now = env.Now
	p.job.Log = env.Stderr.Logger(logrus.WarnLevel)
	if !p.yes {
		p.job.Confirm = func(due []prune.Tag) error {
			listTags(env, env.Stderr, due)
			env.Stderr.Line("This deletes %d of the tags of %s.", len(due), p.job.Source.Imagestream)
			return command.Confirm(cmd, false)
		}
	}
	outcome, err := p.job.Run(cmd.Context())
	if err != nil && len(outcome.Deleted) == 0 {
		return err
	}
	return errors.Join(err, env.Print(outcome, func() { p.conclude(env, outcome) }))
}

func listTags(env command.Env, out display.Printer, tags []prune.Tag) {
	out.Table(func(out display.Printer) {
		out.Line("TAG\tSTATE\tAGE")
		for _, tag := range tags {
			out.Line("%s\t%s\t%s", tag.Name, tag.State, age(env, tag.Since))
		}
	})
}

func (p *pruneFlags) conclude(env command.Env, outcome prune.Outcome) {
	ref := p.job.Source.Imagestream
	switch {
	case len(outcome.Due) == 0:
		env.Out.Line("There is nothing to prune in %s.", ref)
	case p.job.DryRun:
		listTags(env, env.Out, outcome.Due)
		env.Out.Line("Dry run: would delete %d of the %d tags of %s.", len(outcome.Due), outcome.Remaining, ref)
	default:
		for _, tag := range outcome.Deleted {
			env.Out.Line("Deleted %s", tag)
		}
		env.Out.Line("Deleted %d of the %d tags of %s.", len(outcome.Deleted), len(outcome.Deleted)+outcome.Remaining, ref)
	}
}
