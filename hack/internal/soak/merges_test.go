package soak

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// lastMerge is the end of HyperShift's history in the public data.
var lastMerge = time.Date(2026, time.August, 22, 15, 0, 0, 0, time.UTC)

// mergeTimes are those of HyperShift's main branch. Without the public data they are generated at its pace.
func mergeTimes(t *testing.T, o options) (times []time.Time) {
	first := lastMerge.AddDate(0, 0, -o.days)
	if os.Getenv("NIGHTSHIFT_PUBLIC_DATA") == "" {
		dice := rand.New(rand.NewPCG(o.seed, 0))
		for at := first; at.Before(lastMerge); at = at.Add(time.Duration(dice.ExpFloat64() * float64(5*time.Hour))) {
			if at.Weekday() != time.Saturday && at.Weekday() != time.Sunday {
				times = append(times, at)
			}
		}
		return times
	}
	type row struct {
		time   time.Time
		parent string
	}
	rows, tip := map[string]row{}, ""
	for line := range strings.Lines(string(tasktest.Must(os.ReadFile(tasktest.PublicData(t, "history/hypershift.tsv"))))) {
		fields := strings.Split(line, "\t") // The commit, its time, its parents and its refs.
		seconds, _ := strconv.ParseInt(fields[1], 10, 64)
		parent, _, _ := strings.Cut(fields[2], ",")
		rows[fields[0]] = row{time.Unix(seconds, 0), parent}
		if strings.Contains(fields[3], "refs/heads/main") {
			tip = fields[0]
		}
	}
	for ; rows[tip].time.After(first); tip = rows[tip].parent {
		times = append(times, rows[tip].time)
	}
	slices.SortFunc(times, time.Time.Compare)
	return times
}

// A flaw is in every commit from the merge that brings it until its revert.
type flaw string

const (
	failsBuild      flaw = "a change that does not build"
	breaksOverrides flaw = "a broken overrides file"
	failsJobs       flaw = "a change that fails a blocking job"
	failsInstall    flaw = "an image that cannot be installed"
	degrades        flaw = "an image that degrades the addon"
	sickensTenants  flaw = "an image that hurts tenants"
	replacesNodes   flaw = "an image that replaces nodes"
)

// effects are those of the flaws that only a cluster shows.
var effects = map[flaw]acm.Effect{
	failsInstall: acm.FailsInstall, degrades: acm.Degrades,
	sickensTenants: acm.SickensTenants, replacesNodes: acm.ReplacesNodes,
}

func (w *world) scheduleMerges(times []time.Time) {
	w.merges = times
	for i, at := range times {
		w.after(time.Until(at), func() {
			flaws := w.git.tip.flaws
			switch {
			case w.roll("docs", i) < 0.08:
				w.commit(fmt.Sprintf("Explain it (#%d)", 1000+i), "docs/index.md", flaws)
				return
			case w.unlucky(0.035, "flaw", i):
				kinds := []flaw{
					failsBuild, breaksOverrides, breaksOverrides, failsJobs, failsJobs, failsJobs,
					failsInstall, degrades, sickensTenants, replacesNodes,
				}
				if added := pick(w, kinds, "which flaw", i); !slices.Contains(flaws, added) {
					flaws = append(slices.Clone(flaws), added)
					w.inflict(string(added), fmt.Sprint("#", 1000+i))
				}
			}
			w.startBuild(push(w.commit(fmt.Sprintf("Change it (#%d)", 1000+i), "main.go", flaws)))
		})
	}
}

// revert reports whether main had any of the flaws.
func (w *world) revert(kinds ...flaw) bool {
	left := slices.DeleteFunc(slices.Clone(w.git.tip.flaws), func(f flaw) bool { return slices.Contains(kinds, f) })
	if len(left) == len(w.git.tip.flaws) {
		return false
	}
	w.mergeRevert(left)
	return true
}

func (w *world) mergeRevert(left []flaw) {
	w.counts["reverts"]++
	w.startBuild(push(w.commit(fmt.Sprintf(`Revert "Change it" (#%d)`, 9000+w.counts["reverts"]), "main.go", left)))
}

func (w *world) commit(subject, path string, flaws []flaw) *commit {
	c := w.git.add(w.git.tip, subject, path, flaws)
	w.git.tip, w.git.refs["refs/heads/main"] = c, c.id
	w.counts["merges"]++
	w.note("merged %s: %s %v", c, subject, flaws)
	return c
}

func (w *world) startGit() {
	image := w.Registry.Push("tenant/control-plane-operator-4-20", sandbox.CPOImage("4.20"))
	w.git = newRepository(fmt.Sprintf(`platforms:
  aws:
    overrides: [{version: 4.20.1, cpoImage: %q}]
    testing: {latest: "example.com/ocp:4.20.1-x86_64", previous: "example.com/ocp:4.20.1-x86_64", runTests: true}
`, image))
}
