package soak

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/rollout"
)

// override returns the image in a cluster's ConfigMap on the hub, and whether harm is recorded there.
func (w *world) override(cluster string) (image string, hasHarm bool) {
	stored := w.fleet.Hub.Get("", "configmaps", kube.Ref{Namespace: cluster, Name: "hypershift-override-images"})
	if stored == nil {
		return "", false
	}
	image, _, _ = unstructured.NestedString(stored.Object, "data", "hypershift-operator")
	return image, stored.GetAnnotations()["nightshift.hypershift.openshift.io/harm"] != ""
}

// observeOverride checks a write to a cluster's ConfigMaps on the hub.
func (w *world) observeOverride(c call) {
	cluster, by := c.namespace, c.run
	from := w.given[cluster]
	to, hasHarm := w.override(cluster)
	if hasHarm {
		w.upset(0)
	}
	if to == from {
		return
	}
	w.given[cluster] = to
	w.note("%s gave %s %v", by.name, cluster, w.builds[to])
	// A rollout that writes another image than its own is undoing itself.
	w.byUndo[cluster] = by.kind == "undo" || (by.kind == "rollout" && to != by.image)
	switch {
	case w.byUndo[cluster]:
		w.checkUndo(cluster, from, to, by)
	case by.kind == "rollout":
		w.checkRollout(cluster, w.builds[from], w.builds[to])
	}
	if by.kind != "rollout" || w.builds[from].hurtsClusters() {
		w.upset(time.Hour)
	}
	w.had[cluster] = append(w.had[cluster], from)
	w.stirTenants(cluster, w.builds[from], w.builds[to])
}

func (w *world) checkRollout(cluster string, from, to *build) {
	w.counts["images given to a cluster"]++
	wave, fix := w.waveOf[cluster], (*hotfix)(nil)
	if from != nil {
		fix = w.hotfixes[from.image]
	}
	showsLate := slices.Equal(to.clusterFlaws(), []flaw{sickensLate})
	switch {
	case to.unmerged:
		w.violated(7, "%s was given %s, which was never merged", cluster, to)
	case !to.withdrawn.IsZero() && time.Since(to.withdrawn) > rolloutInterval+rolloutPoll:
		w.violated(7, "%s was given %s, which was withdrawn %s before", cluster, to, time.Since(to.withdrawn))
	case fix != nil && !fix.isIn(to):
		w.violated(8, "%s lost its hotfix, %s, to %s", cluster, from, to)
	case !to.promoted:
		w.violated(3, "%s was given %s, which was not promoted", cluster, to)
	case from != nil && fix == nil && to.commit.index < from.commit.index:
		w.violated(3, "%s went back from %s to %s, and not by an undo", cluster, from, to)
	case to.hurtsClusters() && (wave == "prod" || (wave == "stage" && !showsLate)):
		w.violated(3, "%s was given %s, which has %v", cluster, to, to.commit.flaws)
	}
	if wave == "canary" && w.onCanaryChange != nil {
		w.after(5*time.Minute, w.onCanaryChange)
		w.onCanaryChange = nil
	}
}

func (b *build) clusterFlaws() []flaw {
	return slices.DeleteFunc(slices.Clone(b.commit.flaws), func(f flaw) bool { return !slices.Contains(onClusters, f) })
}

func (b *build) hurtsClusters() bool { return b != nil && len(b.clusterFlaws()) > 0 }

func (w *world) checkUndo(cluster, from, to string, by *run) {
	w.counts["images taken back from a cluster"]++
	switch {
	case from != by.image:
		w.violated(3, "%s took %v from %s, though it is about %v", by.name, w.builds[from], cluster, w.builds[by.image])
	case !slices.Contains(w.had[cluster], to):
		w.violated(3, "%s gave %s %v, which it has never had", by.name, cluster, w.builds[to])
	case by.kind == "rollout" && !w.builds[from].hurtsClusters() && !w.builds[from].backedOut:
		w.violated(9, "%s undid the good %s on %s", by.name, w.builds[from], cluster)
	}
}

// undo is nightshift rollout undo --waves FILE --image DIGEST --yes. It may leave a cluster out only if the hub was
// down, or if the cluster has already taken its one step back. In both cases it must fail.
func (w *world) undo(image string) {
	began, had := time.Now(), maps.Clone(w.given)
	w.builds[image].backedOut = true
	w.start("undo", w.builds[image].String(), day, func(r *run) error {
		in := r.pod(0)
		f, err := in.rolloutJob(in.connect("hub", administrator), w.config.Fleet()).Connect(r.ctx)
		if err == nil {
			r.locked(func() { r.image = image })
			undo := rollout.Undo{Override: f.Override, Image: image, Confirm: func([]string) bool { return true }}
			_, err = undo.Run(r.ctx, f.Layout.Clusters()...)
		}
		return err
	}, func(err error) {
		for _, cluster := range w.present() {
			isExcused := err != nil && (w.downUntil["hub"].After(began) || w.byUndo[cluster])
			if had[cluster] == image && w.given[cluster] == image && !isExcused {
				w.violated(3, "the undo of %s has left it on %s", w.builds[image], cluster)
			}
		}
	})
}
