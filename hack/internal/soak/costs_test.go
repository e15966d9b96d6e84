package soak

import (
	"runtime/metrics"
	"time"
)

// costs are kept by month. A task's time follows from what it is sent, which a seed repeats exactly.
type costs struct {
	months int
	// thisMonth has, by kind, the runs that succeeded and met no fault.
	thisMonth map[string]cost
	baselines map[string]baseline
}

// A baseline is a kind's cost in the second month, or in the first later one in which it has any.
type baseline struct {
	cost
	month  int
	merges float64
}

type cost struct{ runs, requests, bytes, allocated float64 }

// allocatedSoFar is of the whole process. It speaks for a run only if that is short, like the watcher's.
func allocatedSoFar() uint64 {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}

func (w *world) account(r *run, err error) {
	w.counts["runs: "+r.kind]++
	if err != nil || r.disturbed {
		return
	}
	sum := w.thisMonth[r.kind]
	sum.runs++
	sum.requests += float64(r.requests)
	sum.bytes += float64(r.bytes)
	sum.allocated += float64(allocatedSoFar() - r.allocatedBefore)
	w.thisMonth[r.kind] = sum
}

func (w *world) checkCosts() {
	w.months++
	merges := float64(w.operator.mergesBetween(time.Now().Add(-2*month), time.Now()))
	watcher := w.thisMonth["watcher"]
	w.t.Logf("month %d, %.0f merges in two: a watcher makes %.1f requests for %.0f KiB, and allocates %.1f MiB",
		w.months, merges, watcher.requests/watcher.runs, watcher.bytes/watcher.runs/1024,
		watcher.allocated/watcher.runs/(1<<20))
	for _, kind := range []string{"pipeline", "promoter", "rollout", "watcher"} {
		now := w.thisMonth[kind]
		_, hasBaseline := w.baselines[kind]
		switch {
		case !hasBaseline && w.months > 4:
			w.violated(5, "no %s has ended well in three months, so its costs cannot be compared", kind)
		case w.months < 2 || now.runs == 0:
		case !hasBaseline:
			w.baselines[kind] = baseline{now, w.months, merges}
		default:
			w.compareCosts(kind, now, merges)
		}
	}
	clear(w.thisMonth)
}

// compareCosts lets a busier month read more, since the stream holds a month of tags.
func (w *world) compareCosts(kind string, now cost, merges float64) {
	const tolerance = 1.5
	was := w.baselines[kind]
	busier := max(1, merges/was.merges)
	compare := func(what string, got, before, scale float64) {
		if got > before*scale*tolerance {
			w.violated(5, "%s: %.0f in month %d and %.0f in month %d, with %.1f times the merges",
				what, got, w.months, before, was.month, busier)
		}
	}
	compare("the requests of a "+kind, now.requests/now.runs, was.requests/was.runs, 1)
	compare("the bytes sent to a "+kind, now.bytes/now.runs, was.bytes/was.runs, busier)
	if kind == "watcher" {
		compare("the bytes that a watcher allocates", now.allocated/now.runs, was.allocated/was.runs, busier)
	}
}
