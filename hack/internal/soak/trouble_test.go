package soak

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// scheduleTrouble brings what does not come with a commit, about every other day.
func (w *world) scheduleTrouble() {
	if w.calm {
		return
	}
	kinds := []func(int){
		w.shortOutage, w.shortOutage, w.shortOutage, w.longOutage, w.loseReplies, w.loseReplies, w.revokeAToken,
		w.buildATag, w.releaseAPullRequest, w.releaseAnOldSnapshot, w.stopAnAgent, w.backOut,
	}
	at := time.Now()
	for i := 0; ; i++ {
		at = at.Add(w.between(0, 3*day, "trouble at", i))
		if at.After(w.faultsEnd) {
			return
		}
		w.after(time.Until(at), func() { pick(w, kinds, "trouble", i)(i) })
	}
}

func (w *world) shortOutage(i int) {
	// It begins when something is going on, or it would mostly pass unseen.
	next, _ := slices.BinarySearchFunc(w.merges, time.Now(), time.Time.Compare)
	if next < len(w.merges) {
		wait := time.Until(w.merges[next]) + w.between(25*time.Minute, 45*time.Minute, "outage at", i)
		w.after(wait, func() { w.outage("minutes", w.between(time.Minute, 30*time.Minute, "outage for", i), i) })
	}
}

func (w *world) longOutage(i int) {
	w.outage("days", w.between(3*time.Hour, 4*day, "outage for", i), i)
}

func (w *world) outage(of string, length time.Duration, i int) {
	server := pick(w, slices.Sorted(maps.Keys(w.handlers)), "outage of", i)
	if w.isDown(server) {
		return
	}
	w.inflict("an outage of "+of, fmt.Sprint(server, ", for ", length.Round(time.Minute)))
	w.downUntil[server] = time.Now().Add(length)
	if server == "ci" {
		w.obscuredSince = time.Now()
	}
	w.touch("trouble")
	w.after(length, func() {
		w.note("%s is back", server)
		w.touch("trouble")
	})
}

func (w *world) loseReplies(i int) {
	length := w.between(6*time.Hour, 2*day, "lossy for", i)
	w.inflict("a bad network", length.Round(time.Minute))
	w.lossyUntil = time.Now().Add(length)
}

func (w *world) revokeAToken(i int) { w.revoke(pick(w, expiring, "revoked", i)) }

// buildATag builds a commit that main has left behind, which Konflux counts as a push.
func (w *world) buildATag(i int) {
	c := w.git.tip
	for range 1 + int(w.roll("tag behind", i)*5) {
		c = cmp.Or(c.parent, c)
	}
	ref := fmt.Sprintf("refs/tags/v0.1.%d", i+1)
	w.git.refs[ref] = c.id
	w.inflict("a tag build", c)
	w.startBuild(&build{commit: c, annotations: map[string]string{"branch": ref, "source-branch": ref}})
}

// releaseAPullRequest makes a Snapshot of an image that is signed, and was never merged.
func (w *world) releaseAPullRequest(i int) {
	c := w.git.add(w.git.tip, fmt.Sprint("Try it ", i), "main.go", nil)
	w.inflict("a pull request's image", c)
	w.startBuild(&build{
		commit: c, unmerged: true, annotations: map[string]string{"event-type": "pull_request", "source-branch": "mine"},
	})
}

// releaseAnOldSnapshot displaces a newer candidate, since the release controller adopts by arrival.
func (w *world) releaseAnOldSnapshot(i int) {
	if len(w.snapshots) == 0 {
		return
	}
	old := pick(w, w.snapshots[max(len(w.snapshots)-5, 0):], "old Snapshot", i)
	w.inflict("an old Snapshot released by hand", old)
	w.command("release", func(in pod) error {
		return releaseAsTold(in, "nightshift release "+namespace+"/"+old.snapshot+" --again")
	})
}

func (w *world) stopAnAgent(i int) {
	w.stopAgent(pick(w, w.clusters, "agent of", i), w.between(time.Hour, 2*day, "agent down for", i))
}

// backOut is a person who has found a fault that no check shows, in the image of the last wave. The agent of one of its
// clusters is down, and half of the time the next nightly has begun to roll out.
func (w *world) backOut(i int) {
	undo := func() {
		image := w.given[w.clusters[len(w.clusters)-1]]
		if image == "" || !time.Now().Before(w.faultsEnd) {
			return
		}
		w.inflict("an undo by hand", w.builds[image])
		w.stopAgent(w.clusters[1], time.Hour)
		w.undo(image)
		w.mergeRevert(w.git.tip.flaws)
	}
	if w.roll("undo meets rollout", i) < 0.5 {
		undo()
	} else {
		w.onCanaryChange = undo
	}
}
