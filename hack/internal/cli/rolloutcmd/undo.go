package rolloutcmd

import (
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/pkg/rollout"
)

var endsInDigest = regexp.MustCompile(`(^|@)sha256:[0-9a-f]{64}$`)

func undoCommand() *cobra.Command {
	var undo rollout.Undo
	var yes bool
	o := new(overrideFlags)
	cmd := &cobra.Command{
		Use:   "undo (--cluster NAME... | --waves FILE)",
		Short: "Give clusters what they had before the last rollout configmap, and verify it",
		Long: `Give clusters what they had before the last rollout configmap, and verify it.
That rollout's digest is then refused unless you give --force.

If the clusters' last rollouts differ, as when one stopped part of the way, name the one to undo with --image.`,
		RunE: o.flags.Run(func(cmd *cobra.Command, env command.Env, args []string) error {
			if cmd.Flag("image").Changed && !endsInDigest.MatchString(undo.Image) {
				return command.Usagef("--image takes a digest, or a pull spec with one, not %q", undo.Image)
			}
			f, err := o.connect(cmd, env, args)
			if err != nil {
				return err
			}
			undo.Override, undo.SkipUntouched = f.Override, o.waves != ""
			undo.Confirm = func(clusters []string) bool {
				env.Stderr.Line("The image has replaced tenants' nodes on %s, and going back would replace them again.",
					strings.Join(clusters, ", "))
				return command.Confirm(cmd, yes) == nil
			}
			results, err := undo.Run(cmd.Context(), f.Layout.Clusters()...)
			return o.report(env, f.Layout, results, err)
		}),
	}
	o.registerHub(cmd)
	cmd.Flags().StringVar(&undo.Image, "image", "",
		"undo only rollouts of this digest, and skip the other clusters")
	cmd.Flags().BoolVar(&yes, "yes", false, "also undo where that replaces tenants' nodes again, without asking")
	o.registerChange(cmd, rollout.DefaultSettleBack)
	return cmd
}

func clearCommand() *cobra.Command {
	var force bool
	o := new(overrideFlags)
	cmd := &cobra.Command{
		Use:   "clear (--cluster NAME... | --waves FILE)",
		Short: "Remove the override, so that MCE's own image returns, and verify that",
		Long: `Remove the override, so that MCE's own image returns, and verify that.

With --cluster, all are cleared at once. With --waves, each wave is verified before the next is cleared, and a rollout
that is under way is stopped.`,
		RunE: o.flags.Run(func(cmd *cobra.Command, env command.Env, args []string) error {
			f, err := o.connect(cmd, env, args)
			if err != nil {
				return err
			}
			var results []rollout.Result
			if way := (rollout.Clear{Override: f.Override, Force: force}); o.waves != "" {
				results, err = way.RunWaves(cmd.Context(), f.Layout.RolloutWaves()...)
			} else {
				results, err = way.Run(cmd.Context(), f.Layout.Clusters()...)
			}
			return o.report(env, f.Layout, results, err)
		}),
	}
	o.registerHub(cmd)
	o.registerChange(cmd, rollout.DefaultSettleBack)
	cmd.Flags().BoolVar(&force, "force", false, "also remove an override that someone else has set")
	return cmd
}
