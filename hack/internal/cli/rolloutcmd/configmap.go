package rolloutcmd

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/rollout"
)

func configMapCommand() *cobra.Command {
	o := new(overrideFlags)
	var force bool
	cmd := &cobra.Command{
		Use:   "configmap (--cluster NAME... | --waves FILE) (--image IMAGE | --nightly TAG)",
		Short: "Override the operator of single clusters, or of a fleet in waves, and verify it",
		Long: `Set hypershift-operator in each cluster's ConfigMap hypershift-override-images,
and wait until the cluster runs it.

A single cluster for which there is no context is "requested, not verified", and the exit code is then 3.

With --waves, a wave begins once each cluster of the one before has stayed verified for its soak.
A run that was stopped goes on where it was when it is run again. The file looks like this:

  waves:
    - {name: canary, clusters: [mc-1], soak: 1h}
    - {name: stage, selector: env=stage, parallel: 10, soak: 30m}  # ManagedCluster labels
    - {name: rest, selector: env=prod, exclude: [mc-7], parallel: 25}
  onFailure: stop  # or undo`,
		Example: `  nightshift rollout configmap --context hub --ci-context app.ci --nightly latest --cluster mc-1 mc-2
  nightshift rollout configmap --context hub --ci-context app.ci --nightly latest --waves waves.yaml --dry-run`,
		RunE: o.flags.Run(func(cmd *cobra.Command, env command.Env, args []string) error {
			job, err := o.job(cmd, env, args)
			if err == nil {
				err = o.nameImage(env, &job)
			}
			if err != nil {
				return err
			}
			job.Force = force
			job.OnConnect = func(f fleet.Fleet) error {
				if o.waves != "" && job.DryRun && !env.JSON {
					describeLayout(env.Out, f.Layout)
				}
				return o.hosting.CheckReached(f)
			}
			outcome, err := job.Run(cmd.Context())
			if errors.Is(err, rollout.ErrUnreachable) {
				err = fmt.Errorf("%w: %s", err, howToReach)
			}
			return o.report(env, outcome.Layout, outcome.Results, cmp.Or(err, rollout.AllHeld(outcome.Results)))
		}),
	}
	o.register(cmd)
	o.registerChange(cmd, rollout.DefaultSettle)
	cmd.Flags().BoolVar(&o.settings.EnableCPOOverrides, "enable-cpo-overrides", false,
		"install the operator with that flag, without which its overrides are inactive")
	cmd.Flags().BoolVar(&force, "force", false,
		"roll out a digest that was backed out, and let a nightly replace a hotfix or a newer nightly")
	cmd.Flags().BoolVar(&o.settings.AllowUnverified, "allow-unverified", false,
		"change several clusters although they cannot be reached, or their install jobs may not be listed")
	cmd.Flags().BoolVar(&o.settings.AllowUnchecked, "allow-unchecked-tenants", false,
		"go on although the tenants may not be listed, or all of a wave's are excused")
	return cmd
}
