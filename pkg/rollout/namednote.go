package rollout

import (
	"fmt"
)

// namedTenants is the note that earlier releases kept within the progress. Each tenant is under namespace/name.
type namedTenants struct {
	HostedClusters map[string]namedTenant `json:"hostedClusters,omitempty"`
	NodePools      map[string]namedTenant `json:"nodePools,omitempty"`
}

type namedTenant struct {
	// Edition is the start of the UID, the generation, and whether it was being deleted.
	Edition string `json:"edition"`
	// Well is set for a HostedCluster that was healthy, and for a NodePool that was at rest.
	Well bool `json:"well,omitempty"`
	// Config is a NodePool's two hashes of its nodes' configuration.
	Config string `json:"config,omitempty"`
}

func (n namedTenant) describes(t *seenTenant) bool {
	return t != nil && n.Edition == fmt.Sprintf("%.8s.%d.%t", t.uid, t.Generation, t.deleted)
}

// carryOver returns how a tenant is to be noted: as it is now, but for what this note knows of how it was.
func (n *namedTenants) carryOver(t *seenTenant) notedTenant {
	noted := t.notedTenant
	if n == nil {
		return noted
	}
	if !t.isPool {
		was := n.HostedClusters[t.ref.String()]
		noted.Marks |= markIf(was.Well && was.describes(t), healthy|atRest)
		return noted
	}
	was := n.NodePools[t.ref.String()]
	if was.Well && was.describes(t) && t.hosted != nil && n.HostedClusters[t.hosted.ref.String()].describes(t.hosted) {
		// It has no template, so the conditions and the hashes are all that can be compared.
		noted.Marks |= atRest | markIf(t.updating != "" || (was.Config != "" && was.Config != t.config), replacedBefore)
	}
	return noted
}
