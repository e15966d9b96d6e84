package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/internal/words"
)

// ErrUnacknowledged matches the refusal of any rollout while the hub has a record of harm. Acknowledge lifts it.
var ErrUnacknowledged = errors.New("no rollout goes on until a person has acknowledged that")

// Harm is what a rollout did to a cluster's tenants. It is recorded on the hub, and is also the rollout's error.
type Harm struct {
	Cluster string    `json:"cluster"`
	Image   string    `json:"image"`
	Time    time.Time `json:"time"`
	What    string    `json:"what"`
	// ReplacesNodes says that going back would do the same harm again.
	ReplacesNodes bool `json:"replacesNodes,omitempty"`
}

func (h *Harm) Error() string {
	advice := "see to the tenants"
	if h.ReplacesNodes {
		advice = "it is not undone, since going back would replace the nodes again: decide which image stays"
	}
	return fmt.Sprintf("%s hurt the tenants: %s; %s, then: nightshift rollout acknowledge --cluster %s",
		h.Image, h.What, advice, h.Cluster)
}

// Is makes harm that an undo can mend the image's fault.
func (h *Harm) Is(target error) bool { return target == ErrBadImage && !h.ReplacesNodes }

type storedHarm struct {
	Format int `json:"format"`
	*Harm
}

// harm returns nil if none is recorded.
func (s setting) harm() (*Harm, error) {
	var stored storedHarm
	if err := s.readNote(harmAnnotation, &stored); err != nil || stored.Harm == nil {
		return nil, err
	}
	stored.Cluster = s.ref.Namespace
	return stored.Harm, nil
}

// replacedNodes reports whether the present override has replaced nodes, also if that has been acknowledged.
func (s setting) replacedNodes() bool {
	p, _ := s.progress()
	harm, _ := s.harm()
	return p.ReplacedNodes || (harm != nil && harm.ReplacesNodes && s.is(&harm.Image))
}

// warnIfNodesGoBack is for an undo or a clear, which a person may ask for anyway.
func (v *visit) warnIfNodesGoBack(current setting) {
	if current.replacedNodes() {
		v.warn("%s has replaced tenants' nodes, and going back may replace them again", *current.value)
	}
}

func (s setting) refuseIfHarmed() error {
	harm, err := s.harm()
	if harm == nil {
		return err
	}
	return fmt.Errorf("at %s, %s hurt the tenants of %s (%s), and %w: nightshift rollout acknowledge --cluster %[3]s",
		harm.Time.Format(time.RFC3339), harm.Image, harm.Cluster, harm.What, ErrUnacknowledged)
}

// recordHarm returns the harm as an error. If the hub cannot be told, it still has the note from which the next run
// finds the same.
func (v *visit) recordHarm(ctx context.Context, what []string, replacesNodes bool) error {
	harm := &Harm{
		Cluster: v.cluster, Image: v.progress.Image, Time: now(), What: words.List(what), ReplacesNodes: replacesNodes,
	}
	err := retryOnConflict(func() error {
		current, _, err := v.readOverride(ctx)
		if err != nil || current.stored == nil {
			return err
		}
		if earlier, _ := current.harm(); earlier != nil && earlier.ReplacesNodes {
			return nil
		}
		return current.write(ctx, v.Hub, current.value, notes{harmAnnotation: storedHarm{progressFormat, harm}})
	})
	if err != nil {
		v.warn("the harm is not recorded: %v", err)
	}
	return harm
}

// Acknowledge removes the record of harm from each cluster, so that rollouts go on, and returns what it has removed.
// The tenants are then taken as they are, and a soak begins again.
func (o Override) Acknowledge(ctx context.Context, names ...string) ([]Harm, error) {
	clusters, err := o.Clusters(names...)
	if err != nil {
		return nil, err
	}
	found := make([]*Harm, len(clusters))
	failures := clusters.each(func(c *Cluster) (err error) {
		found[slices.Index(clusters, c)], err = c.visit.acknowledge(ctx)
		return err
	})
	removed := []Harm{}
	for _, harm := range found {
		if harm != nil {
			removed = append(removed, *harm)
		}
	}
	return removed, parallel.Summary(failures)
}

func (v *visit) acknowledge(ctx context.Context) (harm *Harm, err error) {
	err = retryOnConflict(func() error {
		current, _, err := v.readOverride(ctx)
		if err != nil {
			return err
		}
		if err := v.checkName(ctx, current); err != nil {
			return err
		}
		found, err := current.harm()
		if found == nil {
			return err
		}
		harm = found
		beside := notes{harmAnnotation: nil}
		if p, _ := current.progress(); p.Format != 0 {
			p.Tenants, p.Verified, p.Soaked, p.Blamed = nil, time.Time{}, false, ""
			p.ReplacedNodes = current.replacedNodes()
			beside[progressAnnotation] = p
		}
		return current.write(ctx, v.Hub, current.value, beside)
	})
	if err != nil {
		return nil, err
	}
	return harm, nil
}
