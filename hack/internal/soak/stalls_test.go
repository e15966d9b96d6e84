package soak

import (
	"fmt"
	"slices"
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
	add := func(link string, needsGit bool, threshold time.Time, format string, args ...any) {
		if time.Now().After(threshold) {
			stalls = append(stalls, stall{link, fmt.Sprintf(format, args...), threshold, needsGit})
		}
	}
	for _, c := range w.components {
		if oldest := c.oldestWithoutTag(); oldest != nil {
			add(c.link("freshness"), true, oldest.time.Add(staleAfter), "%s is in no nightly", oldest)
		}
		if t := c.lastAdopted; t != nil && t.verdict == "" {
			add(c.link("verification"), false, t.adopted.Add(stuckAfter), "%s has no verdict", t)
		}
		var firstSince *tag
		var lastWithdrawal time.Time
		for _, t := range c.inStream {
			if t.verdict == stream.Rejected && !w.told[t.name+" was rejected"] {
				add(t.name+" was rejected", false, t.judged, "%s is Rejected", t)
			}
			lastWithdrawal = later(lastWithdrawal, t.build.withdrawn)
			if t.verdict == stream.Accepted {
				firstSince = nil
			} else if t.imported && firstSince == nil {
				firstSince = t
			}
		}
		if t := firstSince; t != nil {
			threshold := later(t.arrived.Add(staleAfter), lastWithdrawal)
			add(c.link("acceptance"), true, threshold, "nothing has been Accepted since %s arrived", t)
		}
	}
	if due := w.dueForPromotion(); due != nil {
		add("promotion", true, due.since.Add(timeToPromote), "%s is not promoted", due.name)
	}
	hasNoTag := func(b *build) bool {
		return !slices.ContainsFunc(b.inStream, func(t *tag) bool { return t.build == b && t.imported })
	}
	if r := w.newest.failure(w.config.Named().Plan); r != nil && slices.ContainsFunc(w.newest.builds, hasNoTag) {
		add("pipeline", false, r.failed, "Release %s has failed", r.name)
	}
	if r := w.promoted.failure(w.config.Named().PromotionPlan); r != nil {
		add("promotion", true, r.failed, "Release %s has failed", r.name)
	}
	return stalls
}

// failure returns the Snapshot's last Release by a plan if that has failed, until Konflux deletes it.
func (s *snap) failure(plan string) *release {
	if s == nil {
		return nil
	}
	if r := s.latest[plan]; r != nil && !r.failed.IsZero() && time.Since(r.created) <= releaseLife {
		return r
	}
	return nil
}

// oldestWithoutTag returns the first commit that should have been built and is in no nightly, or nil. A skipped
// nightly does not count.
func (c *component) oldestWithoutTag() (oldest *commit) {
	held := -1
	for _, t := range c.inStream {
		base := t.build.commit
		if t.build.unmerged {
			base = base.parent
		}
		if t.imported && !t.skipped {
			held = max(held, base.index)
		}
	}
	for at := c.git.tip; held >= 0 && at.index > held; at = at.parent {
		if at.builds {
			oldest = at
		}
	}
	return oldest
}
