package notify

import (
	"crypto/sha256"
	"fmt"
	"maps"

	"github.com/nightshift/nightshift/pkg/doctor"
	"github.com/nightshift/nightshift/pkg/internal/words"
)

func (s *state) noteHolds(report doctor.Links) {
	for _, link := range report {
		for _, held := range link.Held {
			s.noteHeld(held)
		}
	}
}

// noteHeld queues a message for the clusters that have become held. Only the override counts, since the rest of a hold
// names another nightly each time.
func (s *state) noteHeld(held doctor.Held) {
	told, now := s.Held[held.Plan], map[string]string{}
	if !held.Complete {
		maps.Copy(now, told)
	}
	untold, count := doctor.Held{}, 0
	for _, hold := range held.Holds {
		// A whole fleet may be held, and its pull specs would not fit in the ConfigMap.
		override := fmt.Sprintf("%.4x", sha256.Sum256([]byte(hold.Override)))
		for _, cluster := range hold.Clusters {
			if now[cluster] = override; told[cluster] != override {
				untold.Holds.Add(cluster, hold.Override, hold.Why, hold.Nightly)
				count++
			}
		}
	}
	if count > 0 {
		s.queue(message{Event: heldEvent, Title: "held: " + words.Count(count, "cluster"), Lines: untold.Lines()})
	}
	if s.Held == nil {
		s.Held = map[string]map[string]string{}
	}
	if s.Held[held.Plan] = now; len(now) == 0 {
		delete(s.Held, held.Plan)
	}
}
