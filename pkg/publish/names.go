package publish

import (
	"context"
	"slices"
	"time"
)

// chooseNames gives each missing tag a timestamp with which it shares no other tag's verdict.
func (r *run) chooseNames(ctx context.Context) error {
	if err := r.readOtherStreams(ctx); err != nil {
		return err
	}
	for {
		r.chooseTimestamps()
		if found, err := r.findPayload(ctx); !found {
			return err
		}
	}
}

// chooseTimestamps gives the missing tags the time of this Release's first run. One that replaces a failed import gets
// a new time, as its old name is taken.
func (r *run) chooseTimestamps() {
	first, isRerun := r.firstRunTime()
	replacement := r.replacementTime()
	wanted := map[*entry]time.Time{}
	for _, e := range r.missing() {
		wanted[e] = first
		if !e.replaces.IsZero() {
			wanted[e] = replacement
		}
	}
	taken := r.avoidTakenNames(wanted)
	if taken == "" || taken == r.lastTaken {
		return
	}
	r.lastTaken = taken
	if isRerun {
		r.Log.Warnf("%s is taken, so the missing tags get a later timestamp than the earlier run's", taken)
	} else {
		r.Log.Infof("%s is taken, so the timestamp moves on", taken)
	}
}

// firstRunTime returns the earliest timestamp among this Release's tags, or the time of this run if it has none.
func (r *run) firstRunTime() (first time.Time, isRerun bool) {
	var earlier []time.Time
	for _, e := range r.entries {
		if e.state != missing {
			earlier = append(earlier, e.name.Time)
		} else if !e.replaces.IsZero() {
			earlier = append(earlier, e.replaces)
		}
	}
	if earlier == nil {
		return r.start, false
	}
	return slices.MinFunc(earlier, time.Time.Compare), true
}

// replacementTime returns the time of this run, or a later one if that is not after every tag whose import failed.
func (r *run) replacementTime() time.Time {
	at := r.start
	for _, e := range r.missing() {
		if !at.After(e.replaces) {
			at = e.replaces.Add(time.Second)
		}
	}
	return at
}

// avoidTakenNames advances the missing tags' wanted times until none of their names is taken. It returns the last taken
// name that it met, or "". A counter cannot be used instead, since nothing may follow the timestamp in a name.
func (r *run) avoidTakenNames(wanted map[*entry]time.Time) (last string) {
	missing, taken := r.missing(), r.takenNames()
	isTaken := func(e *entry) bool { return taken[r.slotOf(e.stream, e.name.String())] }
	for {
		r.spreadTimestamps(wanted)
		i := slices.IndexFunc(missing, isTaken)
		if i < 0 {
			return last
		}
		last = missing[i].tag().String()
		blocked := wanted[missing[i]]
		for _, e := range missing {
			if wanted[e].Equal(blocked) {
				wanted[e] = blocked.Add(time.Second)
			}
		}
	}
}

// spreadTimestamps gives each missing tag its wanted time, or a later second if another component of this Release has
// that name, as one of the same commit has.
func (r *run) spreadTimestamps(wanted map[*entry]time.Time) {
	ours := map[slot]bool{}
	for _, e := range r.in(written, imported, importFailed) {
		ours[r.slotOf(e.stream, e.name.String())] = true
	}
	for _, e := range r.missing() {
		e.name.Time = wanted[e]
		r.moveOnWhileIn(ours, e)
		ours[r.slotOf(e.stream, e.name.String())] = true
	}
}

func (r *run) moveOnWhileIn(names map[slot]bool, e *entry) {
	for names[r.slotOf(e.stream, e.name.String())] {
		e.name.Time = e.name.Time.Add(time.Second)
	}
}
