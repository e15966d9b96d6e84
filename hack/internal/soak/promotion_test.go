package soak

import (
	"slices"
	"time"

	"github.com/nightshift/nightshift/pkg/stream"
)

// proof returns the first tag under which the build is Accepted in its stream, or nil.
func (b *build) proof() *tag {
	for _, t := range b.inStream {
		if t.build == b && t.verdict == stream.Accepted {
			return t
		}
	}
	return nil
}

func (b *build) isOlderThanPromoted() bool {
	return b.lastPromoted != nil && b.commit.index < b.lastPromoted.commit.index
}

func (w *world) checkPromotion(s *snap, by *run) {
	if s.promoted && !s.testedAgain {
		w.violated(2, "%s was promoted twice", s.name)
	}
	var releases []string
	for _, b := range s.builds {
		switch proof := b.proof(); {
		case b.unmerged:
			w.violated(7, "%s was promoted, and was never merged", b)
		case !b.withdrawn.IsZero() && b.withdrawn.Before(by.lastLook.Add(-5*time.Second)):
			w.violated(7, "%s was promoted, and had been withdrawn", b)
		case proof == nil && b.withdrawn.IsZero():
			w.violated(2, "%s was promoted, and has neither passed nor been accepted by hand", b)
		case b.isOlderThanPromoted():
			w.violated(2, "%s was promoted after the newer %s", b, b.lastPromoted)
		case proof != nil:
			releases = append(releases, proof.release)
		}
		b.promoted, b.lastPromoted = true, b
	}
	s.promoted, w.promoted = true, s
	w.counts["promotions"]++
	if len(slices.Compact(releases)) > 1 {
		w.counts["promotions whose images were tested for different Releases"]++
	}
}

// A dueSnapshot could have been promoted since a time.
type dueSnapshot struct {
	*snap
	since time.Time
}

// dueForPromotion returns the newest Snapshot of which every image may ship, if that brings a new one and no old one.
func (w *world) dueForPromotion() *dueSnapshot {
	for _, s := range slices.Backward(w.snapshots) {
		due, isNew := &dueSnapshot{snap: s, since: s.tagged}, false
		mayShip := !s.tagged.IsZero()
		for _, b := range s.builds {
			proof := b.proof()
			if mayShip = mayShip && proof != nil && !b.unmerged && b.withdrawn.IsZero() && !b.isOlderThanPromoted(); mayShip {
				due.since, isNew = later(due.since, proof.judged), isNew || !b.promoted
			}
		}
		if mayShip && isNew {
			return due
		}
		if mayShip || s == w.promoted {
			break
		}
	}
	return nil
}

// checkNothingIsDue follows a promoter that has succeeded.
func (w *world) checkNothingIsDue(by *run) {
	if due := w.dueForPromotion(); due != nil && due.since.Before(by.began) {
		w.violated(6, "%s has left %s, whose images have all been Accepted since %s", by.name, due.name, due.since)
	}
}
