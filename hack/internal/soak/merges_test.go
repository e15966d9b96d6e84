package soak

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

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
	halfInstalls    flaw = "an image whose install fails after it has applied the Deployment"
	crashes         flaw = "an image that crashes"
	degrades        flaw = "an image that degrades the addon"
	sickensTenants  flaw = "an image that hurts tenants"
	sickensLate     flaw = "an image that hurts the canary's tenants after its soak"
	invalidates     flaw = "an image that finds every NodePool invalid"
	replacesNodes   flaw = "an image that replaces nodes"
	replacesQuietly flaw = "an image that replaces nodes, and changes no condition"
	rewritesSpecs   flaw = "an image that writes to the tenants' specs, which replaces nodes"
)

// effects are those of the flaws that only a cluster shows. The world itself brings about that of sickensLate.
var effects = map[flaw]acm.Effect{
	failsInstall: acm.FailsInstall, halfInstalls: acm.AppliesAndFails, crashes: acm.Crashes, degrades: acm.Degrades,
	sickensTenants: acm.SickensTenants, sickensLate: 0, invalidates: acm.InvalidatesPools,
	replacesNodes: acm.ReplacesNodes, replacesQuietly: acm.ReplacesNodesQuietly, rewritesSpecs: acm.RewritesSpecs,
}

var (
	onClusters     = slices.Sorted(maps.Keys(effects))
	operatorFlaws  = append([]flaw{failsBuild, breaksOverrides, breaksOverrides, failsJobs, failsJobs}, onClusters...)
	companionFlaws = []flaw{failsBuild, failsJobs, failsJobs}
)

// scheduleMerges has the companion follow every third merge of the operator's, so that both are often built at once.
func (w *world) scheduleMerges(times []time.Time) {
	for i, at := range times {
		w.scheduleMerge(w.operator, at, operatorFlaws)
		if w.roll("followed", i) < 1.0/3 {
			w.scheduleMerge(w.companion, at.Add(w.between(0, time.Hour, "followed after", i)), companionFlaws)
		}
	}
	slices.SortFunc(w.companion.merges, time.Time.Compare)
}

func (w *world) scheduleMerge(c *component, at time.Time, possible []flaw) {
	c.merges = append(c.merges, at)
	number := fmt.Sprint("#", 1000+len(c.merges))
	w.after(time.Until(at), func() {
		flaws := c.git.tip.flaws
		switch {
		case w.roll("docs", c.name, number) < 0.08:
			w.commit(c, "Explain it ("+number+")", "docs/index.md", flaws)
			return
		case w.unlucky(0.03, "flaw", c.name, number):
			if added := pick(w, possible, "which flaw", c.name, number); !slices.Contains(flaws, added) {
				flaws = append(slices.Clone(flaws), added)
				w.inflict(string(added), c.name+number)
			}
		}
		w.merge(c, "Change it ("+number+")", flaws)
	})
}

func (c *component) mergesBetween(from, to time.Time) int {
	first, _ := slices.BinarySearchFunc(c.merges, from, time.Time.Compare)
	last, _ := slices.BinarySearchFunc(c.merges, to, time.Time.Compare)
	return last - first
}

// revert reports whether main had any of the flaws.
func (w *world) revert(c *component, kinds ...flaw) bool {
	left := slices.DeleteFunc(slices.Clone(c.git.tip.flaws), func(f flaw) bool { return slices.Contains(kinds, f) })
	if len(left) == len(c.git.tip.flaws) {
		return false
	}
	w.mergeRevert(c, left)
	return true
}

func (w *world) mergeRevert(c *component, left []flaw) {
	w.counts["reverts"]++
	w.merge(c, fmt.Sprintf(`Revert "Change it" (#%d)`, 9000+w.counts["reverts"]), left)
}

func (w *world) merge(c *component, subject string, flaws []flaw) {
	w.startBuild(c.push(w.commit(c, subject, "main.go", flaws)))
}

func (w *world) commit(c *component, subject, path string, flaws []flaw) *commit {
	made := c.git.add(c.git.tip, subject, path, flaws)
	c.git.tip, c.git.refs["refs/heads/main"] = made, made.id
	w.counts["merges"]++
	w.note("merged %s's %s: %s %v", c.name, made, subject, flaws)
	return made
}
