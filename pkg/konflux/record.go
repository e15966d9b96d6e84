package konflux

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/scrub"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/kube"
)

// maxCause is the most that one task records, in bytes.
const maxCause = 2000

// A failureRecord is one entry of status.artifacts.failedTasks. Each task has its own key, so that tasks which run at
// the same time do not overwrite each other.
type failureRecord struct {
	PipelineRun string    `json:"pipelineRun"`
	Time        time.Time `json:"time"`
	Error       string    `json:"error"`
}

func (r *Release) recordedFailures() map[string]failureRecord {
	var records map[string]failureRecord
	if json.Unmarshal([]byte(gjson.GetBytes(r.Status.Artifacts, "failedTasks").Raw), &records) != nil {
		return nil // There are none, or the key is another pipeline's.
	}
	for task, record := range records {
		record.Error = scrub.Text(record.Error)
		records[task] = record
	}
	return records
}

// TaskRun is one task of a Release's pipeline. It keeps the cause of a failure on the Release, which outlives the pod.
type TaskRun struct {
	Release kube.Ref
	// PipelineRun is the task's own, as namespace/name.
	PipelineRun string
	// Task is its name in the Pipeline.
	Task string
}

// Record notes why the task failed, or takes that note back if cause is "". Either way it removes the notes of earlier
// attempts. It returns ErrNotItsRun, and writes nothing, for any run but the Release's own.
func (t TaskRun) Record(ctx context.Context, cluster *kube.Client, cause string) error {
	release, err := Releases.Get(ctx, cluster, t.Release)
	if err != nil {
		return err
	}
	if t.PipelineRun == "" || t.PipelineRun != release.PipelineRun() {
		return ErrNotItsRun
	}
	records := release.recordedFailures()
	changes := map[string]*failureRecord{}
	for task, record := range records {
		if task == t.Task || record.PipelineRun != t.PipelineRun {
			changes[task] = nil
		}
	}
	switch {
	case cause != "":
		changes[t.Task] = &failureRecord{PipelineRun: t.PipelineRun, Time: time.Now().UTC(), Error: shorten(cause)}
	case len(changes) == 0:
		return nil
	case len(changes) == len(records):
		// The key goes too, unless another task has written since the Release was read.
		if err := t.patch(ctx, cluster, nil, release.ResourceVersion); !apierrors.IsConflict(err) {
			return err
		}
	}
	return t.patch(ctx, cluster, changes, "")
}

// patch merges changes into failedTasks. A nil record removes its entry, and a nil map removes them all.
func (t TaskRun) patch(
	ctx context.Context, cluster *kube.Client, changes map[string]*failureRecord, ifVersion string,
) error {
	var patch struct {
		Metadata struct {
			ResourceVersion string `json:"resourceVersion,omitempty"`
		} `json:"metadata,omitzero"`
		Status struct {
			Artifacts struct {
				FailedTasks map[string]*failureRecord `json:"failedTasks"`
			} `json:"artifacts"`
		} `json:"status"`
	}
	patch.Metadata.ResourceVersion = ifVersion
	patch.Status.Artifacts.FailedTasks = changes
	_, err := Releases.PatchStatus(ctx, cluster, t.Release, patch)
	return err
}

// shorten cuts out the middle of a long cause, since its end says what to do.
func shorten(cause string) string {
	const gap, tail = " [...] ", 400
	if len(cause) > maxCause {
		cause = cause[:maxCause-len(gap)-tail] + gap + cause[len(cause)-tail:]
	}
	return strings.ToValidUTF8(cause, "")
}
