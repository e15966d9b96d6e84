package soak

import (
	"runtime"
	"slices"
	"time"
)

// costs are kept by month. A task's time and memory follow from what it is sent, which a seed repeats exactly. The
// bytes that the whole process allocates check that.
type costs struct {
	merges          []time.Time
	current, second monthOfCosts
	months          int
	allocatedBefore uint64
}

type monthOfCosts struct {
	// byKind has the runs that succeeded and met no fault.
	byKind            map[string]cost
	runs              int
	merges, allocated float64
}

type cost struct{ runs, requests, bytes float64 }

func (w *world) account(r *run, err error) {
	w.counts["runs: "+r.kind]++
	w.current.runs++
	if w.current.byKind == nil {
		w.current.byKind = map[string]cost{}
	}
	if sum := w.current.byKind[r.kind]; err == nil && !r.disturbed {
		w.current.byKind[r.kind] = cost{sum.runs + 1, sum.requests + float64(r.requests), sum.bytes + float64(r.bytes)}
	}
}

func (w *world) mergesBetween(from, to time.Time) int {
	first, _ := slices.BinarySearchFunc(w.merges, from, time.Time.Compare)
	last, _ := slices.BinarySearchFunc(w.merges, to, time.Time.Compare)
	return last - first
}

// checkCosts compares each month with the second. The stream holds a month of tags, so a busier one may read more.
func (w *world) checkCosts() {
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	now := w.current
	now.allocated = float64(memory.TotalAlloc-w.allocatedBefore) / float64(now.runs)
	now.merges = float64(w.mergesBetween(time.Now().Add(-2*month), time.Now()))
	w.current, w.allocatedBefore = monthOfCosts{}, memory.TotalAlloc
	w.months++
	watcher := now.byKind["watcher"]
	w.t.Logf("month %d, %.0f merges in two: a watcher makes %.1f requests for %.0f KiB; a run allocates %.1f MiB",
		w.months, now.merges, watcher.requests/watcher.runs, watcher.bytes/watcher.runs/1024, now.allocated/(1<<20))
	if w.months <= 2 {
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
	for _, kind := range []string{"pipeline", "promoter", "rollout", "watcher"} {
		got, was := now.byKind[kind], w.second.byKind[kind]
		compare("the requests of a "+kind, got.requests/got.runs, was.requests/was.runs, 1)
		compare("the bytes sent to a "+kind, got.bytes/got.runs, was.bytes/was.runs, busier)
	}
	// A busier month also has more of the large runs.
	compare("the bytes allocated for a run", now.allocated, w.second.allocated, busier*tolerance)
}
