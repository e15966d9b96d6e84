package soak

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
	"time"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

var (
	seedFlag    = flag.Uint64("seed", 1, "the seed of the faults")
	daysFlag    = flag.Int("days", 0, "how many days of merges to replay; by default 7, or 365 among the long tests")
	calmFlag    = flag.Bool("calm", false, "inflict nothing but rejections, and allow no other message")
	journalFlag = flag.String("journal", "", "a file for all the events")
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(400) // The tasks leave much garbage and keep little.
	os.Exit(m.Run())
}

func TestSoak(t *testing.T) {
	days := 7
	if tasktest.Long() {
		days = 365
	}
	journal := simulate(t, options{seed: *seedFlag, days: cmp.Or(*daysFlag, days), calm: *calmFlag})
	if *journalFlag != "" {
		tasktest.NoError(t, os.WriteFile(*journalFlag, []byte(strings.Join(journal, "\n")+"\n"), 0o600))
	}
}

func TestACalmStreamSendsOnlyItsRejections(t *testing.T) {
	if !tasktest.Long() {
		t.Skip("it is one of the long tests")
	}
	tasktest.Contains(t, strings.Join(simulate(t, options{seed: 1, days: 30, calm: true}), "\n"), "was rejected")
}

func TestASeedGivesTheSameEventsAgain(t *testing.T) {
	if !tasktest.Long() {
		t.Skip("it is one of the long tests")
	}
	same := options{seed: 2, days: 14}
	tasktest.Equal(t, simulate(t, same), simulate(t, same))
}

type options struct {
	seed uint64
	days int
	calm bool
}

// simulate returns the journal.
func simulate(t *testing.T, o options) (journal []string) {
	cryptotest.SetGlobalRandom(t, o.seed)
	merges := mergeTimes(t, o)
	// In a subtest, since a bubble that fails stops the test that started it.
	t.Run(fmt.Sprintf("seed %d", o.seed), func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(time.Until(lastMerge.AddDate(0, 0, -o.days)))
			w := newWorld(t, o)
			w.live(merges)
			journal = w.journal
			w.report()
		})
	})
	return journal
}

// live lets the days pass. Then nothing more is inflicted, and one last change to each component must get through.
func (w *world) live(merges []time.Time) {
	w.locked(func() {
		w.issueCredentials()
		w.scheduleMerges(merges)
		w.scheduleTrouble()
		w.scheduleCronJobs()
		w.every(quarter, 7*time.Minute, w.checkStallsAreTold)
		w.every(month, 0, w.checkCosts)
	})
	_ = sleep(w.ctx, time.Until(w.faultsEnd))
	w.locked(func() {
		for _, c := range w.components {
			w.merge(c, "Change it once more", c.git.tip.flaws)
		}
	})
	var missing string
	for range timeToRecover / day {
		if sleep(w.ctx, day) != nil {
			break
		}
		w.locked(func() { missing = w.whatIsLeft() })
		if missing == "" {
			break
		}
	}
	w.locked(func() {
		if missing != "" {
			w.violated(6, "%s after the faults stopped, %s", timeToRecover, missing)
		}
		w.stop()
	})
	w.runs.Wait()
}

// timeToRecover allows for several stalls in a row, each of which is told after three days and mended a day later.
const timeToRecover = 21 * day

// whatIsLeft returns "" once the newest commits are promoted and on every cluster, and people have been told that all
// is well.
func (w *world) whatIsLeft() string {
	isNewest := func(b *build) bool {
		return b != nil && b.commit.index >= b.git.newestThatBuilds().index && len(b.commit.flaws) == 0
	}
	for _, c := range w.components {
		if !isNewest(c.lastPromoted) {
			return fmt.Sprintf("%s was promoted last, and the newest is %s", c.lastPromoted, c.git.tip)
		}
	}
	for _, cluster := range w.present() {
		if running := w.builds[w.fleet.Member(cluster).Running()]; !isNewest(running) {
			return fmt.Sprintf("%s runs %s, and the newest is %s", cluster, running, w.operator.git.tip)
		}
	}
	if len(w.alarms) > 0 {
		return fmt.Sprintf("nobody has been told that %v have mended", slices.Sorted(maps.Keys(w.alarms)))
	}
	return ""
}

func (w *world) report() {
	for _, what := range slices.Sorted(maps.Keys(w.counts)) {
		w.t.Logf("%6d %s", w.counts[what], what)
	}
	if w.violation == "" {
		return
	}
	// The verdict comes last, where the terminal still shows it.
	const shown = 40
	w.t.Errorf("The last events:\n%s\n\n%s\ndocs/testing.md lists the invariants. To see all the events:\n%s",
		strings.Join(w.journal[max(len(w.journal)-shown, 0):], "\n"), w.violation, w.commandToRepeat())
}

// commandToRepeat names the public data even if there is none, since the merges depend on it. The journal's path is
// absolute, because a test runs in its package's directory.
func (o options) commandToRepeat() string {
	args := "-journal=/tmp/soak.txt"
	if o.calm {
		args += " -calm"
	}
	return fmt.Sprintf("NIGHTSHIFT_PUBLIC_DATA=%q make soak SEED=%d DAYS=%d ARGS=%q",
		os.Getenv("NIGHTSHIFT_PUBLIC_DATA"), o.seed, o.days, args)
}
