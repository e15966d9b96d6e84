package rolloutcmd

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/pkg/olm"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/stream"
)

type resubscribeFlags struct {
	rolloutFlags
	job      olm.Resubscription
	catalogs []string
	yes      bool
}

func resubscribeCommand() *cobra.Command {
	r := new(resubscribeFlags)
	cmd := &cobra.Command{
		Use: "resubscribe (--image IMAGE | --nightly TAG)", Args: cobra.NoArgs,
		Short: "Delete and re-create the Subscriptions and CSVs of ACM and MCE",
		Long: `Have OLM install ACM and MCE again from their catalogs, and check that MCE then carries the image.

The hub has neither operator for some minutes. If the command is stopped, run it again with the same state file.`,
		Example: "  nightshift rollout resubscribe --context hub --image IMAGE --catalog multiclusterengine-catalog=INDEX",
		RunE:    r.flags.Run(r.resubscribe),
	}
	r.register(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&r.catalogs, "catalog", nil, "first point a CatalogSource at another index, as NAME=IMAGE")
	flags.StringVar(&r.job.StateFile, "state", "nightshift-resubscribe.json",
		"where to save the Subscriptions, and resume from")
	flags.BoolVar(&r.job.Force, "force", false,
		"go on even if an operator is unhealthy, or MCE is paused or has the image already")
	flags.DurationVar(&r.job.Timeout, "timeout", 15*time.Minute, "how long to wait for each step")
	flags.BoolVar(&r.yes, "yes", false, "do not ask first")
	return cmd
}

func (r *resubscribeFlags) resubscribe(cmd *cobra.Command, env command.Env, _ []string) (err error) {
	ctx := cmd.Context()
	r.dryRun = r.dryRun || !env.Live()
	r.job.Log = progressLog(env)
	r.job.PreferSavedImage = r.nightly == stream.Latest
	if r.job.Indexes, err = command.Pairs("--catalog", "NAME=IMAGE", r.catalogs); err != nil {
		return err
	}
	if r.job.Hub, err = env.Cluster(); err != nil {
		return err
	}
	if r.job.Image, err = r.pin(ctx, env, rollout.Pinner{NoLayers: true}); err != nil {
		return err
	}
	plan, err := r.job.Plan(ctx)
	if err != nil {
		return err
	}
	r.job.Image = plan.Image
	if err := warnOfLeftovers(ctx, env, r.job.Image); err != nil {
		return err
	}
	r.showSteps(plan)
	if !r.dryRun && len(plan.Steps) > 0 {
		if err := command.Confirm(cmd, r.yes); err != nil {
			return err
		}
		if err := plan.Run(ctx); err != nil {
			return err
		}
	}
	return env.Print(struct {
		*olm.Plan
		Image  string `json:"image"`
		DryRun bool   `json:"dryRun"`
	}{plan, r.job.Image.String(), r.dryRun}, func() {
		switch {
		case len(plan.Steps) == 0:
			env.Out.Line("MCE carries %s already, so nothing changes. --force installs it again anyway.", r.job.Image)
		case r.dryRun:
			env.Out.Diff(plan.Diff)
		default:
			env.Out.Line("The new MCE carries %s. Each cluster's agent now installs it.", r.job.Image)
		}
	})
}

func (r *resubscribeFlags) showSteps(plan *olm.Plan) {
	if plan.Resumed {
		r.job.Log.Infof("Resuming from %s, with %s.", r.job.StateFile, plan.Image)
	}
	if len(plan.Steps) > 0 {
		r.job.Log.Infof("On %s:", r.job.Hub.Server())
	}
	for i, step := range plan.Steps {
		r.job.Log.Infof("  %d. %s", i+1, step)
	}
}
