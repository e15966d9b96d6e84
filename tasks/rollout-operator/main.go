// Command rollout-operator rolls the nightly of a promoted Release out to clusters that ACM manages.
package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/rollout"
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
		Clusters           []string `json:"clusters" help:"The managed clusters, in order. Required."`
		Imagestream        string   `json:"imagestream" default:"hypershift/hypershift-operator-main-nightly" help:"The stream in which the nightly must be Accepted."`
		Component          string   `json:"component" help:"The component that is the operator. Needed only if the stream holds several."`
		Controller         string   `json:"controller" help:"The release controller's URL, to ask that instead of the CI cluster."`
		ControllerStream   string   `json:"controllerStream" default:"hypershift" help:"The stream's name there."`
		EnableCPOOverrides bool     `json:"enableCpoOverrides" name:"enable-cpo-overrides" default:"false" help:"Install the operator with --enable-cpo-overrides."`
		AllowUnverified    bool     `json:"allowUnverified" default:"false" help:"Succeed for a cluster that has no context, where the change is requested but not verified."`
		TimeoutMinutes     int      `json:"timeoutMinutes" default:"15" help:"How long to wait for each cluster."`
		SettleSeconds      int      `json:"settleSeconds" default:"30" help:"How long the operator must stay rolled out."`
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
}

func main() {
	t := &rolloutOperator{expiries: konflux.Expiries{}}
	task.Main(task.Spec{
		Name:    "rollout-operator",
		Summary: "Rolls the nightly of a promoted Release out to clusters that ACM manages.",
		Description: `It checks again that the nightly is Accepted and is the Snapshot's image. Then it does what
nightshift rollout configmap does: cluster by cluster, it sets the override on the hub and waits until the operator has
rolled out. It stops at the first failure, and undoes nothing by itself.`,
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
	override, err := t.connect(env)
	if err != nil {
		return err
	}
	tag, nightlies, err := t.promotedNightly(ctx, env, dir)
	if err != nil {
		return err
	}
	image, err := pin(ctx, env, nightlies, tag)
	if err != nil {
		return err
	}
	t.results.Nightly = image.Nightly
	t.results.Image = image.String()

	override.Nightlies = nightlies
	results, err := override.Apply(ctx, image, t.settings.Clusters...)
	t.report(env, results)
	if errors.Is(err, rollout.ErrBackedOut) {
		return fmt.Errorf("%w: set the param force to roll it out again", err)
	}
	return err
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
