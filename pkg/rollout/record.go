package rollout

import (
	"encoding/json"

	"github.com/nightshift/nightshift/pkg/internal/reason"
)

const (
	overridesName    = "hypershift-override-images"
	recordAnnotation = "nightshift.hypershift.openshift.io/rollout"
	recordFormat     = 1
	maxBackedOut     = 100
)

// A record is what undo needs to know of the last rollout. Later releases must go on reading it.
type record struct {
	Format  int    `json:"format"`
	Image   string `json:"image"`
	Nightly string `json:"nightly,omitempty"`
	// Previous is nil if the key was absent.
	Previous *string `json:"previous"`
	// PreviousNightly is the last one that was rolled out before, and not undone.
	PreviousNightly string `json:"previousNightly,omitempty"`
	// PreviousIsHotfix is set if Previous is not that nightly.
	PreviousIsHotfix bool `json:"previousIsHotfix,omitempty"`
	// Verified is set once the cluster has been seen to run Image.
	Verified bool `json:"verified,omitempty"`
	// AddedFlag is set if the rollout turned CPO overrides on, and MadeFlags if that took a new ConfigMap.
	AddedFlag bool `json:"addedFlag,omitempty"`
	MadeFlags bool `json:"madeFlags,omitempty"`
	Undone    bool `json:"undone,omitempty"`
	// BackedOut are the digests that have been undone, oldest first.
	BackedOut []string `json:"backedOut,omitempty"`
}

// currentNightly returns the last nightly that the cluster was given and that was not undone, or "".
func (r record) currentNightly() string {
	if r.Undone || r.Nightly == "" {
		return r.PreviousNightly
	}
	return r.Nightly
}

// decodeRecord returns the record on the setting's ConfigMap, or the zero value if no rollout has been recorded.
func (s setting) decodeRecord() (r record, err error) {
	if s.stored == nil || s.stored.Annotations[recordAnnotation] == "" {
		return r, nil
	}
	err = json.Unmarshal([]byte(s.stored.Annotations[recordAnnotation]), &r)
	switch {
	case r.Format > recordFormat:
		return r, s.badRecord("the record on ConfigMap %s is from a later nightshift, in format %d: use that one",
			s.ref, r.Format)
	case err != nil || r.Format < 1 || r.Image == "":
		return r, s.badRecord("the annotation %s of ConfigMap %s is not a rollout's record: restore or remove it",
			recordAnnotation, s.ref)
	}
	return r, nil
}

func (s setting) badRecord(format string, args ...any) error {
	return reason.BadRecord.Errorf(s.ref.Namespace, format, args...)
}
