package rollout

import (
	"context"

	"github.com/nightshift/nightshift/pkg/kube"
)

// A hubState is a cluster's override on the hub, with the two annotations that describe its last rollout.
type hubState struct {
	setting
	// record is the zero value if no rollout has been recorded.
	record record
	// progress has only OurFlag, unless the stored one is about the present override.
	progress progress
	// progressErr is set if the progress cannot be read. That stops a rollout, but not an undo or a clear.
	progressErr error
}

// stateOf decodes the annotations. If the record cannot be read, it returns what it could read, with an error.
func stateOf(override setting) (s hubState, err error) {
	s.setting = override
	s.progress, s.progressErr = override.decodeProgress()
	s.record, err = override.decodeRecord()
	return s, err
}

func (c *Cluster) readHub(ctx context.Context) (hubState, error) {
	override, err := readSetting(ctx, c.config.Hub, kube.Ref{Namespace: c.name, Name: overridesName}, overrideKey)
	if err != nil {
		return hubState{setting: override}, err
	}
	return stateOf(override)
}

// hasLastRollout reports whether the override is still the one that the last rollout set.
func (s hubState) hasLastRollout() bool { return !s.record.Undone && s.is(&s.record.Image) }

// hasLastUndo reports whether the override is still the one that an undo of the last rollout left.
func (s hubState) hasLastUndo() bool { return s.record.Undone && s.is(s.record.Previous) }

// nightly returns the tag under which the override was rolled out, or "" if it was not as a nightly.
func (s hubState) nightly() string {
	switch {
	case s.value == nil:
	case s.hasLastUndo() && !s.record.PreviousIsHotfix:
		return s.record.PreviousNightly
	case s.hasLastRollout():
		return s.record.Nightly
	}
	return ""
}
