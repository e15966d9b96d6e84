package rollout

import (
	"context"
	"encoding/binary"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/internal/reason"
)

// With this many of each kind, a note takes two thirds of the 256 KiB that an object's annotations may have.
const maxTenantsOfAKind = 2000

// A tenantNote says how a cluster's tenants were before the override. It stays on the hub while the override does.
type tenantNote struct {
	Format int       `json:"format"`
	Image  string    `json:"image"`
	Taken  time.Time `json:"taken"`
	// Packed has each notedTenant in big-endian order.
	Packed []byte `json:"tenants"`
}

// A notedTenant is stored field by field, so neither their order nor their types may change.
type notedTenant struct {
	// ID is a hash of the kind, the name and the UID.
	ID         uint64
	Generation uint32
	Spec       specHashes
	// Template is the hash of a NodePool's machineGroup.
	Template uint32
	Marks    marks
}

type marks uint8

const (
	// healthy is for a HostedCluster that is available, and for a NodePool that is valid.
	healthy marks = 1 << iota
	// atRest is for a tenant that is not paused, and has no change under way.
	atRest
	wasDegraded
	hasMachines
	inPlace
	// replacedBefore is for a NodePool that an earlier release's note shows to have replaced its nodes.
	replacedBefore
	// sickBefore is for a tenant that fell sick under the last override, so that this one cannot be blamed.
	sickBefore
)

func (n notedTenant) is(wanted marks) bool { return n.Marks&wanted == wanted }

func markIf(condition bool, mark marks) marks {
	if condition {
		return mark
	}
	return 0
}

// count returns how many tenants are noted, which is none in a nil note.
func (n *tenantNote) count() int {
	if n == nil {
		return 0
	}
	return len(n.Packed) / binary.Size(notedTenant{})
}

// unpack returns none for a nil note.
func (n *tenantNote) unpack() map[uint64]notedTenant {
	if n == nil {
		return nil
	}
	list := make([]notedTenant, n.count())
	_, _ = binary.Decode(n.Packed, binary.BigEndian, list) // The list is no longer than the bytes.
	noted := make(map[uint64]notedTenant, len(list))
	for _, t := range list {
		noted[t.ID] = t
	}
	return noted
}

// tenantNote returns nil unless the stored one is about the present override.
func (s setting) tenantNote() (*tenantNote, error) {
	var note tenantNote
	if err := s.readNote(tenantsAnnotation, &note); err != nil || !s.is(&note.Image) {
		return nil, err
	}
	return &note, nil
}

// noteTenants gives the cluster the note that its rollout compares with. If that is a new one, it goes into beside.
func (c *Cluster) noteTenants(
	ctx context.Context, req request, current hubState, again bool, operator *appsv1.Deployment, annotations notes,
) error {
	earlier, err := current.tenantNote()
	if c.tenants = (tenantWatch{note: earlier}); err != nil || (again && earlier != nil) {
		return err
	}
	stored := current.progress
	c.tenants.note = nil
	if earlier != nil {
		annotations[tenantsAnnotation] = nil
	}
	if c.hosting == nil {
		return nil
	}
	// Harm by the last image may not have been seen yet. The next nightly would do the same, and pass here.
	if watchedEnough := stored.Soaked || (c.result.Wave == "" && !stored.Verified.IsZero()); watchedEnough {
		earlier = nil
	}
	note, err := c.takeNote(ctx, req.Options, earlier, stored.NamedTenants)
	if apierrors.IsForbidden(err) && req.AllowUncheckedTenants {
		c.warn("the tenants were not checked: %v", err)
		return nil
	} else if err != nil {
		return err
	}
	// A first note that is taken after the change shows any harm as how the tenants always were.
	late := again && !stored.TenantsChecked && operator != nil &&
		sameImage(operatorContainer(operator).Image, c.progress.Image)
	if late {
		c.warn("the tenants were not checked: they could be listed only after the change")
	}
	if again && stored.Soaked && stored.WatchedSeconds == 0 { // An earlier release finished this soak.
		c.progress.WatchedSeconds = time.Since(stored.Verified).Seconds()
	}
	c.progress.TenantsChecked, c.progress.NamedTenants = !late, nil
	c.tenants.note, annotations[tenantsAnnotation] = note, note
	return nil
}

// takeNote keeps what an earlier note says of a tenant that was well, until its owner edits it.
func (c *Cluster) takeNote(
	ctx context.Context, options Options, earlier *tenantNote, named *namedTenants,
) (*tenantNote, error) {
	release, err := c.config.budget.reserve(ctx, max(earlier.count(), assumedTenants))
	if err != nil {
		return nil, err
	}
	defer release()
	note := &tenantNote{Format: progressFormat, Image: c.progress.Image, Taken: now()}
	before := earlier.unpack()
	// The templates come last. If an owner's edit falls in between, the edit is then what differs later.
	seen, err := c.listTenants(ctx, before)
	if err != nil {
		return nil, err
	}
	for kind, count := range map[string]int{"HostedClusters": len(seen.hosted), "NodePools": len(seen.pools)} {
		if count > maxTenantsOfAKind {
			return nil, reason.TooManyTenants.Errorf(c.name,
				"it has %d %s, and a rollout can watch at most %d", count, kind, maxTenantsOfAKind)
		}
	}
	if len(seen.pools) > 0 {
		upgradesInPlace := slices.ContainsFunc(seen.pools, func(pool *seenTenant) bool { return pool.is(inPlace) })
		all, err := c.listTemplates(ctx, upgradesInPlace)
		if apierrors.IsForbidden(err) && options.AllowUncheckedTenants {
			c.warn("only the NodePools' conditions will show replaced nodes: %v", err)
		} else if err != nil {
			return nil, err
		}
		seen.addTemplates(all)
	}
	var list []notedTenant
	for t := range seen.all() {
		noted := named.carryOver(t)
		if was, known := before[t.ID]; known && was.is(healthy|atRest) && t.excuse(before) == "" {
			noted, note.Taken = was, earlier.Taken
			noted.Marks |= markIf(t.sickness != "", sickBefore)
		}
		list = append(list, noted)
	}
	note.Packed, err = binary.Append(nil, binary.BigEndian, list)
	return note, err
}
