package soak

import (
	"context"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/sandbox"
)

const (
	quarter = 15 * time.Minute
	day     = 24 * time.Hour
	month   = 30 * day
)

// A world is the neighbours, and the truth about them. The neighbours act, and requests are served, under its lock,
// and never wait there. The tasks run outside it.
type world struct {
	options
	*sandbox.Sandbox
	t         *testing.T
	ctx       context.Context //nolint:containedctx // It ends with the world.
	stop      func()
	runs      sync.WaitGroup
	faultsEnd time.Time

	mutex     sync.Mutex
	timers    int
	journal   []string
	counts    map[string]int
	violation string

	product
	team
	servers
	credentials
	tenant
	gate
	hosting
	inbox
	costs
}

func newWorld(t *testing.T, o options) *world {
	w := &world{options: o, t: t, Sandbox: sandbox.New(), counts: map[string]int{}}
	w.faultsEnd = time.Now().AddDate(0, 0, o.days)
	w.ctx, w.stop = context.WithCancel(t.Context())
	w.startComponents()
	w.nameClusters()
	w.setUpTeam()
	w.startFleet()
	w.startServers()
	w.startKonflux()
	w.startGate()
	w.inbox = inbox{alarms: map[string]bool{}, told: map[string]bool{}, lastReminder: map[*component]time.Time{}}
	w.costs = costs{thisMonth: map[string]cost{}, baselines: map[string]baseline{}}
	return w
}

func (w *world) locked(do func()) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	do()
}

// after lets a neighbour act later. No two act at the same instant, so their order does not depend on the scheduler.
func (w *world) after(wait time.Duration, act func()) {
	w.timers++
	time.AfterFunc(wait+time.Duration(w.timers), func() {
		w.locked(func() {
			if w.ctx.Err() == nil {
				act()
			}
		})
	})
}

// every first acts after one period and the offset.
func (w *world) every(period, offset time.Duration, act func()) {
	next := time.Now().Add(period + offset)
	var again func()
	again = func() {
		next = next.Add(period)
		w.after(time.Until(next), again)
		act()
	}
	w.after(time.Until(next), again)
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// note writes an event in the journal.
func (w *world) note(format string, args ...any) {
	if w.violation == "" {
		w.journal = append(w.journal, time.Now().UTC().Format("Mon 2006-01-02 15:04:05 ")+fmt.Sprintf(format, args...))
	}
}

// inflict notes a fault, and counts its kind.
func (w *world) inflict(kind string, subject any) {
	w.counts["fault: "+kind]++
	w.note("FAULT %s: %v", kind, subject)
}

// violated ends the world.
func (w *world) violated(invariant int, format string, args ...any) {
	if w.ctx.Err() == nil {
		w.note("VIOLATION")
		w.violation = fmt.Sprintf("seed %d breaks invariant %d: ", w.seed, invariant) + fmt.Sprintf(format, args...)
		w.stop()
	}
}

// roll returns a number from 0 to 1 that depends only on the seed and on what it is for. So a change to the product
// does not shift the faults of all later commits.
func (w *world) roll(purpose ...any) float64 {
	hash := fnv.New64a()
	fmt.Fprintln(hash, purpose...)
	return rand.New(rand.NewPCG(w.seed, hash.Sum64())).Float64()
}

// unlucky reports whether a fault of this likelihood strikes.
func (w *world) unlucky(likelihood float64, purpose ...any) bool {
	return !w.calm && time.Now().Before(w.faultsEnd) && w.roll(purpose...) < likelihood
}

func (w *world) between(least, most time.Duration, purpose ...any) time.Duration {
	return least + time.Duration(w.roll(purpose...)*float64(most-least))
}

func pick[T any](w *world, choices []T, purpose ...any) T {
	return choices[int(w.roll(purpose...)*float64(len(choices)))]
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
