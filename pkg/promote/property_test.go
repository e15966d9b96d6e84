package promote_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// commits are a Snapshot's: that of the operator, and that of the cli.
type commits [2]int

func (c commits) isBehind(other commits) bool { return c[0] < other[0] || c[1] < other[1] }

// builtImage is one component at one commit.
type builtImage struct{ component, commit int }

// A history is what has happened to two gates, as the test knows it.
type history struct {
	*twoGates
	random *rand.Rand
	// merged has the newest commits, tagged the newest that have a tag, and promoted the last that were promoted.
	merged, tagged, promoted commits
	snapshots                map[string]commits
	waiting                  []string
	images                   map[string]builtImage
	accepted                 map[builtImage]bool
}

func TestPromotionNeverGoesBackAndLeavesNothingNewer(t *testing.T) {
	t.Parallel()
	seeds := uint64(10)
	if tasktest.Long() {
		seeds = 200
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			h := history{
				twoGates: newTwoGates(t), random: rand.New(rand.NewPCG(seed, 0)), promoted: commits{-1, -1},
				snapshots: map[string]commits{}, images: map[string]builtImage{}, accepted: map[builtImage]bool{},
			}
			steps := []func(){h.release, h.release, h.acceptSome, h.acceptSome, h.promote}
			for range 20 {
				steps[h.random.IntN(len(steps))]()
			}
			h.promote()
		})
	}
}

// release tags a Snapshot as tag-image does. It may hold an old commit, and be released by hand or forced.
func (h *history) release() {
	changed := h.random.IntN(2)
	h.merged[changed] = min(h.merged[changed]+h.random.IntN(2), len(repository.Commits)-1)
	held := h.merged
	if old := h.random.IntN(2); h.random.IntN(3) == 0 {
		held[old] = h.random.IntN(held[old] + 1)
	}
	h.byHand = h.random.IntN(4) == 0
	mayGoBack := h.byHand || h.random.IntN(4) == 0
	snapshot := fmt.Sprint("snapshot-", len(h.images))
	h.addSnapshot(snapshot, held[0], held[1])
	for i, gate := range []kube.Ref{sandbox.SampleStream, cliStream} {
		if h.outOfOrder = held[i] < h.tagged[i]; h.outOfOrder && !mayGoBack {
			continue
		}
		tag := h.tag(gate, snapshot, []string{"operator", "cli"}[i], held[i])
		h.t.Logf("%s %v is tagged in %s; by hand: %t", snapshot, held, gate, h.byHand)
		h.tagged[i] = max(h.tagged[i], held[i])
		h.snapshots[snapshot], h.images[tag] = held, builtImage{i, held[i]}
		h.waiting = append(h.waiting, tag)
	}
}

// acceptSome gives verdicts in any order.
func (h *history) acceptSome() {
	for range min(3, len(h.waiting)) {
		i := h.random.IntN(len(h.waiting))
		h.t.Logf("%+v is accepted", h.images[h.waiting[i]])
		h.accept(h.waiting[i])
		h.accepted[h.images[h.waiting[i]]] = true
		h.waiting = slices.Delete(h.waiting, i, i+1)
	}
}

func (h *history) mayShip(held commits) bool {
	return h.accepted[builtImage{0, held[0]}] && h.accepted[builtImage{1, held[1]}] && !held.isBehind(h.promoted)
}

// promote runs the job until it has nothing to do.
func (h *history) promote() {
	for snapshot := h.promoteOnce(); snapshot != ""; snapshot = h.promoteOnce() {
		h.t.Logf("%s is promoted", snapshot)
		if !h.mayShip(h.snapshots[snapshot]) {
			h.t.Fatalf("%v was promoted after %v", h.snapshots[snapshot], h.promoted)
		}
		h.promoted = h.snapshots[snapshot]
	}
	for snapshot, held := range h.snapshots {
		if h.mayShip(held) && held != h.promoted {
			h.t.Fatalf("%s %v is left, and %v was promoted last", snapshot, held, h.promoted)
		}
	}
}
