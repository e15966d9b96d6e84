package soak

import (
	"fmt"
)

// A hotfix is an image that a person has built and given to one cluster.
type hotfix struct {
	// merged is the commit of main that has the fix, or nil while there is none.
	merged *commit
}

func (h *hotfix) isIn(b *build) bool {
	return h.merged != nil && b != nil && b.commit.index >= h.merged.index
}

// giveAHotfix builds either a commit that has just been merged, or one that is cherry-picked two days later.
func (w *world) giveAHotfix(i int) {
	c, fix := w.operator, new(hotfix)
	if len(c.git.tip.flaws) > 0 {
		return
	}
	subject := fmt.Sprint("Fix it (#", 8000+i, ")")
	mergeIt := func() {
		w.merge(c, subject, c.git.tip.flaws)
		fix.merged = c.git.tip
	}
	b := c.push(c.git.add(c.git.tip, subject+" at once", "main.go", nil))
	if w.roll("cherry-picked", i) < 0.5 {
		w.after(2*day, mergeIt)
	} else {
		mergeIt()
		b.commit = fix.merged
	}
	w.pushImage(b)
	w.hotfixes[b.image] = fix
	cluster := pick(w, w.present(), "hotfix for", i)
	w.inflict("a hotfix", fmt.Sprint(b, ", for ", cluster))
	w.rollOutByHand(cluster, b.image, "")
}

// endHolds gives each cluster that has a hotfix a nightly that has the fix, once there is one.
func (w *world) endHolds() {
	for _, cluster := range w.present() {
		fix, newest := w.hotfixes[w.given[cluster]], w.operator.lastPromoted
		if fix != nil && fix.isIn(newest) && len(newest.commit.flaws) == 0 && newest.proof() != nil {
			w.rollOutByHand(cluster, "", newest.proof().name)
		}
		if fix != nil && !w.awaitsFix {
			w.awaitsFix = true
			w.after(day, func() {
				w.awaitsFix = false
				w.endHolds()
			})
		}
	}
}

// rollOutByHand is nightshift rollout configmap --cluster, with either --image or --nightly and --force.
func (w *world) rollOutByHand(cluster, image, nightly string) {
	w.command("rollout configmap", func(in pod) error {
		settings := w.config.Fleet()
		settings.Waves, settings.OnFailure, settings.Clusters = nil, "", []string{cluster}
		job := in.rolloutJob(in.connect("hub", administrator), settings)
		job.Image, job.Nightly, job.Force = image, nightly, nightly != ""
		if nightly != "" {
			job.Source = new(in.source(in.connect("ci", administrator), w.operator.stream))
		}
		_, err := job.Run(in.ctx)
		return err
	})
}
