package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/words"
)

// A tenantWatch is what a run knows of one cluster's tenants.
type tenantWatch struct {
	// note is nil if they cannot be watched.
	note *tenantNote
	// excuses are kept, as an edit that is reverted can still be the cause of what comes after it.
	excuses map[uint64]string
	// sickSince and degradedSince say when each tenant's present trouble was first seen.
	sickSince, degradedSince map[uint64]time.Time
	// heldSince is when the tenants began to hold the cluster back, and zero while they do not.
	heldSince time.Time
	// compared counts those that the last look could judge the image by.
	compared int
}

// changes are the tenants that differ from the note, with no excuse.
type changes struct{ replaced, sick, degraded []*seenTenant }

// compareTenants also lists in the result those that are excused.
func (c *Cluster) compareTenants(ctx context.Context) (changed changes, _ error) {
	if c.tenants.note.count() == 0 || c.hosting == nil {
		return changed, nil
	}
	release, err := c.config.budget.reserve(ctx, c.tenants.note.count())
	if err != nil {
		return changed, err
	}
	defer release()
	noted := c.tenants.note.unpack()
	seen, err := c.listForComparison(ctx, noted)
	if err != nil {
		return changed, err
	}
	var excused []string
	compared, gone := 0, len(noted)
	for t := range seen.all() {
		was, known := noted[t.ID]
		if !known {
			continue
		}
		gone--
		excuse, err := c.excuseFor(ctx, t, noted)
		if err != nil {
			return changed, err
		}
		if excuse != "" {
			excused = append(excused, fmt.Sprintf("%s (%s)", t, excuse))
			continue
		}
		compared++
		changed.add(t, was)
	}
	if gone > 0 {
		excused = append(excused, words.Count(gone, "tenant")+" (deleted)")
	}
	c.tenants.compared, c.result.Excused = compared, excused
	return changed, nil
}

// listForComparison reads the templates first, so that it sees the edit behind any change in them.
func (c *Cluster) listForComparison(ctx context.Context, noted map[uint64]notedTenant) (seen seenTenants, err error) {
	var union marks
	for _, t := range noted {
		union |= t.Marks
	}
	var all templates
	if union&hasMachines != 0 {
		if all, err = c.listTemplates(ctx, union&inPlace != 0); err != nil {
			return seen, err
		}
	}
	seen, err = c.listTenants(ctx, noted)
	seen.addTemplates(all)
	return seen, err
}

// excuseFor returns why a tenant says nothing of the image, or "".
func (c *Cluster) excuseFor(ctx context.Context, t *seenTenant, noted map[uint64]notedTenant) (string, error) {
	was := noted[t.ID]
	excuse := cmp.Or(c.tenants.excuses[t.ID], t.excuse(noted))
	if excuse == "" && t.isPool && (t.replacesNodes(was) || t.sickness != "") {
		edited, err := c.configEdited(ctx, t, c.tenants.note.Taken)
		if err != nil {
			return "", err
		} else if edited {
			excuse = "its owner edited one of its ConfigMaps"
		}
	}
	if excuse != "" {
		if c.tenants.excuses == nil {
			c.tenants.excuses = map[uint64]string{}
		}
		c.tenants.excuses[t.ID] = excuse
		return excuse, nil
	}
	switch wellNow := !t.isPool && t.is(healthy); {
	case !was.is(healthy) && !wellNow:
		return "it was unhealthy before", nil
	case !was.is(atRest) && !wellNow && (!t.isPool || t.sickness == ""):
		return "a change to it was under way before", nil
	}
	return "", nil
}

// replacesNodes goes by the conditions only for a pool that has no machineGroup. They miss some replacements.
func (t *seenTenant) replacesNodes(was notedTenant) bool {
	switch {
	case !was.is(atRest) || was.is(replacedBefore):
		return was.is(replacedBefore)
	case was.is(hasMachines):
		return t.is(hasMachines) && t.Template != was.Template
	}
	return t.updating != ""
}

