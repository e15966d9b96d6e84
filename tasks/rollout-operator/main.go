// Command rollout-operator rolls the nightly of a promoted Release out to clusters that ACM manages.
package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/snapshot"
	"github.com/nightshift/nightshift/pkg/stream"
	"github.com/nightshift/nightshift/pkg/task"
	"github.com/nightshift/nightshift/pkg/task/datadir"
)

type rolloutOperator struct {
	params struct {
		SnapshotPath string `name:"snapshotPath" help:"The path of the snapshot within dataDir."`
		DataPath     string `name:"dataPath" help:"The path of the merged data."`
		ReleasePath  string `name:"releasePath" help:"The path of the Release."`
		DryRun       bool   `name:"dryRun" default:"false" help:"Check everything, log the change, and write nothing."`
		Force        bool   `name:"force" default:"false" help:"Go on even if the Release has finished, the digest was backed out, or a newer nightly has been rolled out."`
		HubSecret    string `name:"hub-credentials-secret" default:"hypershift-hub-credentials" help:"The Secret whose key kubeconfig has the hub as its current context, and a context named after each cluster."`
		CISecret     string `name:"ci-cluster-credentials-secret" default:"hypershift-ci-reader-credentials" help:"The Secret whose key kubeconfig reads the CI cluster. Not needed with the setting controller."`
		datadir.Source
	}
	settings struct {
		Clusters           []string     `json:"clusters" help:"The managed clusters, in order. Either this or waves is required."`
		Waves              []fleet.Wave `json:"waves" sep:"none" placeholder:"JSON" help:"The waves, each with a name, clusters or a selector, and perhaps exclude, parallel and soak."`
		OnFailure          string       `json:"onFailure" default:"stop" enum:"stop,undo" help:"With waves: undo takes the rollout back if the image is at fault."`
		ClusterProxy       string       `json:"clusterProxy" help:"The URL of ACM's cluster proxy, to reach each cluster with the hub's credential and no context."`
		AllowUnchecked     bool         `json:"allowUncheckedTenants" name:"allow-unchecked-tenants" default:"false" help:"Let a wave open the next although its HostedClusters and NodePools may not be listed."`
		Imagestream        string       `json:"imagestream" default:"hypershift/hypershift-operator-main-nightly" help:"The stream in which the nightly must be Accepted."`
		Component          string       `json:"component" help:"The component that is the operator. Needed only if the stream holds several."`
		Branch             string       `json:"branch" help:"The branch that the nightly's commit must be on, unless it is on a git tag. If not set, the repository's default branch."`
		Controller         string       `json:"controller" help:"The release controller's URL, to ask that instead of the CI cluster."`
		ControllerStream   string       `json:"controllerStream" default:"hypershift" help:"The stream's name there."`
		EnableCPOOverrides bool         `json:"enableCpoOverrides" name:"enable-cpo-overrides" default:"false" help:"Install the operator with --enable-cpo-overrides."`
		AllowUnverified    bool         `json:"allowUnverified" default:"false" help:"Succeed for a cluster that has no context, where the change is requested but not verified."`
		TimeoutMinutes     int          `json:"timeoutMinutes" default:"15" help:"How long to wait for each cluster."`
		SettleSeconds      int          `json:"settleSeconds" default:"30" help:"How long the operator must stay rolled out."`
	}
	flags struct {
		Hub string `name:"hub-kubeconfig" default:"/credentials/hub/kubeconfig" help:"The kubeconfig of the hub and the hosting clusters."`
		CI  string `name:"ci-kubeconfig" default:"/credentials/ci/kubeconfig" help:"The CI cluster's kubeconfig."`
	}
	results struct {
		Nightly  string `name:"nightly" help:"The nightly's tag."`
		Image    string `name:"image" help:"Its image, by digest."`
		Verified int    `name:"verified" help:"How many clusters were seen to run it."`
	}
	expiries konflux.Expiries
	// layout is set by connect if there are waves, source by readStream, and components by promotedNightly.
	layout     fleet.Layout
	source     stream.Source
	components []snapshot.Component
}

func main() {
	t := &rolloutOperator{expiries: konflux.Expiries{}}
	task.Main(task.Spec{
		Name:    "rollout-operator",
		Summary: "Rolls the nightly of a promoted Release out to clusters that ACM manages.",
		Description: `It checks again that the nightly may ship and is the Snapshot's image. Then it does what
nightshift rollout configmap does: cluster by cluster or in waves, it sets the override on the hub and waits until the
operator has rolled out. It stops at the first failure, and undoes nothing unless onFailure says so.`,
		Params:   &t.params,
		Settings: &t.settings,
		Flags:    &t.flags,
		Results:  &t.results,
		Secrets: []task.Secret{
			{
				Param: "hub-credentials-secret", Key: "kubeconfig",
				Path: "/credentials/hub/kubeconfig", Flag: "hub-kubeconfig",
			},
			{
				Param: "ci-cluster-credentials-secret", Key: "kubeconfig",
				Path: "/credentials/ci/kubeconfig", Flag: "ci-kubeconfig",
			},
		},
		MemoryMiB: 192,
		Run:       t.run,
	})
}

func (t *rolloutOperator) run(ctx context.Context, env *task.Env) error {
	dir, err := t.params.Restore(ctx, env)
	if err != nil {
		return err
	}
	if err := dir.LoadSettings(t.params.DataPath); err != nil {
		return err
	}
	override, err := t.connect(ctx, env)
	if err != nil {
		return err
	}
	tag, nightlies, err := t.promotedNightly(ctx, env, dir)
	if err != nil {
		return err
	}
	image, err := t.pin(ctx, env, nightlies, tag)
	if err != nil {
		return err
	}
	t.results.Nightly = image.Nightly
	t.results.Image = image.String()

	override.Nightlies = nightlies
	results, err := t.roll(ctx, env, *override, image)
	t.report(env, results)
	if errors.Is(err, rollout.ErrBackedOut) {
		return fmt.Errorf("%w: set the param force to roll it out again", err)
	}
	return err
}

func (t *rolloutOperator) roll(
	ctx context.Context, env *task.Env, override rollout.Override, image rollout.Image,
) ([]rollout.Result, error) {
	if len(t.settings.Waves) == 0 {
		return override.Apply(ctx, image, t.settings.Clusters...)
	}
	results, err := fleet.Rollout{
		Override: override, Layout: t.layout, AllowUncheckedTenants: t.settings.AllowUnchecked,
		BeforeWave: fleet.StillAccepted(t.source, image.Nightly, env.Log),
	}.Run(ctx, image)
	switch {
	case errors.Is(err, fleet.ErrSuperseded):
		env.Log.Warn(err)
		return results, nil
	case errors.Is(err, fleet.ErrTenantsUnchecked):
		return results, fmt.Errorf("%w, or set allowUncheckedTenants", err)
	}
	return results, err
}

// report logs what happened to each cluster, and counts those that were verified.
func (t *rolloutOperator) report(env *task.Env, results []rollout.Result) {
	for _, result := range results {
		for line := range strings.Lines(result.Diff) {
			env.Log.Info(strings.TrimSuffix(line, "\n"))
		}
		env.Log.Infof("%s: %s", result.Cluster, result.State)
		if result.State == rollout.Verified {
			t.results.Verified++
		}
	}
}
