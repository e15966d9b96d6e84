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
	flags.StringVar(&o.hosting, "hosting-kubeconfig", "", "a kubeconfig with a context named after each cluster, to verify it (default: the hub's kubeconfig)")
	flags.DurationVar(&o.override.Timeout, "timeout", 15*time.Minute, "how long to wait for each cluster")
	flags.DurationVar(&o.override.Settle, "settle", 30*time.Second, "how long the operator must stay rolled out")
	_ = cmd.MarkFlagRequired("cluster")
}

func configMapCommand() *cobra.Command {
	o := new(overrideFlags)
	cmd := &cobra.Command{
		Use:   "configmap --cluster NAME... (--image IMAGE | --nightly TAG)",
		Short: "Override the operator of single clusters, and verify it",
		Long: `Set hypershift-operator in each cluster's ConfigMap hypershift-override-images, and wait until the cluster runs it.

A cluster for which there is no context is "requested, not verified", and the exit code is then 3.`,
		Example: "  nightshift rollout configmap --context hub --ci-context app.ci --nightly latest --cluster mc-1 mc-2",
		RunE: o.run(func(cmd *cobra.Command, out printer, args []string) error {
			if err := o.connect(cmd, args); err != nil {
				return err
			}
			image, err := o.pin(cmd.Context(), o.override.Log)
			if err != nil {
				return err
			}
			results, err := o.override.Apply(cmd.Context(), image, o.clusters...)
			return o.report(out, results, err)
		}),
	}
	o.register(cmd)
	o.registerClusters(cmd)
	cmd.Flags().BoolVar(&o.override.EnableCPOOverrides, "enable-cpo-overrides", false, "install the operator with that flag, without which its overrides are inactive")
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
			if err := o.connect(cmd, args); err != nil {
				return err
			}
			results, err := o.override.Undo(cmd.Context(), o.clusters...)
			return o.report(out, results, err)
		}),
	}
	o.registerHub(cmd)
	cmd.Flags().StringVar(&o.override.UndoOnly, "image", "", "undo only rollouts of this digest, and skip the other clusters")
	o.registerClusters(cmd)
	return cmd
}

func (o *overrideFlags) connect(cmd *cobra.Command, moreClusters []string) (err error) {
	o.clusters, o.override.Log, o.override.DryRun = append(o.clusters, moreClusters...), progressLog(cmd), o.dryRun || !o.live()
	if len(o.clusters) == 0 {
		return usagef("--cluster names no cluster")
	}
	o.savedOnly("configmaps")
	if o.override.Hub, err = o.cluster(); err != nil || !o.live() {
		return err
	}
	var missing []string
	o.override.Hosting, missing, err = rollout.ConnectHosting(kube.Kubeconfig{Path: cmp.Or(o.hosting, o.kubeconfig.Path)}, o.policy(), o.clusters)
	if o.hosting != "" && missing != nil {
		return fmt.Errorf("%s has no context named %s: rename one with oc config rename-context", o.hosting, strings.Join(missing, ", "))
	}
	return err
}

func (o *overrideFlags) report(out printer, results []rollout.Result, failure error) error {
	if results == nil {
		return failure
	}
	err := o.print(out, map[string][]rollout.Result{"clusters": results}, func() {
		tones := map[rollout.State]tone{rollout.Verified: good, rollout.Failed: bad, rollout.Requested: doubt}
		for _, result := range results {
			if o.override.DryRun {
				out.diff(result.Diff)
			}
			out.line("%s: %s", result.Cluster, coloured{cmp.Or(tones[result.State], neutral), string(result.State)})
		}
	})
	if unverified := rollout.Unverified(results); failure == nil && unverified != nil {
		return codedError{fmt.Errorf("%w: give the kubeconfig a context named after each cluster, or use --hosting-kubeconfig", unverified), exitUnavailable}
	}
	return cmp.Or(failure, err)
}
