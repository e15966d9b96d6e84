package cli

import (
	"regexp"

	"github.com/spf13/cobra"
)

var endsInDigest = regexp.MustCompile(`(^|@)sha256:[0-9a-f]{64}$`)

func undoCommand() *cobra.Command {
	o := new(overrideFlags)
	cmd := &cobra.Command{
		Use:   "undo (--cluster NAME... | --waves FILE)",
		Short: "Give clusters what they had before the last rollout configmap, and verify it",
		Long: `Give clusters what they had before the last rollout configmap, and verify it.
That rollout's digest is then refused, short of --force.

If the clusters' last rollouts differ, as when one stopped part of the way, name the one to undo with --image.`,
		RunE: o.run(func(cmd *cobra.Command, out printer, args []string) error {
			if only := o.override.UndoOnly; cmd.Flag("image").Changed && !endsInDigest.MatchString(only) {
				return usagef("--image takes a digest, or a pull spec with one, not %q", only)
			}
			if err := o.connect(cmd, args); err != nil {
				return err
			}
			if err := o.chooseRollout(cmd.Context()); err != nil {
				return err
			}
			results, err := o.override.Undo(cmd.Context(), o.clusters...)
			return o.report(out, results, err)
		}),
	}
	o.registerHub(cmd)
	cmd.Flags().StringVar(&o.override.UndoOnly, "image", "",
		"undo only rollouts of this digest, and skip the other clusters")
	o.registerChange(cmd)
	return cmd
}

func clearCommand() *cobra.Command {
	o := new(overrideFlags)
	cmd := &cobra.Command{
		Use:   "clear (--cluster NAME... | --waves FILE)",
		Short: "Remove the override, so that MCE's own image returns, and verify that",
		RunE: o.run(func(cmd *cobra.Command, out printer, args []string) (err error) {
			if err := o.connect(cmd, args); err != nil {
				return err
			}
			if o.override.Registry, err = o.registry(); err != nil {
				return err
			}
			results, err := o.override.Clear(cmd.Context(), o.clusters...)
			return o.report(out, results, err)
		}),
	}
	o.registerHub(cmd)
	o.registerChange(cmd)
	cmd.Flags().BoolVar(&o.override.Force, "force", false, "also remove an override that someone else has set")
	return cmd
}
