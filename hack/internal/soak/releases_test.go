package soak

import (
	"encoding/json"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
)

// observeRelease learns of a Release that the promoter or a person has made.
func (w *world) observeRelease(c call) {
	made := new(konflux.Release)
	check(json.Unmarshal(c.body, made))
	w.note("%s made Release %s of %s", c.run.name, made.Name, made.Spec.Snapshot)
	if c.run.kind == "promoter" {
		w.checkPromotion(w.tags[made.Annotations["release.openshift.io/releaseTag"]], made)
	}
	w.process(made)
}

func (w *world) checkPromotion(t *tag, made *konflux.Release) {
	switch {
	case t == nil || t.build.snapshot != made.Spec.Snapshot:
		w.violated(2, "Release %s promotes a Snapshot that is not its tag's", made.Name)
		return
	case !t.passed:
		w.violated(2, "%s was promoted, and has neither passed nor been accepted by hand", t)
	case t.promoted:
		w.violated(2, "%s was promoted twice", t)
	case w.lastPromoted != nil && t.build.commit.index < w.lastPromoted.commit.index:
		w.violated(2, "%s was promoted after the newer %s", t, w.lastPromoted)
	}
	t.promoted, t.build.promoted, w.lastPromoted = true, true, t.build
	w.counts["promotions"]++
}

// process is release-service: it runs a Release's pipeline, records the end, and deletes the Release after a week.
func (w *world) process(made *konflux.Release) {
	r := &release{name: made.Name, plan: made.Spec.ReleasePlan, build: w.builds[made.Spec.Snapshot], created: time.Now()}
	r.build.latest[r.plan] = r
	w.setStatus(r, "False", "Progressing", konflux.Attempt{})
	w.after(7*day, func() {
		check(konflux.Releases.DeleteByName(w.t.Context(), w.admin, kube.RefOf(made)))
		w.touch("releases")
	})
	kind, limit := "pipeline", 50*time.Minute
	if r.plan == promotionPlan {
		kind, limit = "rollout", 8*time.Hour
	}
	var attempt konflux.Attempt
	own := func(run *run) (err error) {
		attempt.LastTask, err = run.pipeline(r, r.pipelineRun())
		attempt.FailureReason = "Error"
		if run.ctx.Err() != nil {
			attempt.FailureReason = "PipelineRunTimeout"
		}
		return err
	}
	w.start(kind, r.name, limit, own, func(err error) {
		w.onceUp("konflux", 0, func() {
			if err == nil {
				w.note("Release %s succeeded", r.name)
				w.setStatus(r, "True", "Succeeded", konflux.Attempt{})
			} else {
				r.failed = time.Now()
				w.setStatus(r, "False", "Failed", attempt)
			}
		})
	})
	if w.unlucky(0.05, "twice", r.build, r.plan) {
		w.inflict("a Release that runs twice", r.name)
		// Tekton can start two pods for one task. A run by hand is the other way, and tag-image refuses that.
		pipelineRun := pick(w, []string{r.pipelineRun(), r.pipelineRun(), namespace + "/manual"}, "whose", r.name)
		again := func(run *run) error {
			_, err := run.pipeline(r, pipelineRun)
			return err
		}
		w.after(time.Second, func() { w.start(kind, r.name+" again", limit, again, func(error) {}) })
	}
}

func (r *release) pipelineRun() string { return namespace + "/managed-" + r.name }

func (w *world) setStatus(r *release, status metav1.ConditionStatus, reason string, attempt konflux.Attempt) {
	attempt.PipelineRun = r.pipelineRun()
	released := metav1.Condition{Type: "Released", Status: status, Reason: reason, LastTransitionTime: metav1.Now()}
	patch := konflux.ReleaseStatus{Conditions: []metav1.Condition{released}, Attempts: []konflux.Attempt{attempt}}
	if reason != "Progressing" {
		patch.CompletionTime = &released.LastTransitionTime
	}
	ref := kube.Ref{Namespace: namespace, Name: r.name}
	_, err := konflux.Releases.PatchStatus(w.t.Context(), w.admin, ref, map[string]konflux.ReleaseStatus{"status": patch})
	if !apierrors.IsNotFound(err) {
		check(err)
	}
	w.touch("releases")
}
