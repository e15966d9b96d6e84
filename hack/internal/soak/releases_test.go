package soak

import (
	"encoding/json"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
)

const releaseLife = 7 * day

type release struct {
	name, plan string
	snapshot   *snap
	// failed is when it did, or zero.
	created, failed time.Time
}

// observeRelease learns of a Release that the promoter or a person has made.
func (w *world) observeRelease(c call) {
	made := new(konflux.Release)
	check(json.Unmarshal(c.body, made))
	w.note("%s made Release %s of %s", c.run.name, made.Name, made.Spec.Snapshot)
	if c.run.kind == "promoter" {
		w.checkPromotion(w.byName[made.Spec.Snapshot], c.run)
	}
	w.process(made)
}

// process is release-service: it runs a Release's pipeline, records the end, and deletes the Release after a week.
func (w *world) process(made *konflux.Release) {
	r := &release{name: made.Name, plan: made.Spec.ReleasePlan, created: time.Now()}
	r.snapshot = w.byName[made.Spec.Snapshot]
	r.snapshot.latest[r.plan] = r
	w.setStatus(r, "False", "Progressing", konflux.Attempt{})
	w.after(releaseLife, func() {
		check(konflux.Releases.DeleteByName(w.t.Context(), w.admin, kube.RefOf(made)))
		w.touch("releases")
	})
	var attempt konflux.Attempt
	w.startPipeline(&pipelineRun{release: r, name: r.pipelineRun(), snapshot: r.snapshot}, r.name, func(end ending) {
		attempt.LastTask, attempt.FailureReason = end.task, "Error"
		if end.timedOut {
			attempt.FailureReason = "PipelineRunTimeout"
		}
		w.onceUp("konflux", 0, func() {
			if end.err == nil {
				w.note("Release %s succeeded", r.name)
				w.setStatus(r, "True", "Succeeded", konflux.Attempt{})
			} else {
				r.failed = time.Now()
				w.setStatus(r, "False", "Failed", attempt)
			}
		})
	})
	second := &pipelineRun{release: r, name: r.pipelineRun(), snapshot: r.snapshot}
	switch {
	case w.unlucky(0.03, "twice", r.snapshot.name, r.plan):
		w.inflict("a Release that runs twice", r.name) // Tekton can start two pods for one task.
	case r.plan == w.config.Named().Plan && w.unlucky(0.03, "test run", r.snapshot.name):
		w.inflict("a test run on a running Release", r.name)
		second.name = testRun
		second.snapshot = pick(w, []*snap{r.snapshot, w.recentSnapshot(r.name)}, "test run of", r.name)
	default:
		return
	}
	w.after(time.Second, func() { w.startPipeline(second, r.name+" again", func(ending) {}) })
}

func (w *world) recentSnapshot(purpose any) *snap {
	return pick(w, w.snapshots[max(len(w.snapshots)-5, 0):], "recent Snapshot", purpose)
}

func (r *release) pipelineRun() string { return namespace + "/managed-" + r.name }

func (w *world) setStatus(r *release, status metav1.ConditionStatus, reason string, attempt konflux.Attempt) {
	attempt.PipelineRun = r.pipelineRun()
	released := metav1.Condition{Type: "Released", Status: status, Reason: reason, LastTransitionTime: metav1.Now()}
	patch := konflux.ReleaseStatus{Conditions: []metav1.Condition{released}, Attempts: []konflux.Attempt{attempt}}
	if reason != "Progressing" {
		patch.CompletionTime = &released.LastTransitionTime
	}
	ref := inTenant(r.name)
	_, err := konflux.Releases.PatchStatus(w.t.Context(), w.admin, ref, map[string]konflux.ReleaseStatus{"status": patch})
	if !apierrors.IsNotFound(err) {
		check(err)
	}
	w.touch("releases")
}
