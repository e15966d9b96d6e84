package main

import (
	"context"
	"errors"
	"path"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/publish"
	"github.com/nightshift/nightshift/pkg/task"
	"github.com/nightshift/nightshift/pkg/task/datadir"
)

type results struct {
	Timestamp          string  `name:"timestamp" help:"The timestamp that ends the tags' names."`
	Tags               tagList `name:"tags" help:"JSON: count, and in tags as many namespace/stream:tag as fit. The log and resultsDir have them all."`
	SourceDataArtifact string  `name:"sourceDataArtifact" help:"The artifact that holds dataDir, if resultsDir was written."`
}

type tagList struct {
	Count  int      `json:"count"`
	Tags   []string `json:"tags"`
	DryRun bool     `json:"dryRun,omitempty"`
}

// report tells later tasks and the Release what was published. The tags are out by now, so trouble here is only a
// warning.
func (t *tagImage) report(
	ctx context.Context, env *task.Env, dir *datadir.Dir, release *konflux.Release, outcome publish.Outcome,
) {
	// Konflux's update-cr-status copies resultsDir onto the Release, so both have one form.
	artifacts := outcome.Artifacts(t.params.DryRun)
	if artifacts != nil && t.params.ResultsDir != "" {
		if err := t.saveList(ctx, dir, artifacts); err != nil {
			env.Log.Warnf("the list of tags did not reach resultsDir: %v", err)
		}
	}
	if artifacts != nil && env.PipelineRun != "" && !t.params.DryRun {
		t.record(ctx, env, release, artifacts)
	}

	t.results.Timestamp = outcome.Timestamp
	list := &t.results.Tags
	list.Count = len(outcome.Tags)
	list.DryRun = t.params.DryRun
	for i, tag := range outcome.Tags {
		list.Tags = append(list.Tags, tag.String())
		if !env.ResultsFit() {
			list.Tags = list.Tags[:i]
			break
		}
	}
}

func (t *tagImage) saveList(ctx context.Context, dir *datadir.Dir, list []byte) (err error) {
	if err := dir.Write(path.Join(t.params.ResultsDir, "tag-image-results.json"), list); err != nil {
		return err
	}
	t.results.SourceDataArtifact, err = dir.Save(ctx)
	return err
}

func (t *tagImage) record(ctx context.Context, env *task.Env, release *konflux.Release, list []byte) {
	cluster, err := kube.Kubeconfig{}.Connect(env.Network)
	if err == nil {
		err = release.RecordArtifacts(ctx, cluster, env.PipelineRun, list)
	}
	switch {
	case err == nil:
		env.Log.Infof("Recorded the tags in status.artifacts of Release %s", release.Name)
	case errors.Is(err, konflux.ErrNotItsRun):
		env.Log.Infof("The tags are not recorded on Release %s: %v", release.Name, err)
	default:
		env.Log.Warnf("the tags are not recorded on Release %s, which needs patch on releases/status: %v",
			release.Name, err)
	}
}
