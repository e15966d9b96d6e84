package cli

import (
	"errors"

	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/pkg/prune"
)

type pruneFlags struct {
	clusterFlags
	outputFlag
	streamFlags
	job prune.Job
	yes bool
}

func pruneCommand() *cobra.Command {
	p := &pruneFlags{streamFlags: streamFlags{onlyCluster: true}}
	cmd := &cobra.Command{
		Use:   "prune [TAG...]",
		Short: "Delete old skipped tags and failed imports, or the hung imports that are named",
		Example: `  nightshift prune --sample --older-than 3h
  nightshift prune --ci-context app.ci --dry-run`,
		RunE: p.run(p.prune),
	}
	p.clusterFlags.register(cmd, "the CI cluster")
	p.offerSample(cmd)
	p.outputFlag.register(cmd)
	p.streamFlags.register(cmd)
	p.offerComponent(cmd)
	flags := cmd.Flags()
	flags.DurationVar(&p.job.OlderThan, "older-than", prune.DefaultAge, "how long such a tag stays; 720h is 30 days")
	flags.BoolVar(&p.job.DryRun, "dry-run", false, "list the tags, and delete none; -f implies it")
	flags.BoolVar(&p.yes, "yes", false, "do not ask first")
	return cmd
}

func (p *pruneFlags) prune(cmd *cobra.Command, out printer, args []string) (err error) {
	if p.job.OlderThan <= 0 {
		return usagef("--older-than must be above zero")
	}
	if err := p.chooseStreamOf(args...); err != nil {
		return err
	}
	if p.job.Source, err = p.sourceToChange(&p.clusterFlags); err != nil {
		return err
	}
	p.job.Tags = args
	p.job.DryRun = p.job.DryRun || !p.live()
	p.job.Now = p.now
	p.job.Log = p.stderr.logger(logrus.WarnLevel)
	if !p.yes {
		p.job.Confirm = func(due []prune.Tag) error {
			p.list(p.stderr, due)
			p.stderr.line("This deletes %d of the tags of %s.", len(due), p.job.Source.Imagestream)
			return confirm(cmd, false)
		}
	}
	outcome, err := p.job.Run(cmd.Context())
	if err != nil && len(outcome.Deleted) == 0 {
		return err
	}
	return errors.Join(err, p.print(out, outcome, func() { p.conclude(out, outcome) }))
}

func (p *pruneFlags) list(out printer, tags []prune.Tag) {
	out.table(func(out printer) {
		out.line("TAG\tSTATE\tAGE")
		for _, tag := range tags {
			out.line("%s\t%s\t%s", tag.Name, tag.State, p.age(tag.Since))
		}
	})
}

func (p *pruneFlags) conclude(out printer, outcome prune.Outcome) {
	ref := p.job.Source.Imagestream
	switch {
	case len(outcome.Due) == 0:
		out.line("There is nothing to prune in %s.", ref)
	case p.job.DryRun:
		p.list(out, outcome.Due)
		out.line("Dry run: would delete %d of the %d tags of %s.", len(outcome.Due), outcome.Remaining, ref)
	default:
		for _, tag := range outcome.Deleted {
			out.line("Deleted %s", tag)
		}
		out.line("Deleted %d of the %d tags of %s.", len(outcome.Deleted), len(outcome.Deleted)+outcome.Remaining, ref)
	}
}
