package rolloutcmd

import (
	"regexp"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/pkg/rollout"
)

var endsInDigest = regexp.MustCompile(`(^|@)sha256:[0-9a-f]{64}$`)

func undoCommand() *cobra.Command {
	var undo rollout.Undo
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
			results, err := undo.Run(cmd.Context(), f.Layout.Clusters()...)
			return o.report(env, f.Layout, results, err)
		}),
	}
	o.registerHub(cmd)
	cmd.Flags().StringVar(&undo.Image, "image", "",
		"undo only rollouts of this digest, and skip the other clusters")
	o.registerChange(cmd)
	return cmd
}

func clearCommand() *cobra.Command {
	var force bool
	o := new(overrideFlags)
	cmd := &cobra.Command{
		Use:   "clear (--cluster NAME... | --waves FILE)",
		Short: "Remove the override, so that MCE's own image returns, and verify that",
		RunE: o.flags.Run(func(cmd *cobra.Command, env command.Env, args []string) error {
			f, err := o.connect(cmd, env, args)
			if err != nil {
				return err
			}
			results, err := rollout.Clear{Override: f.Override, Force: force}.Run(cmd.Context(), f.Layout.Clusters()...)
			return o.report(env, f.Layout, results, err)
		}),
	}
	o.registerHub(cmd)
	o.registerChange(cmd)
	cmd.Flags().BoolVar(&force, "force", false, "also remove an override that someone else has set")
	return cmd
}
