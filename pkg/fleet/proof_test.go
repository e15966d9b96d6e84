package fleet_test

import (
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const shortWaves = `
waves:
  - {name: canary, clusters: [canary], soak: 6m}
  - {name: stage, clusters: [stage-1, stage-2], parallel: 2, soak: 6m}
  - {name: rest, clusters: [prod-1]}
onFailure: undo`

// stride is how many requests lie between two of a sweep's cases.
func stride() int64 {
	if tasktest.Long() {
		return 1
	}
	return 53
}

func TestKillAtEveryRequest(t *testing.T) {
	t.Parallel()
	for requests, killed := int64(0), true; killed && !t.Failed(); requests += stride() {
		simulate(t, shortWaves, func(f *fixture) {
			killed = f.runUntilKilled(requests, imageA)
			f.mustRun(imageA)
			f.wantChanged(imageA, f.all()...)
			f.wantSoaked(imageA)
			for _, status := range tasktest.Must(f.rollout.Override.Statuses(f.t.Context(), f.all()...)) {
				tasktest.Equal(f.t, status.Running+", undo gives "+status.Undo, imageA.String()+", undo gives MCE's own image")
			}
		})
	}
}

func TestKillAtEveryRequestOfABadRollout(t *testing.T) {
	t.Parallel()
	for _, effect := range []acm.Effect{acm.AppliesAndFails, acm.SickensTenants, acm.ReplacesNodes} {
		for requests, killed := int64(0), true; killed && !t.Failed(); requests += stride() {
			simulate(t, shortWaves, func(f *fixture) {
				// It shows its fault only after the canary.
				after(agentDelay+time.Minute, func() { f.SetEffect(imageA.String(), effect) })
				killed = f.runUntilKilled(requests, imageA)
				_ = f.failure(imageA)
				f.wantSoaked(imageA)
				f.wantRunning(byDefault, "prod-1")
				if effect == acm.ReplacesNodes {
					tasktest.Equal(f.t, slices.ContainsFunc(f.changes, func(c change) bool { return c.image == "" }), false)
				} else {
					f.wantRunning(byDefault, f.all()...)
				}
			})
		}
	}
}

// raceAtEveryRequest starts rival just before each request of a rollout of imageA in turn, and calls check once both
// have ended.
func raceAtEveryRequest(t *testing.T, rival, check func(*fixture)) {
	t.Parallel()
	for request, raced := int64(1), true; raced && !t.Failed(); request += stride() {
		simulate(t, shortWaves, func(f *fixture) {
			var made atomic.Int64
			var racing sync.WaitGroup
			f.setIntercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if made.Add(1) == request {
					racing.Go(func() { rival(f) })
				}
				time.Sleep(time.Millisecond) // So the two take turns.
				next.ServeHTTP(w, r)
			})
			_, _ = f.run(imageA)
			racing.Wait()
			f.setIntercept(nil)
			if raced = made.Load() >= request; raced {
				f.wantSoaked(imageA)
				check(f)
			}
		})
	}
}

func TestRaceAgainstAnotherImage(t *testing.T) {
	raceAtEveryRequest(t, func(f *fixture) { f.mustRun(imageB) }, func(f *fixture) {
		f.wantSoaked(imageB)
		first, last := f.changes[0].image, f.changes[len(f.changes)-1].image
		for i, c := range f.changes {
			tasktest.Equal(f.t, c.image, []string{first, last}[i/len(f.all())])
		}
	})
}

func TestRaceAgainstTheSameImage(t *testing.T) {
	raceAtEveryRequest(t, func(f *fixture) { f.mustRun(imageA) }, func(f *fixture) { f.wantChanged(imageA, f.all()...) })
}

func TestRaceAgainstUndo(t *testing.T) {
	var undid bool
	raceAtEveryRequest(t, func(f *fixture) {
		results, _ := rollout.Undo{Override: f.rollout.Override, Image: imageA.Digest}.Run(f.t.Context(), f.all()...)
		undid = slices.ContainsFunc(results, func(r rollout.Result) bool { return r.State != rollout.Skipped })
	}, func(f *fixture) {
		if undid {
			f.wantRunning(byDefault, f.all()...)
		} else {
			f.wantRunning(imageA, f.all()...) // The undo came too early to find anything, and said so.
		}
	})
}

func TestRaceAgainstClear(t *testing.T) {
	var hadBegun bool
	raceAtEveryRequest(t, func(f *fixture) {
		hadBegun = len(f.Hub.List("Lease")) > 0
		tasktest.NoError(f.t, f.clearWaves())
	}, func(f *fixture) {
		if hadBegun { // Otherwise the rollout may be the one that comes second.
			f.wantRunning(byDefault, f.all()...)
		}
	})
}
