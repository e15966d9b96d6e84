package cli

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/rollout"
)

type overrideFlags struct {
	rolloutFlags
	hostingFlags
	override rollout.Override
	clusters []string
	waves    string
	// layout is set by connect if there is a file of waves.
	layout fleet.Layout
}

func (o *overrideFlags) registerClusters(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&o.clusters, "cluster", nil, "the managed clusters, in order; local-cluster is the hub itself")
	flags.StringVar(&o.waves, "waves", "", "a file of waves, which names the clusters")
	cmd.MarkFlagsMutuallyExclusive("cluster", "waves")
}

// registerChange is for a command that changes clusters and verifies them.
func (o *overrideFlags) registerChange(cmd *cobra.Command) {
	o.registerClusters(cmd)
	o.registerHosting(cmd)
	cmd.Flags().DurationVar(&o.override.Timeout, "timeout", 15*time.Minute, "how long to wait for each cluster")
	cmd.Flags().DurationVar(&o.override.Settle, "settle", 30*time.Second, "how long the operator must stay rolled out")
	cmd.MarkFlagsOneRequired("cluster", "waves")
}

func configMapCommand() *cobra.Command {
	o := new(overrideFlags)
	var allowUnchecked bool
	cmd := &cobra.Command{
		Use:   "configmap (--cluster NAME... | --waves FILE) (--image IMAGE | --nightly TAG)",
		Short: "Override the operator of single clusters, or of a fleet in waves, and verify it",
		Long: `Set hypershift-operator in each cluster's ConfigMap hypershift-override-images,
and wait until the cluster runs it.

A cluster for which there is no context is "requested, not verified", and the exit code is then 3.
With --waves, a run that was stopped goes on where it was when it is run again.`,
		Example: "  nightshift rollout configmap --context hub --ci-context app.ci --nightly latest --cluster mc-1 mc-2",
		RunE: o.run(func(cmd *cobra.Command, out printer, args []string) error {
			if err := o.connect(cmd, args); err != nil {
				return err
			}
			image, err := o.pin(cmd.Context(), rollout.Pinner{NoLayers: true})
			if err != nil {
				return err
			}
			if o.waves != "" {
				return o.rollWaves(cmd.Context(), out, image, allowUnchecked)
			}
			results, err := o.override.Apply(cmd.Context(), image, o.clusters...)
			return o.report(out, results, err)
		}),
	}
	o.register(cmd)
	o.registerChange(cmd)
	cmd.Flags().BoolVar(&o.override.EnableCPOOverrides, "enable-cpo-overrides", false,
		"install the operator with that flag, without which its overrides are inactive")
	cmd.Flags().BoolVar(&o.override.Force, "force", false,
		"roll out a digest that was backed out, or with --waves a nightly that is older than a cluster's")
	cmd.Flags().BoolVar(&allowUnchecked, "allow-unchecked-tenants", false,
		"let a wave open the next although its HostedClusters and NodePools may not be listed")
	return cmd
}

var endsInDigest = regexp.MustCompile(`(^|@)sha256:[0-9a-f]{64}$`)

func undoCommand() *cobra.Command {
	o := new(overrideFlags)
	cmd := &cobra.Command{
		Use:   "undo (--cluster NAME... | --waves FILE)",
		Short: "Give clusters what they had before the last rollout configmap, and verify it",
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

// connectHub also settles the clusters. It takes the arguments for more of them, as in --cluster mc-1 mc-2. If no flag
// names any, they are all of the hub's hosting clusters.
func (o *overrideFlags) connectHub(cmd *cobra.Command, args []string) (err error) {
	named := cmd.Flag("cluster").Changed
	o.clusters = append(o.clusters, args...)
	switch {
	case !named && len(args) > 0:
		return usagef("unexpected argument %q: clusters follow --cluster", args[0])
	case named && len(o.clusters) == 0:
		return usagef("--cluster names no cluster")
	case cmd.Flag("waves").Changed && o.waves == "":
		return usagef("--waves names no file")
	}
	o.override.Log = o.log()
	o.override.Git = o.git()
	o.override.Parallel = fleet.AtOnce
	o.override.DryRun = o.dryRun || !o.live()
	o.treatUnsavedAsUnknown("configmaps")
	if o.override.Hub, err = o.cluster(); err != nil {
		return err
	}
	if o.waves != "" {
		return o.readWaves(cmd)
	}
	if !named {
		o.clusters, err = fleet.HostingClusters(cmd.Context(), o.override.Hub)
	}
	return err
}

// connect is connectHub, and then reaches the clusters themselves.
func (o *overrideFlags) connect(cmd *cobra.Command, args []string) error {
	if err := o.connectHub(cmd, args); err != nil || !o.live() {
		return err
	}
	return o.reach(cmd.Context(), &o.override, o.kubeconfig.Path, o.policy(), o.clusters)
}

// report prints what became of each cluster, even after a failure, and returns that failure.
func (o *overrideFlags) report(out printer, results []rollout.Result, failure error) error {
	if results == nil {
		return failure
	}
	outcome := struct {
		Clusters   []rollout.Result `json:"clusters"`
		Waves      []fleet.Wave     `json:"waves,omitempty"`
		Unassigned []string         `json:"unassigned,omitempty"`
	}{results, o.layout.Waves, o.layout.Unassigned}
	err := o.print(out, outcome, func() {
		for _, result := range results {
			if o.override.DryRun {
				out.diff(result.Diff)
			}
			out.line("%s: %s", result.Cluster, colourOutcome(result.State))
		}
	})
	if failure != nil && !errors.Is(failure, fleet.ErrUnverified) {
		return failure
	}
	if unverified := cmp.Or(failure, rollout.Unverified(results)); unverified != nil {
		const remedy = "give the kubeconfig a context named after each cluster, " +
			"or use --hosting-kubeconfig or --cluster-proxy"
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
