package rolloutcmd

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/hack/internal/cli/display"
	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/task/exit"
)

type overrideFlags struct {
	rolloutFlags
	hosting         command.HostingFlags
	settings        fleet.Settings
	waves           string
	timeout, settle time.Duration
}

func (o *overrideFlags) registerClusters(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&o.settings.Clusters, "cluster", nil,
		"the managed clusters, in order; local-cluster is the hub itself")
	flags.StringVar(&o.waves, "waves", "", "a file of waves, which names the clusters")
	cmd.MarkFlagsMutuallyExclusive("cluster", "waves")
}

// registerChange is for a command that changes clusters and verifies them.
func (o *overrideFlags) registerChange(cmd *cobra.Command, settle time.Duration) {
	o.registerClusters(cmd)
	o.hosting.Register(cmd)
	cmd.Flags().DurationVar(&o.timeout, "timeout", 15*time.Minute, "how long to wait for each cluster")
	cmd.Flags().DurationVar(&o.settle, "settle", settle, "how long the operator must stay rolled out")
	cmd.MarkFlagsOneRequired("cluster", "waves")
}

// job returns what the flags say of the hub and its clusters. Arguments name more clusters, as in
// --cluster mc-1 mc-2. If no flag names any, they are all of the hub's hosting clusters.
func (o *overrideFlags) job(cmd *cobra.Command, env command.Env, args []string) (job fleet.Job, err error) {
	job = fleet.Job{Settings: o.settings, DryRun: o.dryRun || !env.Live(), Network: env.Policy(), Log: progressLog(env)}
	settings, named := &job.Settings, cmd.Flag("cluster").Changed
	settings.Clusters = append(settings.Clusters, args...)
	switch {
	case !named && len(args) > 0:
		return job, command.Usagef("unexpected argument %q: clusters follow --cluster", args[0])
	case named && len(settings.Clusters) == 0:
		return job, command.Usagef("--cluster names no cluster")
	case cmd.Flag("waves").Changed && o.waves == "":
		return job, command.Usagef("--waves names no file")
	}
	settings.TimeoutMinutes, settings.SettleSeconds = o.timeout.Minutes(), o.settle.Seconds()
	settings.ClusterProxy, settings.AllowUnverified = o.hosting.Proxy, settings.AllowUnverified || !env.Live()
	if env.Live() {
		job.Contexts = o.hosting.Contexts(env.Kubeconfig.Path)
	}
	env.TreatUnsavedAsUnknown("configmaps")
	if job.Hub, err = env.Cluster(); err != nil || named {
		return job, err
	}
	if o.waves != "" {
		plan, err := readPlan(cmd, o.waves)
		settings.Waves, settings.OnFailure = plan.Waves, plan.OnFailure
		return job, err
	}
	if settings.Clusters, err = fleet.HostingClusters(cmd.Context(), job.Hub); err == nil && settings.Clusters == nil {
		err = fmt.Errorf("%s has no cluster with hypershift-addon: check that it is the hub", job.Hub.Server())
	}
	return job, err
}

// connect reaches the clusters of the job.
func (o *overrideFlags) connect(cmd *cobra.Command, env command.Env, args []string) (fleet.Fleet, error) {
	job, err := o.job(cmd, env, args)
	if err != nil {
		return fleet.Fleet{}, err
	}
	f, err := job.Connect(cmd.Context())
	if err != nil || o.waves != "" { // A cluster that has left has no context, and must not hold the others up.
		return f, err
	}
	return f, o.hosting.CheckReached(f)
}

const howToReach = "give the kubeconfig a context named after each cluster, " +
	"or use --hosting-kubeconfig or --cluster-proxy"

// report prints what became of each cluster, even after a failure, and returns that failure.
func (o *overrideFlags) report(env command.Env, layout fleet.Layout, results []rollout.Result, failure error) error {
	if results == nil {
		return failure
	}
	if o.waves == "" {
		layout = fleet.Layout{}
	}
	outcome := struct {
		Clusters   []rollout.Result `json:"clusters"`
		Waves      []fleet.Wave     `json:"waves,omitempty"`
		Unassigned []string         `json:"unassigned,omitempty"`
		OnFailure  string           `json:"onFailure,omitempty"`
	}{results, layout.Waves, layout.Unassigned, layout.OnFailure}
	err := env.Print(outcome, func() {
		for _, result := range results {
			if o.dryRun || !env.Live() {
				env.Out.Diff(result.Diff)
			}
			env.Out.Line("%s: %s", result.Cluster, colourOutcome(result.State))
		}
	})
	if failure != nil && !errors.Is(failure, rollout.ErrUnverified) {
		return failure
	}
	if unverified := cmp.Or(failure, rollout.Unverified(results)); unverified != nil {
		return exit.With(fmt.Errorf("%w; to verify, %s", unverified, howToReach), exit.Unavailable)
	}
	return err
}

func colourOutcome(state rollout.State) display.Coloured {
	switch state {
	case rollout.Verified:
		return display.Good.Of(string(state))
	case rollout.Failed:
		return display.Bad.Of(string(state))
	case rollout.Requested:
		return display.Doubt.Of(string(state))
	}
	return display.Neutral.Of(string(state))
}
