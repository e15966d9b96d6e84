package soak

import (
	"fmt"
	"time"

	"github.com/nightshift/nightshift/pkg/stream"
)

// The thresholds that docs/runbooks.md gives for doctor's links.
const (
	staleAfter    = 72 * time.Hour
	stuckAfter    = 12 * time.Hour
	timeToPromote = time.Hour
)

// A stall is something that people must be told, once its threshold has passed.
type stall struct {
	// link is doctor's name for it, or the title of a rejection.
	link, what string
	threshold  time.Time
	needsGit   bool
}

// stalls go by the truth, and not by what doctor can see.
func (w *world) stalls() (stalls []stall) {
	add := func(link string, threshold time.Time, format string, args ...any) {
		if time.Now().After(threshold) {
			needsGit := link == "freshness" || link == "promotion" || link == "acceptance"
			stalls = append(stalls, stall{link, fmt.Sprintf(format, args...), threshold, needsGit})
		}
	}
	if c := w.oldestWithoutTag(); c != nil {
		add("freshness", c.time.Add(staleAfter), "%s is in no nightly", c)
	}
	if t := w.lastAdopted; t != nil && t.verdict == "" {
		add("verification", t.adopted.Add(stuckAfter), "%s has no verdict", t)
	}
	var accepted, firstSince *tag
	for _, t := range w.inStream {
		if t.verdict == stream.Rejected && !w.told[t.name+" was rejected"] {
			add(t.name+" was rejected", t.judged, "%s is Rejected", t)
		}
		if t.verdict == stream.Accepted {
			accepted, firstSince = t, nil
		} else if t.imported && firstSince == nil {
			firstSince = t
		}
	}
	if firstSince != nil {
		add("acceptance", firstSince.arrived.Add(staleAfter), "nothing has been Accepted since %s arrived", firstSince)
	}
	if accepted != nil && (w.lastPromoted == nil || accepted.build.commit.index > w.lastPromoted.commit.index) {
		add("promotion", accepted.judged.Add(timeToPromote), "%s is not promoted", accepted)
	}
	if r := w.newest.failure(nightlyPlan); r != nil && w.firstTags[r.name] == nil {
		add("pipeline", r.failed, "Release %s has failed", r.name)
	}
	if r := w.lastPromoted.failure(promotionPlan); r != nil {
		add("promotion", r.failed, "Release %s has failed", r.name)
	}
	return stalls
}

// failure returns the build's last Release by a plan if that has failed, until Konflux deletes it.
func (b *build) failure(plan string) *release {
	if b == nil || b.latest[plan] == nil || b.latest[plan].failed.IsZero() || time.Since(b.latest[plan].created) > 7*day {
		return nil
	}
	return b.latest[plan]
}

// oldestWithoutTag returns the first commit that should have been built and is in no nightly, or nil. A skipped
// nightly does not count.
func (w *world) oldestWithoutTag() (oldest *commit) {
	held := -1
	for _, t := range w.inStream {
		if t.imported && !t.skipped {
			held = max(held, t.build.commit.index)
		}
	}
	for c := w.git.tip; held >= 0 && c.index > held; c = c.parent {
		if c.builds {
			oldest = c
		}
	}
	return oldest
}
