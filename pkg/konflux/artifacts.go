package konflux

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/kube"
)

// ErrNotItsRun says that a PipelineRun is not the one that release-service started for a Release.
var ErrNotItsRun = errors.New("this is not the Release's own PipelineRun")

// RecordArtifacts merges artifacts, a JSON object, into the Release's status.artifacts. pipelineRun is the caller's
// own, as namespace/name: a test run must leave no mark on a real Release.
func (r *Release) RecordArtifacts(
	ctx context.Context, cluster *kube.Client, pipelineRun string, artifacts json.RawMessage,
) error {
	// release-service names the run only after it has started, so the copy in hand may be too old.
	current, err := Releases.Get(ctx, cluster, kube.RefOf(r))
	if err != nil {
		return err
	}
	isSameRelease := current.UID == r.UID
	isItsRun := pipelineRun != "" && pipelineRun == current.PipelineRun()
	if !isSameRelease || !isItsRun {
		return ErrNotItsRun
	}
	patch := json.RawMessage(`{"status":{"artifacts":` + string(artifacts) + `}}`)
	_, err = Releases.PatchStatus(ctx, cluster, kube.RefOf(r), patch)
	return err
}

// skippedABuild reports whether tag-image recorded that it held a build back, as its setting older can make it do.
func (r *Release) skippedABuild() bool {
	return gjson.GetBytes(r.Status.Artifacts, "skippedNightlies.0").Exists()
}
