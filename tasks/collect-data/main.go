// Command collect-data saves the objects of a release, and their merged data, for the tasks that follow.
package main

import (
	"context"
	"path"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/task"
	"github.com/nightshift/nightshift/pkg/task/datadir"
)

type collectData struct {
	params struct {
		konflux.References
		Subdirectory string `name:"subdirectory" default:"" help:"The directory within dataDir to write to."`
		datadir.Params
	}
	results struct {
		Release             string `name:"release" help:"The path of the Release within dataDir."`
		ReleasePlan         string `name:"releasePlan" help:"The path of the ReleasePlan."`
		Admission           string `name:"releasePlanAdmission" help:"The path of the ReleasePlanAdmission."`
		Config              string `name:"releaseServiceConfig" help:"The path of the ReleaseServiceConfig."`
		SnapshotSpec        string `name:"snapshotSpec" help:"The path of the Snapshot's spec."`
		Data                string `name:"data" help:"The path of the merged data."`
		ResultsDir          string `name:"resultsDir" help:"The path of an empty directory for later tasks' reports."`
		SingleComponentMode string `name:"singleComponentMode" help:"That key of the data, or false."`
		SnapshotName        string `name:"snapshotName" help:"The Snapshot's name."`
		SnapshotNamespace   string `name:"snapshotNamespace" help:"The Snapshot's namespace."`
		SnapshotBuildID     string `name:"snapshotBuildId" help:"The PipelineRun that built the Snapshot, if it is known."`
		PipelineMetadata    string `name:"releasePipelineMetadata" help:"Where the admission's Pipeline comes from, as JSON."`
		Subdirectory        string `name:"subdirectory" help:"The param of the same name."`
		SourceDataArtifact  string `name:"sourceDataArtifact" help:"The artifact that holds dataDir."`
	}
}

func main() {
	t := new(collectData)
	task.Main(task.Spec{
		Name:    "collect-data",
		Summary: "Saves the objects of a release, and their merged data, for the tasks that follow.",
		Description: `Data is merged from the collectors, the Release, the ReleasePlan and the ReleasePlanAdmission, weakest
first. Only the admission may set the nightshift section, or a mapped component's containerImage, source,
destination-imagestream or release-version.`,
		Params:    &t.params,
		Results:   &t.results,
		MemoryMiB: 128,
		Run:       t.run,
	})
}

func (t *collectData) run(ctx context.Context, env *task.Env) error {
	cluster, err := kube.Kubeconfig{}.Connect(env.Network)
	if err != nil {
		return err
	}
	found, err := konflux.Collect(ctx, cluster, t.params.References)
	if err != nil {
		return err
	}
	env.Log.Infof("Collected Release %s with Snapshot %s", t.params.Release, found.Snapshot.Name)
	for _, warning := range found.Warnings {
		env.Log.Warn(warning)
	}
	if policy := found.Admission.Spec.Policy; policy != "" {
		env.Log.Infof("Note: the admission's policy %q is not evaluated by this pipeline, unless it has a Conforma task",
			policy)
	}

	dir, err := t.params.Open(env)
	if err != nil {
		return err
	}
	if err := t.writeFiles(dir, found); err != nil {
		return err
	}
	t.results.SnapshotName = found.Snapshot.Name
	t.results.SnapshotNamespace = found.Snapshot.Namespace
	t.results.SnapshotBuildID = found.BuildID()
	t.results.SingleComponentMode = found.SingleComponentMode()
	t.results.PipelineMetadata = found.PipelineMetadata()
	t.results.Subdirectory = t.params.Subdirectory
	t.results.SourceDataArtifact, err = dir.Save(ctx)
	return err
}

// writeFiles fills the data directory, and puts the path of each file in its result.
func (t *collectData) writeFiles(dir *datadir.Dir, found *konflux.Collection) error {
	r := &t.results
	r.ResultsDir = path.Join(t.params.Subdirectory, "results")
	if err := dir.Mkdir(r.ResultsDir); err != nil {
		return err
	}
	for _, file := range []struct {
		result  *string
		name    string
		content []byte
	}{
		{&r.Release, "release.json", found.JSON.Release},
		{&r.ReleasePlan, "release_plan.json", found.JSON.Plan},
		{&r.Admission, "release_plan_admission.json", found.JSON.Admission},
		{&r.Config, "release_service_config.json", found.JSON.Config},
		{&r.SnapshotSpec, "snapshot_spec.json", found.JSON.SnapshotSpec},
		{&r.Data, "data.json", found.JSON.Data},
	} {
		*file.result = path.Join(t.params.Subdirectory, file.name)
		if err := dir.Write(*file.result, file.content); err != nil {
			return err
		}
	}
	return nil
}
