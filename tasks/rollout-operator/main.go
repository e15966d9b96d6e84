// Command rollout-operator rolls the nightly of a promoted Release out to clusters that ACM manages.
package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/rollout"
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
		Force        bool   `name:"force" default:"false" help:"Go on even if the Release has finished, the digest was backed out, or a cluster is held."`
		HubSecret    string `name:"hub-credentials-secret" default:"hypershift-hub-credentials" help:"The Secret whose key kubeconfig has the hub as its current context, and a context named after each cluster."`
		CISecret     string `name:"ci-cluster-credentials-secret" default:"hypershift-ci-reader-credentials" help:"The Secret whose key kubeconfig reads the CI cluster. Not needed with the setting controller."`
		datadir.Source
	}
	settings fleet.Settings
	flags    struct {
		Hub string `name:"hub-kubeconfig" default:"/credentials/hub/kubeconfig" help:"The kubeconfig of the hub and the hosting clusters."`
		CI  string `name:"ci-kubeconfig" default:"/credentials/ci/kubeconfig" help:"The CI cluster's kubeconfig."`
	}
	results struct {
		Nightly  string `name:"nightly" help:"The nightly's tag."`
		Image    string `name:"image" help:"Its image, by digest."`
		Verified int    `name:"verified" help:"How many clusters were seen to run it."`
	}
}

func main() {
	t := new(rolloutOperator)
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
	job, err := t.job(ctx, env)
	if err != nil {
		return err
	}
	job.OnConnect = func(f fleet.Fleet) error {
		t.recordExpiries(ctx, env, job, f)
		return nil
	}
	outcome, err := job.Run(ctx)
	t.report(env, outcome)
	if holds, worthTelling := outcome.Holds(t.settings.Imagestream, err); worthTelling && !job.DryRun {
		env.RecordHolds(ctx, job.Release, holds)
	}
	switch {
	case errors.Is(err, rollout.ErrSuperseded):
		env.Log.Warn(err)
		return nil
	case errors.Is(err, rollout.ErrUnreachable):
		return fmt.Errorf("%w: add it to the secret %s, or set clusterProxy or allowUnverified", err, t.params.HubSecret)
	case errors.Is(err, rollout.ErrUnverifiable):
		return fmt.Errorf("%w, or set allowUnverified", err)
	case errors.Is(err, stream.ErrWhichComponent):
		return fmt.Errorf("%w; name the operator's in the setting nightshift.rollout-operator.component", err)
	case errors.Is(err, rollout.ErrBackedOut):
		return fmt.Errorf("%w: set the param force to roll it out again", err)
	case errors.Is(err, rollout.ErrTenantsUnchecked):
		return fmt.Errorf("%w, or set allowUncheckedTenants", err)
	}
	return err
}

// report logs what happened to each cluster, and counts those that were verified.
func (t *rolloutOperator) report(env *task.Env, outcome fleet.Outcome) {
	if t.results.Nightly = outcome.Image.Nightly; t.results.Nightly != "" {
		t.results.Image = outcome.Image.String()
	}
	if len(outcome.Layout.Unassigned) > 0 {
		env.Log.Infof("In no wave: %s", strings.Join(outcome.Layout.Unassigned, ", "))
	}
	for _, result := range outcome.Results {
		for line := range strings.Lines(result.Diff) {
			env.Log.Info(strings.TrimSuffix(line, "\n"))
		}
		env.Log.Infof("%s: %s", result.Cluster, result.State)
		if result.State == rollout.Verified {
			t.results.Verified++
		}
	}
}
