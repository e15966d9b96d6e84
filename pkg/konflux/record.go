package konflux

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/scrub"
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
	// These are null if the error has none. In a merge patch, that removes those of an earlier try.
	Reason  *reason.Code `json:"reason"`
	Subject *string      `json:"subject"`
}

func newFailureRecord(pipelineRun string, cause error) *failureRecord {
	record := &failureRecord{PipelineRun: pipelineRun, Time: time.Now().UTC(), Error: shorten(cause.Error())}
	why := reason.Of(cause)
	if why.Code != "" {
		record.Reason = &why.Code
	}
	if why.Subject != "" {
		record.Subject = new(shorten(scrub.Text(why.Subject)))
	}
	return record
}

func (f failureRecord) reason() reason.Reason {
	subject := scrub.Text(ptr.Deref(f.Subject, ""))
	return reason.Reason{Code: ptr.Deref(f.Reason, ""), Subject: subject}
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

// Record notes the text and the reason of cause, or takes that note back if cause is nil. Either way it removes the
// notes of earlier attempts. It returns ErrNotItsRun, and writes nothing, for any run but the Release's own.
func (t TaskRun) Record(ctx context.Context, cluster *kube.Client, cause error) error {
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
	case cause != nil:
		changes[t.Task] = newFailureRecord(t.PipelineRun, cause)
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
