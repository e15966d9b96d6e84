package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/rollout"
)

type overrideFlags struct {
	rolloutFlags
	override              rollout.Override
	clusters              []string
	waves, hosting, proxy string
	// layout is set by connect if there is a file of waves.
	layout fleet.Layout
}

func (o *overrideFlags) registerClusters(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&o.clusters, "cluster", nil, "the managed clusters, in order; local-cluster is the hub itself")
	flags.StringVar(&o.waves, "waves", "", "a file of waves, which names the clusters")
	cmd.MarkFlagsMutuallyExclusive("cluster", "waves")
}

func (o *overrideFlags) registerHosting(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&o.hosting, "hosting-kubeconfig", "",
		"a kubeconfig with a context named after each cluster, to verify it (default: the hub's kubeconfig)")
	flags.StringVar(&o.proxy, "cluster-proxy", "",
		"the URL of ACM's cluster proxy, to reach each cluster with the hub's credential and no context")
	cmd.MarkFlagsMutuallyExclusive("hosting-kubeconfig", "cluster-proxy")
}

// registerChange is for a command that changes clusters and verifies them.
func (o *overrideFlags) registerChange(cmd *cobra.Command) {
	o.registerClusters(cmd)
	o.registerHosting(cmd)
	cmd.Flags().DurationVar(&o.override.Timeout, "timeout", 15*time.Minute, "how long to wait for each cluster")
	cmd.Flags().DurationVar(&o.override.Settle, "settle", 30*time.Second, "how long the operator must stay rolled out")
	cmd.MarkFlagsOneRequired("cluster", "waves")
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
	kubeconfig := kube.Kubeconfig{Path: cmp.Or(o.hosting, o.kubeconfig.Path)}
	missing, err := o.override.Connect(cmd.Context(), kubeconfig, o.policy(), o.proxy, o.clusters)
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
	outcome := struct {
		Clusters   []rollout.Result `json:"clusters"`
		Waves      []fleet.Wave     `json:"waves,omitempty"`
		Unassigned []string         `json:"unassigned,omitempty"`
		OnFailure  string           `json:"onFailure,omitempty"`
	}{results, o.layout.Waves, o.layout.Unassigned, o.layout.OnFailure}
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
