package rollout

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/utils/ptr"

	"github.com/nightshift/nightshift/pkg/kube"
)

// These stand beside the record, which keeps its format. Later releases must go on reading them.
const (
	progressAnnotation = "nightshift.hypershift.openshift.io/progress"
	harmAnnotation     = "nightshift.hypershift.openshift.io/harm"
	tenantsAnnotation  = "nightshift.hypershift.openshift.io/tenants"
	progressFormat     = 1
)

// progress is what a rerun needs to know of the last change to the override.
type progress struct {
	Format int `json:"format"`
	// Image is the override that it is about, or "" for none. An older nightshift changes the override and leaves this.
	Image     string    `json:"image"`
	Requested time.Time `json:"requested,omitzero"`
	// Wave is set if a rollout in waves changed the override. It stays when that is undone.
	Wave string `json:"wave,omitempty"`
	// FoundBy is the wave that found the cluster with Image already. That has nothing of its own to undo.
	FoundBy string `json:"foundBy,omitempty"`
	// Verified is since when the cluster has been seen to run Image well.
	Verified time.Time `json:"verifiedSince,omitzero"`
	Soaked   bool      `json:"soaked,omitempty"`
	// WatchedSeconds is how long a soak has watched the cluster since it was verified.
	WatchedSeconds float64 `json:"watchedSeconds,omitempty"`
	// NamedTenants is an earlier release's note, until a tenantNote has taken it up.
	NamedTenants *namedTenants `json:"tenants,omitempty"`
	// TenantsChecked is set if the tenants were noted before the change.
	TenantsChecked bool `json:"tenantsChecked,omitempty"`
	// Blamed is the digest that was found to be at fault here.
	Blamed string `json:"blamed,omitempty"`
	// ReplacedNodes is what remains of an acknowledged harm: going back from Image would replace the nodes again.
	ReplacedNodes bool `json:"replacedNodes,omitempty"`
	// OurFlag is set if this rollout or an earlier one turned CPO overrides on.
	OurFlag bool `json:"ourFlag,omitempty"`
}

func newProgress(override *string) progress {
	return progress{Format: progressFormat, Image: ptr.Deref(override, ""), Requested: now()}
}

// now is rounded up, so that no soak is cut short.
func now() time.Time { return time.Now().UTC().Add(time.Millisecond - 1).Truncate(time.Millisecond) }

// decodeProgress returns only OurFlag, unless the stored one is about the present override.
func (s setting) decodeProgress() (p progress, err error) {
	if err := s.readNote(progressAnnotation, &p); err != nil || p.Image != ptr.Deref(s.value, "") {
		return progress{OurFlag: p.OurFlag}, err
	}
	return p, nil
}

// readNote leaves into as it is if there is no such annotation.
func (s setting) readNote(key string, into any) error {
	if s.stored == nil || s.stored.Annotations[key] == "" {
		return nil
	}
	text := s.stored.Annotations[key]
	if format := gjson.Get(text, "format").Int(); format > progressFormat {
		return s.badRecord("the annotation %s of ConfigMap %s is from a later nightshift, in format %d: use that one",
			key, s.ref, format)
	}
	if json.Unmarshal([]byte(text), into) != nil {
		return s.badRecord("the annotation %s of ConfigMap %s cannot be read: restore or remove it", key, s.ref)
	}
	return nil
}

// updateProgress changes what the hub has recorded of the cluster's rollout. If the hub has moved on to another, the
// error matches ErrOverwritten.
func (c *Cluster) updateProgress(ctx context.Context, change func(*record, *progress)) error {
	return kube.RetryOnConflict(func() error {
		current, err := c.readHub(ctx)
		if err != nil {
			return err
		}
		if current.progressErr != nil {
			return current.progressErr
		}
		r, p := current.record, current.progress
		if !current.hasLastRollout() || r.Image != c.progress.Image || p.Format == 0 {
			return fmt.Errorf("%w from %s to %s", ErrOverwritten, c.progress.Image, describeOverride(current.value))
		}
		nextRecord, next := r, p
		change(&nextRecord, &next)
		if nextRecord.Verified != r.Verified || next != p {
			annotations := notes{recordAnnotation: nextRecord, progressAnnotation: next}
			err = current.write(ctx, c.config.Hub, current.value, annotations)
		}
		if err == nil {
			c.progress = next
			c.result.VerifiedSince = next.Verified
		}
		return err
	})
}