func (c *changes) add(t *seenTenant, was notedTenant) {
	switch {
	case t.replacesNodes(was):
		c.replaced = append(c.replaced, t)
	case t.sickness != "":
		t.Marks |= was.Marks & sickBefore
		c.sick = append(c.sick, t)
	case t.degraded && was.is(healthy|atRest) && !was.is(wasDegraded):
		c.degraded = append(c.degraded, t)
	}
}

func describe(kind evidence, all []*seenTenant, what func(*seenTenant) string) finding {
	var texts []string
	for _, t := range all {
		texts = append(texts, t.String()+what(t))
	}
	return finding{kind, words.List(texts)}
}

func (c changes) replacement() finding {
	return describe(nodesReplaced, c.replaced, func(t *seenTenant) string {
		return " is replacing its nodes (" + cmp.Or(t.updating, "the template of its machines has changed") + ")"
	})
}

// checkNodes records and returns a *Harm if a NodePool has begun to replace its nodes since the note.
func (c *Cluster) checkNodes(ctx context.Context) error {
	changed, err := c.compareTenants(ctx)
	if err == nil && changed.replaced != nil {
		return c.recordHarm(ctx, changed.replacement(), false)
	}
	return err
}

func (c *Cluster) lookAtTenants(ctx context.Context) (observation, error) {
	changed, err := c.compareTenants(ctx)
	if err != nil {
		return observation{}, err
	}
	return observation{finding: c.tenants.judge(changed, time.Now(), c.config.Settle, c.config.Timeout)}, nil
}

// judge gives each tenant its own time to get well: the settling time if it is sick, and the timeout if it is only
// degraded, as it is whenever one of its pods restarts.
func (w *tenantWatch) judge(changed changes, now time.Time, settle, timeout time.Duration) finding {
	w.sickSince, w.degradedSince = since(changed.sick, w.sickSince, now), since(changed.degraded, w.degradedSince, now)
	w.heldSince = cmp.Or(w.heldSince, now)
	hurt := troubledBy(changed.sick, w.sickSince, now.Add(-settle))
	hurt = slices.DeleteFunc(hurt, func(t *seenTenant) bool { return t.is(sickBefore) })
	stuck := troubledBy(changed.degraded, w.degradedSince, now.Add(-timeout))
	// Among hundreds of tenants one is always restarting a pod, so a hold waits only for those that began it.
	awaited := troubledBy(changed.degraded, w.degradedSince, w.heldSince)
	switch {
	case changed.replaced != nil:
		return changed.replacement()
	case len(hurt) > 0:
		return describe(tenantHurt, hurt, func(t *seenTenant) string { return " was healthy, and now has " + t.sickness })
	case stuck != nil:
		return describe(tenantStaysDegraded, stuck, func(*seenTenant) string { return " has had Degraded=True too long" })
	case changed.sick != nil:
		return describe(tenantUnwell, changed.sick, func(t *seenTenant) string { return ", which has " + t.sickness })
	case awaited != nil:
		return describe(tenantDegraded, awaited, func(*seenTenant) string { return ", which has Degraded=True" })
	}
	w.heldSince = time.Time{}
	return finding{evidence: tenantsWell}
}

// since keeps the earlier time of each tenant that is still in trouble.
func since(troubled []*seenTenant, earlier map[uint64]time.Time, now time.Time) map[uint64]time.Time {
	times := map[uint64]time.Time{}
	for _, t := range troubled {
		times[t.ID] = cmp.Or(earlier[t.ID], now)
	}
	return times
}

// troubledBy returns the tenants whose trouble had begun at a time.
func troubledBy(troubled []*seenTenant, since map[uint64]time.Time, then time.Time) (found []*seenTenant) {
	for _, t := range troubled {
		if !since[t.ID].After(then) {
			found = append(found, t)
		}
	}
	return found
}
