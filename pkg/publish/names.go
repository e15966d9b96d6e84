package publish

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

// chooseNames gives each missing tag its timestamp, and refuses names that cannot work.
func (r *run) chooseNames(context.Context) error {
	r.chooseTimestamps()
	if err := r.checkNamesDiffer(); err != nil {
		return err
	}
	r.warnOfVerdicts()
	return nil
}

// chooseTimestamps gives the missing tags the time of this Release's first run. One that replaces a failed import gets
// a new time, as its old name is taken.
func (r *run) chooseTimestamps() {
	first, isRerun := r.firstRunTime()
	replacement := r.replacementTime()
	for _, e := range r.missing() {
		e.name.Time = first
		if !e.replaces.IsZero() {
			e.name.Time = replacement
		}
	}
	taken := r.avoidTakenNames()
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

// avoidTakenNames advances the missing tags' timestamp until none of their names is taken. It returns the last taken
// name that it met, or "". A counter cannot be used instead, since nothing may follow the timestamp in a name.
func (r *run) avoidTakenNames() (taken string) {
	missing := r.missing()
	isTaken := func(e *entry) bool { return r.streams[e.stream].Find(e.name.String()) != nil }
	for {
		i := slices.IndexFunc(missing, isTaken)
		if i < 0 {
			return taken
		}
		taken = missing[i].tag().String()
		blocked := missing[i].name.Time
		for _, e := range missing {
			if e.name.Time.Equal(blocked) {
				e.name.Time = blocked.Add(time.Second)
			}
		}
	}
}

// A slot is a version in one stream or namespace. Whole names are not compared, as two timestamps can come to agree.
type slot struct{ where, version string }

func (r *run) checkNamesDiffer() error {
	holders := map[slot]*entry{}
	for _, e := range r.entries {
		at := slot{e.stream.String(), e.name.Version}
		if other := holders[at]; other != nil {
			return fmt.Errorf("components %s and %s would share the tag %s: give them different destinations or "+
				"versions in the admission", other.component.Name, e.component.Name, e.tag())
		}
		holders[at] = e
	}
	return nil
}

// warnOfVerdicts finds the names for which the release controller would lose a verdict, or give the wrong one.
func (r *run) warnOfVerdicts() {
	holders := map[slot]*entry{}
	for _, e := range r.entries {
		config := r.streams[e.stream].Config
		jobs := slices.Sorted(maps.Keys(gjson.Get(config, "verify").Map()))
		if risk := e.name.VerdictRisk(jobs); risk != "" {
			r.Log.Warnf("%s may never get a verdict: %s", e.tag(), risk)
		}
		if config == "" {
			continue
		}
		at := slot{e.stream.Namespace, e.name.Version}
		if other := holders[at]; other != nil {
			r.Log.Warnf("%s and %s would share one verdict, since a ReleasePayload is named after the tag alone: "+
				"give them different versions", other.tag(), e.tag())
		}
		holders[at] = e
	}
}
