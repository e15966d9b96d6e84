package cli

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/rollout"
)

type overrideFlags struct {
	rolloutFlags
	override rollout.Override
	clusters []string
	hosting  string
}

func (o *overrideFlags) registerClusters(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&o.clusters, "cluster", nil, "the managed clusters, in order; local-cluster is the hub itself")
	flags.StringVar(&o.hosting, "hosting-kubeconfig", "",
		"a kubeconfig with a context named after each cluster, to verify it (default: the hub's kubeconfig)")
	flags.DurationVar(&o.override.Timeout, "timeout", 15*time.Minute, "how long to wait for each cluster")
	flags.DurationVar(&o.override.Settle, "settle", 30*time.Second, "how long the operator must stay rolled out")
	_ = cmd.MarkFlagRequired("cluster")
}

func configMapCommand() *cobra.Command {
	o := new(overrideFlags)
	cmd := &cobra.Command{
		Use:   "configmap --cluster NAME... (--image IMAGE | --nightly TAG)",
		Short: "Override the operator of single clusters, and verify it",
		Long: `Set hypershift-operator in each cluster's ConfigMap hypershift-override-images,
and wait until the cluster runs it.

A cluster for which there is no context is "requested, not verified", and the exit code is then 3.`,
		Example: "  nightshift rollout configmap --context hub --ci-context app.ci --nightly latest --cluster mc-1 mc-2",
		RunE: o.run(func(cmd *cobra.Command, out printer, args []string) error {
			if err := o.connect(args); err != nil {
				return err
			}
			image, err := o.pin(cmd.Context(), rollout.Pinner{NoLayers: true})
			if err != nil {
				return err
			}
			results, err := o.override.Apply(cmd.Context(), image, o.clusters...)
			return o.report(out, results, err)
		}),
	}
	o.register(cmd)
	o.registerClusters(cmd)
	cmd.Flags().BoolVar(&o.override.EnableCPOOverrides, "enable-cpo-overrides", false,
		"install the operator with that flag, without which its overrides are inactive")
	cmd.Flags().BoolVar(&o.override.Force, "force", false, "roll out a digest that was backed out")
	return cmd
}

var endsInDigest = regexp.MustCompile(`(^|@)sha256:[0-9a-f]{64}$`)

func undoCommand() *cobra.Command {
	o := new(overrideFlags)
	cmd := &cobra.Command{
		Use:   "undo --cluster NAME...",
		Short: "Give clusters what they had before the last rollout configmap, and verify it",
		RunE: o.run(func(cmd *cobra.Command, out printer, args []string) error {
			if only := o.override.UndoOnly; cmd.Flag("image").Changed && !endsInDigest.MatchString(only) {
				return usagef("--image takes a digest, or a pull spec with one, not %q", only)
			}
			if err := o.connect(args); err != nil {
				return err
			}
			results, err := o.override.Undo(cmd.Context(), o.clusters...)
			return o.report(out, results, err)
		}),
	}
	o.registerHub(cmd)
	cmd.Flags().StringVar(&o.override.UndoOnly, "image", "",
		"undo only rollouts of this digest, and skip the other clusters")
	o.registerClusters(cmd)
	return cmd
}

// connect takes the arguments for more clusters, as in --cluster mc-1 mc-2.
func (o *overrideFlags) connect(args []string) (err error) {
	o.clusters = append(o.clusters, args...)
	if len(o.clusters) == 0 {
		return usagef("--cluster names no cluster")
	}
	o.override.Log = o.log()
	o.override.DryRun = o.dryRun || !o.live()
	o.treatUnsavedAsUnknown("configmaps")
	if o.override.Hub, err = o.cluster(); err != nil {
		return err
	}
	if !o.live() {
		return nil
	}
	kubeconfig := kube.Kubeconfig{Path: cmp.Or(o.hosting, o.kubeconfig.Path)}
	var missing []string
	o.override.Hosting, missing, err = rollout.ConnectHosting(kubeconfig, o.policy(), o.clusters)
	if o.hosting != "" && len(missing) > 0 {
		return fmt.Errorf("%s has no context named %s: rename one with oc config rename-context",
			o.hosting, strings.Join(missing, ", "))
	}
	return err
}

// report prints what became of each cluster, even after a failure, and returns that failure.
func (o *overrideFlags) report(out printer, results []rollout.Result, failure error) error {
	if results == nil {
		return failure
	}
	err := o.print(out, map[string][]rollout.Result{"clusters": results}, func() {
		for _, result := range results {
			if o.override.DryRun {
				out.diff(result.Diff)
			}
			out.line("%s: %s", result.Cluster, colourOutcome(result.State))
		}
	})
	if failure != nil {
		return failure
	}
	if unverified := rollout.Unverified(results); unverified != nil {
		const remedy = "give the kubeconfig a context named after each cluster, or use --hosting-kubeconfig"
		return codedError{fmt.Errorf("%w: %s", unverified, remedy), exitUnavailable}
	}
	return err
}

func colourOutcome(state rollout.State) coloured {
	switch state {
	case rollout.Verified:
		return coloured{good, string(state)}
	case rollout.Failed:
		return coloured{bad, string(state)}
	case rollout.Requested:
		return coloured{doubt, string(state)}
	}
	return coloured{neutral, string(state)}
}
