package soak

import (
	"runtime/metrics"
	"slices"
	"time"
)

// costs are kept by month. A task's time follows from what it is sent, which a seed repeats exactly.
type costs struct {
	merges          []time.Time
	current, second monthOfCosts
	months          int
}

type monthOfCosts struct {
	// byKind has the runs that succeeded and met no fault.
	byKind map[string]cost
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
	if w.current.byKind == nil {
		w.current.byKind = map[string]cost{}
	}
	sum := w.current.byKind[r.kind]
	sum.runs++
	sum.requests += float64(r.requests)
	sum.bytes += float64(r.bytes)
	sum.allocated += float64(allocatedSoFar() - r.allocatedBefore)
	w.current.byKind[r.kind] = sum
}

func (w *world) mergesBetween(from, to time.Time) int {
	first, _ := slices.BinarySearchFunc(w.merges, from, time.Time.Compare)
	last, _ := slices.BinarySearchFunc(w.merges, to, time.Time.Compare)
	return last - first
}

// checkCosts compares each month with the second. The stream holds a month of tags, so a busier one may read more.
func (w *world) checkCosts() {
	now := w.current
	now.merges = float64(w.mergesBetween(time.Now().Add(-2*month), time.Now()))
	w.current = monthOfCosts{}
	w.months++
	watcher := now.byKind["watcher"]
	w.t.Logf("month %d, %.0f merges in two: a watcher makes %.1f requests for %.0f KiB, and allocates %.1f MiB",
		w.months, now.merges, watcher.requests/watcher.runs, watcher.bytes/watcher.runs/1024,
		watcher.allocated/watcher.runs/(1<<20))
	// If the second month had no clean run of some kind, the next stands in for it.
	kinds := []string{"pipeline", "promoter", "rollout", "watcher"}
	if w.months <= 2 || slices.ContainsFunc(kinds, func(kind string) bool { return w.second.byKind[kind].runs == 0 }) {
		w.second = now
		return
	}
	const tolerance = 1.5
	busier := max(1, now.merges/w.second.merges)
	compare := func(what string, got, was, scale float64) {
		if got > was*scale*tolerance {
			w.violated(5, "%s: %.0f in month %d and %.0f in the second, with %.1f times the merges",
				what, got, w.months, was, busier)
		}
	}
	for _, kind := range kinds {
		got, was := now.byKind[kind], w.second.byKind[kind]
		compare("the requests of a "+kind, got.requests/got.runs, was.requests/was.runs, 1)
		compare("the bytes sent to a "+kind, got.bytes/got.runs, was.bytes/was.runs, busier)
	}
	was := w.second.byKind["watcher"]
	compare("the bytes that a watcher allocates", watcher.allocated/watcher.runs, was.allocated/was.runs, busier)
}
