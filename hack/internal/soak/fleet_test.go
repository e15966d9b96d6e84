package soak

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
)

const agentDelay = 2 * time.Minute

// hosting is ACM, and the truth about its clusters.
type hosting struct {
	fleet *acm.Fleet
	// clusters are in the order of their waves. The first is the canary.
	clusters []string
	// given is each cluster's override, and had all the earlier ones.
	given map[string]string
	had   map[string][]string
	// byUndo is set for a cluster whose override an undo has given it.
	byUndo map[string]bool
	// onCanaryChange, if set, is called once, soon after the canary is next given an image.
	onCanaryChange func()
}

func (w *world) startFleet() {
	w.hosting = hosting{
		fleet: &acm.Fleet{Hub: sandbox.NewCluster(), Default: "example.com/mce/operator@sha256:" + strings.Repeat("0", 64)},
		given: map[string]string{}, had: map[string][]string{}, byUndo: map[string]bool{},
	}
	stage, prod := slices.Repeat([]string{"stage"}, 4), slices.Repeat([]string{"prod"}, 15)
	for i, env := range slices.Concat([]string{"canary"}, stage, prod) {
		name := fmt.Sprintf("mc-%02d", i)
		w.clusters = append(w.clusters, name)
		w.fleet.Add(name, "env: "+env)
	}
	w.fleet.Member(w.clusters[0]).SetAgent(agentDelay, false) // The others act at once, which saves a look at each.
}

func (w *world) stopAgent(cluster string, length time.Duration) {
	w.inflict("an agent that is down", fmt.Sprint(cluster, ", for ", length.Round(time.Minute)))
	w.fleet.Member(cluster).SetAgent(agentDelay, true)
	w.after(length, func() { w.fleet.Member(cluster).SetAgent(agentDelay, false) })
}

// observeOverride checks a write to a cluster's ConfigMaps on the hub.
func (w *world) observeOverride(c call) {
	cluster := c.namespace
	stored := w.fleet.Hub.Get("", "configmaps", kube.Ref{Namespace: cluster, Name: "hypershift-override-images"})
	if stored == nil {
		return
	}
	from := w.given[cluster]
	to, _, _ := unstructured.NestedString(stored.Object, "data", "hypershift-operator")
	if to == from {
		return
	}
	w.given[cluster] = to
	if cluster == w.clusters[0] || cluster == w.clusters[1] || cluster == w.clusters[len(w.clusters)-1] {
		w.note("%s gave %s %v", c.run.name, cluster, w.builds[to])
	}
	// A rollout that writes another image than its own is undoing itself.
	w.byUndo[cluster] = c.run.kind != "rollout" || to != c.run.image
	if w.byUndo[cluster] {
		w.checkUndo(cluster, from, to, c.run)
	} else {
		w.checkRollout(cluster, w.builds[from], w.builds[to])
	}
	w.had[cluster] = append(w.had[cluster], from)
}

func (w *world) checkRollout(cluster string, from, to *build) {
	w.counts["images given to a cluster"]++
	isCanary := cluster == w.clusters[0]
	switch {
	case !to.promoted:
		w.violated(3, "%s was given %s, which was not promoted", cluster, to)
	case from != nil && to.commit.index < from.commit.index:
		w.violated(3, "%s went back from %s to %s, and not by an undo", cluster, from, to)
	case !isCanary && to.hurtsClusters():
		w.violated(3, "%s was given %s, which has %v", cluster, to, to.commit.flaws)
	}
	if isCanary && w.onCanaryChange != nil {
		w.after(5*time.Minute, w.onCanaryChange)
		w.onCanaryChange = nil
	}
}

func (b *build) hurtsClusters() bool {
	return slices.ContainsFunc(b.commit.flaws, func(f flaw) bool { return effects[f] != 0 })
}

func (w *world) checkUndo(cluster, from, to string, by *run) {
	w.counts["images taken back from a cluster"]++
	switch {
	case from != by.image:
		w.violated(3, "%s took %v from %s, though it is about %v", by.name, w.builds[from], cluster, w.builds[by.image])
	case !slices.Contains(w.had[cluster], to):
		w.violated(3, "%s gave %s %v, which it has never had", by.name, cluster, w.builds[to])
	}
}

// undo is nightshift rollout undo --waves FILE --image DIGEST. It may leave a cluster out only if the hub was down, or
// if the cluster has already taken its one step back. In both cases it must fail.
func (w *world) undo(image string) {
	began, had := time.Now(), maps.Clone(w.given)
	w.start("undo", w.builds[image].String(), day, func(r *run) error {
		f, err := r.pod(0).rolloutJob(person, fleet.Settings{Clusters: w.clusters}).Connect(r.ctx)
		if err == nil {
			r.locked(func() { r.image = image })
			_, err = rollout.Undo{Override: f.Override, Image: image}.Run(r.ctx, w.clusters...)
		}
		return err
	}, func(err error) {
		for _, cluster := range w.clusters {
			isExcused := err != nil && (w.downUntil["hub"].After(began) || w.byUndo[cluster])
			if had[cluster] == image && w.given[cluster] == image && !isExcused {
				w.violated(3, "the undo of %s has left it on %s", w.builds[image], cluster)
			}
		}
	})
}
