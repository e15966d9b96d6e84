package rollout

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/nightshift/nightshift/pkg/network"
)

const (
	// maxTenantsInMemory is how many tenants the looks that are under way may hold together, at about 600 bytes each.
	maxTenantsInMemory = 8 * maxTenantsOfAKind
	// assumedTenants stands for the size of a cluster that is listed for the first time.
	assumedTenants = maxTenantsInMemory / 16
)

// A tenantBudget lets many small clusters be looked at together, but only a few large ones.
type tenantBudget struct{ *semaphore.Weighted }

func newTenantBudget() *tenantBudget { return &tenantBudget{semaphore.NewWeighted(maxTenantsInMemory)} }

// reserve waits until there is room for so many tenants.
func (b *tenantBudget) reserve(ctx context.Context, tenants int) (release func(), _ error) {
	share := int64(min(tenants, maxTenantsInMemory))
	if b.Acquire(ctx, share) != nil {
		return nil, network.Unavailable(context.Cause(ctx))
	}
	return func() { b.Release(share) }, nil
}
