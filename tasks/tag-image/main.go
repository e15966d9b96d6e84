// Command tag-image publishes the images of a Release as nightlies.
package main

import (
	"context"
	"time"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/publish"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/task"
	"github.com/nightshift/nightshift/pkg/task/datadir"
)

type tagImage struct {
	params struct {
		SnapshotPath string `name:"snapshotPath" help:"The path of the mapped snapshot within dataDir."`
		DataPath     string `name:"dataPath" help:"The path of the merged data."`
		ReleasePath  string `name:"releasePath" help:"The path of the Release."`
		SnapshotName string `name:"snapshotName" help:"The Snapshot's name, which the release controller needs to promote the nightly."`
		ResultsDir   string `name:"resultsDir" default:"" help:"The directory within dataDir that gets the full list of tags."`
		DryRun       bool   `name:"dryRun" default:"false" help:"Plan and check everything, and write nothing."`
		Destination  string `name:"destinationImagestream" default:"" help:"Tag into this namespace/name instead of the mapping's destinations."`
		Force        bool   `name:"force" default:"false" help:"Tag a watched stream even if this is not the Release's own run, or the Release has finished."`
		Provenance   string `name:"provenanceVerdict" default:"" help:"The result verdict of verify-provenance. Without it, an admission that has settings for that task is refused."`
		Secret       string `name:"ci-cluster-credentials-secret" default:"hypershift-ci-cluster-credentials" help:"The Secret whose key kubeconfig logs in to the CI cluster."`
		datadir.Source
	}
	settings publish.Settings
	flags    struct {
		Kubeconfig    string        `name:"ci-kubeconfig" default:"/credentials/kubeconfig" help:"The CI cluster's kubeconfig."`
		ImportTimeout time.Duration `name:"import-timeout" default:"5m" help:"How long to wait for the images to be imported."`
	}
	results results
}

func main() {
	t := &tagImage{results: results{Tags: tagList{Tags: []string{}}}}
	task.Main(task.Spec{
		Name:    "tag-image",
		Summary: "Tags each mapped component into the imagestream that the release controller gates.",
		Description: `A tag's name is the component's release-version, or else what git describe says of its commit, and a
UTC timestamp. Everything is planned and checked before the first write. Tags are only ever created, a rerun adds only
what is missing, and success means that the stream was seen to hold each image.

Only the Release's own run, as named by pipelineRun, may tag a watched stream. It records the tags in
status.artifacts.`,
		Params:   &t.params,
		Settings: &t.settings,
		Flags:    &t.flags,
		Results:  &t.results,
		Secrets: []task.Secret{{
			Param: "ci-cluster-credentials-secret", Key: "kubeconfig", Path: "/credentials/kubeconfig", Flag: "ci-kubeconfig",
		}},
		MemoryMiB: 256,
		Run:       t.run,
	})
}

func (t *tagImage) run(ctx context.Context, env *task.Env) error {
	dir, err := t.params.Restore(ctx, env)
	if err != nil {
		return err
	}
	components, err := dir.Components(t.params.SnapshotPath)
	if err != nil {
		return err
	}
	if err := dir.LoadSettings(t.params.DataPath); err != nil {
		return err
	}
	release, err := konflux.ReadRelease(dir, t.params.ReleasePath)
	if err != nil {
		return err
	}
	images, err := registry.New(env.Network, env.RegistryOptions())
	if err != nil {
		return err
	}
	ci, err := kube.Kubeconfig{Path: t.flags.Kubeconfig}.ConnectSecret(env.Network, t.params.Secret)
	if err != nil {
		return err
	}
	expiries := konflux.Expiries{}
	expiries.Add(t.params.Secret, ci)
	env.RecordExpiries(ctx, release, expiries)

	job := publish.Job{
		Release: release, Snapshot: t.params.SnapshotName, Components: components, Settings: t.settings,
		PipelineRun: env.PipelineRun, Destination: t.params.Destination, DryRun: t.params.DryRun, Force: t.params.Force,
		Secret: t.params.Secret, ImportTimeout: t.flags.ImportTimeout, RetryImports: env.Patient,
		NeedsProvenance: env.HasSection("verify-provenance"), ProvenanceVerdict: t.params.Provenance,
		CI: ci, Registry: images, Git: env.Git(), Log: env.Log,
	}
	if job.PipelineRun != "" {
		// Where there is no Konflux cluster to ask, as on a laptop, the saved Release decides.
		job.Konflux, _ = kube.Kubeconfig{}.Connect(env.Network)
	}
	outcome, err := job.Run(ctx)
	t.report(ctx, env, dir, release, outcome)
	return err
}
