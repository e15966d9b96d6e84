package soak

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// scheduleTrouble brings what does not come with a commit, almost every day.
func (w *world) scheduleTrouble() {
	if w.calm {
		return
	}
	kinds := []func(int){
		w.shortOutage, w.shortOutage, w.shortOutage, w.longOutage, w.loseReplies, w.loseReplies, w.revokeAToken,
		w.stopAnAgent, w.removeACluster, w.buildATag, w.releaseAPullRequest, w.releaseAnOldSnapshot,
		w.withdrawOneOfTwoTags, w.withdrawDuringARollout, w.giveAHotfix, w.backOut,
	}
	at := time.Now()
	for i := 0; ; i++ {
		at = at.Add(w.between(0, 60*time.Hour, "trouble at", i))
		if at.After(w.faultsEnd) {
			return
		}
		w.after(time.Until(at), func() { pick(w, kinds, "trouble", i)(i) })
	}
}

func (w *world) shortOutage(i int) {
	// It begins when something is going on, or it would mostly pass unseen.
	merges := w.operator.merges
	if next, _ := slices.BinarySearchFunc(merges, time.Now(), time.Time.Compare); next < len(merges) {
		wait := time.Until(merges[next]) + w.between(25*time.Minute, 45*time.Minute, "outage at", i)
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

func (w *world) revokeAToken(i int) {
	w.revoke(pick(w, slices.Sorted(maps.Values(w.secrets)), "revoked", i))
}

func (w *world) stopAnAgent(i int) {
	w.stopAgent(pick(w, w.present(), "agent of", i), w.between(time.Hour, 2*day, "agent down for", i))
}

// removeACluster leaves each wave a cluster. One of the same name joins later, in time for the last rollout.
func (w *world) removeACluster(i int) {
	if cluster := pick(w, w.clusters[1:], "leaves", i); len(w.present()) == len(w.clusters) {
		w.inflict("a cluster that leaves", cluster)
		w.leave(cluster)
		away := min(w.between(day, 10*day, "away for", i), time.Until(w.faultsEnd))
		w.after(away, func() { w.join(cluster) })
	}
}
