package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/order"
	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/stream"
)

// Hold says why a cluster keeps its override in place of a nightly.
type Hold struct {
	// Override is the image that the cluster keeps.
	Override string `json:"override"`
	Why      string `json:"why"`
	// Command ends the hold.
	Command string `json:"command"`
	// Newer is set if the cluster has a newer nightly, and not a hotfix.
	Newer bool `json:"newer,omitempty"`
}

func (h *Hold) Error() string { return h.Why + "; to replace it anyway, on the same hub: " + h.Command }

// AllHeld returns an ErrHeld if every cluster has a Hold, so that the rollout has done nothing.
func AllHeld(results []Result) error {
	if len(results) == 0 || slices.ContainsFunc(results, func(r Result) bool { return r.Hold == nil }) {
		return nil
	}
	return fmt.Errorf("%w, so nothing was changed: %s: %s", ErrHeld, results[0].Cluster, results[0].Hold.Error())
}

// holdCache has the Hold for each override, or nil. Most clusters have the same, so git is not asked for each.
type holdCache struct {
	parallel.Turn
	known map[string]*Hold
}

// checkHold returns a *Hold if a nightly would replace a newer one, or a hotfix whose commit it lacks.
func (c *Cluster) checkHold(ctx context.Context, req request, current hubState) error {
	if req.Force || req.image.Nightly == "" || current.value == nil || sameImage(*current.value, req.image.String()) {
		return nil
	}
	override := *current.value
	nightly := req.nightlyWith(override, current.nightly())
	if nightly == "" {
		if own, _ := c.defaultImage(ctx); sameImage(own, override) {
			return nil
		}
	}
	if err := req.holds.Take(ctx); err != nil {
		return err
	}
	defer req.holds.Leave()
	// A hotfix does not hide the nightly that came before it.
	given := cmp.Or(nightly, current.record.currentNightly())
	hold, known := req.holds.known[override+" "+given]
	if !known {
		if hold = c.holdForNewer(ctx, req, given); hold == nil && nightly == "" {
			hold = req.holdForHotfix(ctx, override)
		}
		if ctx.Err() != nil {
			return network.Unavailable(context.Cause(ctx))
		}
		req.holds.known[override+" "+given] = hold
	}
	if hold == nil {
		return nil
	}
	nightlies := cmp.Or(req.Nightlies, &stream.Stream{})
	command := nightlies.Command("rollout configmap --cluster "+c.name+" --nightly", req.image.Nightly) + " --force"
	return &Hold{Override: override, Why: hold.Why, Newer: hold.Newer, Command: command}
}

// nightlyWith returns the tag of the nightly that has an override's image, or "". recorded is what the hub says.
func (o Options) nightlyWith(override, recorded string) string {
	if o.Nightlies == nil {
		return recorded
	}
	if n, err := o.Nightlies.Find(recorded); recorded != "" && (err != nil || sameImage(n.Image, override)) {
		return recorded
	}
	for _, n := range o.Nightlies.Nightlies {
		if sameImage(n.Image, override) {
			return n.Tag
		}
	}
	return ""
}

func (c *Cluster) holdForNewer(ctx context.Context, req request, given string) *Hold {
	if given == "" {
		return nil
	}
	older, err := order.Older(ctx, req.Git.Reaches, req.buildOf(req.image.Nightly), req.buildOf(given))
	// A git server that is down must not stop a rollout.
	if err != nil && ctx.Err() == nil {
		c.warn("only their times show which of %s and %s is the older: %v", req.image.Nightly, given, err)
	}
	if !older {
		return nil
	}
	why := fmt.Sprintf("%s is older than %s, which was rolled out before it", req.image.Nightly, given)
	return &Hold{Why: why, Newer: true}
}

// buildOf returns what is known of a nightly's age. Of a tag that has been pruned, only the name is left.
func (o Options) buildOf(tag string) order.Build {
	if o.Nightlies != nil {
		if n, err := o.Nightlies.Find(tag); err == nil {
			return n.Age()
		}
	}
	return order.ByName(tag, time.Now())
}

// holdForHotfix returns nil only if the nightly is shown to have the hotfix's commit.
func (req request) holdForHotfix(ctx context.Context, override string) *Hold {
	because := func(format string, args ...any) *Hold {
		return &Hold{Why: "it keeps the hotfix " + override + ", as " + fmt.Sprintf(format, args...)}
	}
	hotfix, _ := Pinner{Registry: req.Registry}.Pin(ctx, override)
	commit, source := hotfix.Source.Commit, req.image.Source
	if commit == "" {
		return because("that image's commit cannot be read")
	}
	isIn, err := req.Git.Reaches(ctx, source.Repository, commit, source.Commit)
	if err != nil {
		return because("the nightly's history cannot be read (%v)", err)
	}
	if isIn {
		return nil
	}
	return because("the nightly lacks its commit %.10s", commit)
}
