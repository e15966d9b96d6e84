package rollout

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"io"
	"iter"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/kube"
)

// A seenTenant is what one look keeps of a tenant. A cluster can have thousands, so that is little.
type seenTenant struct {
	notedTenant
	ref                     kube.Ref
	uid                     string
	isPool, deleted, paused bool
	// sickness is a condition that shows it to be unavailable or invalid. degraded is a milder trouble.
	sickness string
	degraded bool

	// The rest is of a NodePool. hosted is nil if its HostedCluster is gone.
	hosted           *seenTenant
	updating, config string
	configMaps       []string
}

func (t *seenTenant) String() string {
	if t.isPool {
		return "NodePool " + t.ref.String()
	}
	return "HostedCluster " + t.ref.String()
}

// seenTenants are in the order of their names.
type seenTenants struct{ hosted, pools []*seenTenant }

func (s seenTenants) all() iter.Seq[*seenTenant] {
	return slices.Values(slices.Concat(s.hosted, s.pools))
}

// listTenants finds none on a cluster that does not have their kinds yet. It hashes only the specs that have changed
// since they were noted.
func (c *Cluster) listTenants(ctx context.Context, noted map[uint64]notedTenant) (seen seenTenants, err error) {
	hosted, err := listSeen(ctx, c.hosting, hostedClusters, func(t *tenant) *seenTenant {
		return seeHostedCluster(t, noted)
	})
	if err != nil {
		return seen, err
	}
	pools, err := listSeen(ctx, c.hosting, nodePools, func(t *tenant) *seenTenant {
		return seeNodePool(t, noted, hosted[kube.Ref{Namespace: t.Metadata.Namespace, Name: t.spec("clusterName").Str}])
	})
	byName := func(a, b *seenTenant) int {
		return cmp.Or(strings.Compare(a.ref.Namespace, b.ref.Namespace), strings.Compare(a.ref.Name, b.ref.Name))
	}
	return seenTenants{slices.SortedFunc(maps.Values(hosted), byName), slices.SortedFunc(maps.Values(pools), byName)}, err
}

func listSeen(
	ctx context.Context, client *kube.Client, kind kube.Resource[tenant], see func(*tenant) *seenTenant,
) (map[kube.Ref]*seenTenant, error) {
	seen := map[kube.Ref]*seenTenant{}
	_, err := kind.Select(ctx, client, "", "", func(t *tenant) bool {
		seen[t.ref()] = see(t)
		return false
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("listing the %s: %w", kind.Resource, err)
	}
	return seen, nil
}

func seeTenant(t *tenant, isPool bool, noted map[uint64]notedTenant) *seenTenant {
	seen := &seenTenant{
		ref: t.ref(), uid: t.Metadata.UID, isPool: isPool, deleted: t.Metadata.Deleted != nil, paused: t.isPaused(),
	}
	id := fnv.New64a()
	_, _ = io.WriteString(id, seen.String()+" "+seen.uid)
	seen.ID, seen.Generation = id.Sum64(), uint32(t.Metadata.Generation) //nolint:gosec // It is only compared.
	if was, known := noted[seen.ID]; known && was.Generation == seen.Generation {
		seen.Spec = was.Spec
	} else {
		seen.Spec = hashSpec(t)
	}
	return seen
}

func seeHostedCluster(t *tenant, noted map[uint64]notedTenant) *seenTenant {
	seen := seeTenant(t, false, noted)
	seen.sickness = cmp.Or(t.has(metav1.ConditionFalse, healthConditions...), t.has(metav1.ConditionUnknown, "Available"))
	seen.degraded = t.has(metav1.ConditionTrue, "Degraded") != ""
	changing := t.has(metav1.ConditionTrue, "Progressing") != "" || t.isBehind("ReconciliationSucceeded")
	// One pod that happens to restart does not take a HostedCluster out of the watch.
	seen.Marks = markIf(len(t.Status.Conditions) > 0 && seen.sickness == "", healthy) |
		markIf(!changing && !seen.paused, atRest) | markIf(seen.degraded, wasDegraded)
	return seen
}

func seeNodePool(t *tenant, noted map[uint64]notedTenant, hosted *seenTenant) *seenTenant {
	seen := seeTenant(t, true, noted)
	seen.hosted, seen.configMaps = hosted, t.configMaps()
	seen.sickness = t.has(metav1.ConditionFalse, validityConditions...)
	seen.updating = t.has(metav1.ConditionTrue, updatingConditions...)
	seen.config = t.Metadata.Annotations.Config + t.Metadata.Annotations.ConfigVersion
	// An invalid pool applies what has piled up as soon as it is valid again.
	changing := seen.updating != "" || t.isBehind(updatingConditions...) || seen.sickness != ""
	seen.Marks = markIf(seen.sickness == "", healthy) |
		markIf(t.spec("management.upgradeType").Str == "InPlace", inPlace) |
		markIf(!changing && !seen.paused && hosted != nil && hosted.is(atRest), atRest)
	return seen
}

func (s seenTenants) addTemplates(all templates) {
	for _, pool := range s.pools {
		if pool.hosted != nil {
			template, exists := all[machinesOf(pool.ref, pool.hosted.ref)]
			pool.Template, pool.Marks = template, pool.Marks|markIf(exists, hasMachines)
		}
	}
}

// excuse returns what its owner has done, since the note, that could explain a change in the tenant, or "".
func (t *seenTenant) excuse(noted map[uint64]notedTenant) string {
	edited, _ := t.Spec.editedSince(noted[t.ID].Spec)
	switch {
	case t.deleted:
		return "it is being deleted"
	case t.paused:
		return "it is paused"
	case edited:
		return "its owner edited it"
	case !t.isPool:
		return ""
	case t.hosted == nil || t.hosted.deleted || t.hosted.paused:
		return "its HostedCluster is paused or deleted"
	}
	if _, nodes := t.hosted.Spec.editedSince(noted[t.hosted.ID].Spec); nodes {
		return "its owner edited its HostedCluster"
	}
	return ""
}
