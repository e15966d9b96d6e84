package rolloutcmd

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/pkg/rollout"
)

func acknowledgeCommand() *cobra.Command {
	o := new(overrideFlags)
	cmd := &cobra.Command{
		Use:   "acknowledge (--cluster NAME... | --waves FILE)",
		Short: "Remove the record of harm to a cluster's tenants, so that rollouts go on",
		Long: `Harm to tenants stops every later rollout, since the next nightly carries the same change.
Acknowledge it once that change is reverted or understood. Their present state is then accepted.`,
		RunE: o.flags.Run(func(cmd *cobra.Command, env command.Env, args []string) error {
			job, err := o.job(cmd, env, args)
			if err != nil {
				return err
			}
			job.Contexts = nil // The record is on the hub.
			f, err := job.Connect(cmd.Context())
			if err != nil {
				return err
			}
			removed, failure := f.Override.Acknowledge(cmd.Context(), f.Layout.Clusters()...)
			verb := "acknowledged"
			if job.DryRun {
				verb = "would acknowledge"
			}
			return cmp.Or(failure, env.Print(map[string][]rollout.Harm{"acknowledged": removed}, func() {
				for _, harm := range removed {
					env.Out.Line("%s: %s the harm that %s did: %s", harm.Cluster, verb, harm.Image, harm.What)
				}
				if len(removed) == 0 && failure == nil {
					env.Out.Line("No harm is recorded on those clusters.")
				}
			}))
		}),
	}
	o.registerHub(cmd)
	o.registerClusters(cmd)
	cmd.MarkFlagsOneRequired("cluster", "waves")
	return cmd
}
