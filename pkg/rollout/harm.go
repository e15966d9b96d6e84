package rollout

import (
	"context"
	"fmt"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/kube"
)

// Harm is what a rollout did to a cluster's tenants. It is recorded on the hub, and is also the rollout's error.
type Harm struct {
	Cluster string    `json:"cluster"`
	Image   string    `json:"image"`
	Time    time.Time `json:"time"`
	What    string    `json:"what"`
	// ReplacesNodes says that going back would do the same harm again.
	ReplacesNodes bool `json:"replacesNodes,omitempty"`
	// Uncertain says that the image may not be the cause, so that nothing is undone for it.
	Uncertain bool `json:"uncertain,omitempty"`
}

func (h *Harm) Error() string {
	advice := "check the affected HostedClusters"
	if h.ReplacesNodes {
		advice = "it is not undone, since going back would replace the nodes again: decide which image stays"
	}
	return fmt.Sprintf("%s %s: %s; %s, then: nightshift rollout acknowledge --cluster %s",
		h.Image, h.verb(), h.What, advice, h.Cluster)
}

func (h *Harm) verb() string {
	if h.Uncertain {
		return "may have hurt the tenants"
	}
	return "hurt the tenants"
}

// Is makes harm that an undo can mend the image's fault.
func (h *Harm) Is(target error) bool {
	return target == ErrBadImage && !h.ReplacesNodes && !h.Uncertain
}

// Reason lets the Release say which cluster must be acknowledged.
func (h *Harm) Reason() reason.Reason { return reason.Reason{Code: reason.Harm, Subject: h.Cluster} }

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
func (s hubState) replacedNodes() bool {
	harm, _ := s.harm()
	return s.value != nil && (s.progress.ReplacedNodes || (harm != nil && harm.ReplacesNodes && s.is(&harm.Image)))
}

func (c *Cluster) warnThatNodesGoBack(current hubState) {
	c.warn("%s has replaced tenants' nodes, and going back may replace them again", *current.value)
}

func (s setting) refuseIfHarmed() error {
	harm, err := s.harm()
	if harm == nil {
		return err
	}
	refusal := fmt.Errorf("at %s, %s %s of %s (%s), and %w: nightshift rollout acknowledge --cluster %[4]s",
		harm.Time.Format(time.RFC3339), harm.Image, harm.verb(), harm.Cluster, harm.What, ErrUnacknowledged)
	return reason.With(refusal, harm.Reason())
}

// recordHarm returns the harm as an error. If the hub cannot be told, it still has the note from which the next run
// finds the same.
func (c *Cluster) recordHarm(ctx context.Context, cause finding, uncertain bool) error {
	harm := &Harm{
		Cluster: c.name, Image: c.progress.Image, Time: now(), What: cause.text,
		ReplacesNodes: cause.evidence == nodesReplaced, Uncertain: uncertain,
	}
	err := kube.RetryOnConflict(func() error {
		current, err := c.readHub(ctx)
		if err != nil || current.stored == nil {
			return err
		}
		if earlier, _ := current.harm(); earlier != nil && earlier.ReplacesNodes {
			return nil
		}
		return current.write(ctx, c.config.Hub, current.value, notes{harmAnnotation: storedHarm{progressFormat, harm}})
	})
	if err != nil {
		c.warn("the harm is not recorded: %v", err)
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
	recorded, failures := gather(clusters, func(c *Cluster) (*Harm, error) { return c.acknowledge(ctx) })
	removed := []Harm{}
	for _, harm := range recorded {
		if harm != nil {
			removed = append(removed, *harm)
		}
	}
	return removed, parallel.Summary(failures)
}

func (c *Cluster) acknowledge(ctx context.Context) (harm *Harm, err error) {
	err = kube.RetryOnConflict(func() error {
		current, err := c.readHub(ctx)
		if err != nil {
			return err
		}
		if err := c.checkName(ctx, current); err != nil {
			return err
		}
		recorded, err := current.harm()
		if recorded == nil {
			return err
		}
		harm = recorded
		annotations := notes{harmAnnotation: nil, tenantsAnnotation: nil}
		if p := current.progress; p.Format != 0 {
			p.NamedTenants, p.Verified, p.Soaked, p.WatchedSeconds, p.Blamed = nil, time.Time{}, false, 0, ""
			p.ReplacedNodes = current.replacedNodes()
			annotations[progressAnnotation] = p
		}
		return current.write(ctx, c.config.Hub, current.value, annotations)
	})
	if err != nil {
		return nil, err
	}
	return harm, nil
}
