package soak

import (
	"cmp"
	"fmt"
	"time"

	"github.com/nightshift/nightshift/pkg/sandbox"
)

// buildATag builds a commit that main has left behind, which Konflux counts as a push.
func (w *world) buildATag(i int) {
	git := w.operator.git
	old := git.tip
	for range 1 + int(w.roll("tag behind", i)*5) {
		old = cmp.Or(old.parent, old)
	}
	ref := fmt.Sprintf("refs/tags/v0.1.%d", i+1)
	git.refs[ref] = old.id
	w.inflict("a tag build", old)
	b := w.operator.push(old)
	b.run = sandbox.BuildRun{Annotations: map[string]string{"branch": ref, "source-branch": ref}}
	w.startBuild(b)
}

// releaseAPullRequest builds an image that is signed and was never merged. Its author releases its Snapshot.
func (w *world) releaseAPullRequest(i int) {
	c := pick(w, w.components, "pull request to", i)
	b := c.push(c.git.add(c.git.tip, fmt.Sprint("Try it ", i), "main.go", c.git.tip.flaws))
	b.run = sandbox.BuildRun{Annotations: map[string]string{"event-type": "pull_request", "source-branch": "mine"}}
	b.unmerged = true
	w.inflict("a pull request released by hand", b.commit)
	w.startBuild(b)
}

// releaseAnOldSnapshot displaces a newer candidate, since the release controller adopts by arrival.
func (w *world) releaseAnOldSnapshot(i int) {
	if len(w.snapshots) > 0 {
		old := w.recentSnapshot(i)
		w.inflict("an old Snapshot released by hand", old.name)
		w.release(old, "", true)
	}
}

// withdrawOneOfTwoTags has a nightly tested again, and withdraws its first tag while the second waits.
func (w *world) withdrawOneOfTwoTags(int) {
	w.onAdoption = func(t *tag) {
		w.inflict("a release --again, and a withdrawal", t)
		w.release(t.snapshot, "", true)
		w.after(time.Hour, func() {
			w.withdraw(t, func() { w.after(day, func() { w.mergeRevert(w.operator, w.operator.git.tip.flaws) }) })
		})
	}
}

// withdrawDuringARollout then undoes the image, as the command says to.
func (w *world) withdrawDuringARollout(int) {
	w.onCanaryChange = func() {
		b := w.builds[w.given[w.clusters[0]]]
		if b == nil || b.proof() == nil {
			return
		}
		w.inflict("a withdrawal during a rollout", b)
		w.withdraw(b.proof(), func() {
			w.after(3*time.Hour, func() { w.undo(b.image) })
			w.mergeRevert(w.operator, w.operator.git.tip.flaws)
		})
	}
}

// backOut is a person who has found a fault that no check shows, in the image of the last wave. The agent of one of its
// clusters is down, and half of the time the next nightly has begun to roll out.
func (w *world) backOut(i int) {
	undo := func() {
		present := w.present()
		image := w.given[present[len(present)-1]]
		if image == "" || w.hotfixes[image] != nil || !time.Now().Before(w.faultsEnd) {
			return
		}
		w.inflict("an undo by hand", w.builds[image])
		w.stopAgent(present[1], time.Hour)
		w.undo(image)
		w.mergeRevert(w.operator, w.operator.git.tip.flaws)
	}
	if w.roll("undo meets rollout", i) < 0.5 {
		undo()
	} else {
		w.onCanaryChange = undo
	}
}
