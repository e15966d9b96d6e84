package rollout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/kube"
)

const hypershiftGroup = "hypershift.openshift.io"

var (
	hostedClusters = kube.Resource[tenant]{Group: hypershiftGroup, Version: "v1beta1", Resource: "hostedclusters"}
	nodePools      = kube.Resource[tenant]{Group: hypershiftGroup, Version: "v1beta1", Resource: "nodepools"}
)

// A tenant is a HostedCluster or a NodePool.
type tenant struct {
	Metadata struct {
		Namespace   string       `json:"namespace"`
		Name        string       `json:"name"`
		UID         string       `json:"uid"`
		Generation  int64        `json:"generation"`
		Deleted     *metav1.Time `json:"deletionTimestamp"`
		Annotations struct {
			Config        string `json:"hypershift.openshift.io/nodePoolCurrentConfig"`
			ConfigVersion string `json:"hypershift.openshift.io/nodePoolCurrentConfigVersion"`
		} `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		PausedUntil string `json:"pausedUntil"`
		ClusterName string `json:"clusterName"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

func (t *tenant) key() string { return t.Metadata.Namespace + "/" + t.Metadata.Name }

// edition changes when the owner edits the object, deletes it or makes it anew.
func (t *tenant) edition() string {
	return fmt.Sprintf("%.8s.%d.%t", t.Metadata.UID, t.Metadata.Generation, t.Metadata.Deleted != nil)
}

func (t *tenant) isPaused() bool {
	until, _ := time.Parse(time.RFC3339, t.Spec.PausedUntil)
	return t.Spec.PausedUntil == "true" || until.After(time.Now()) ||
		meta.IsStatusConditionFalse(t.Status.Conditions, "ReconciliationActive")
}

// The conditions of a HostedCluster that the operator can turn False, and those that describe its control plane.
var healthConditions = []string{
	"Available", "KubeAPIServerAvailable", "EtcdAvailable", "ReconciliationSucceeded", "ValidConfiguration",
	"SupportedHostedCluster", "ValidReleaseImage", "IgnitionEndpointAvailable",
}

// sickness returns a condition that shows a HostedCluster to be unhealthy, or "".
func (t *tenant) sickness() string {
	for _, c := range t.Status.Conditions {
		lost := slices.Contains(healthConditions, c.Type) && c.Status == metav1.ConditionFalse
		unknown := c.Type == "Available" && c.Status == metav1.ConditionUnknown
		if lost || unknown || (c.Type == "Degraded" && c.Status == metav1.ConditionTrue) {
			return fmt.Sprintf("%s=%s", c.Type, c.Status)
		}
	}
	return ""
}

// updating returns the condition by which a NodePool is replacing its nodes, or "". pending is set if its status is of
// an earlier spec, so that it may be about to.
func (t *tenant) updating() (condition string, pending bool) {
	for _, name := range []string{"UpdatingVersion", "UpdatingConfig", "UpdatingPlatformMachineTemplate"} {
		c := cmp.Or(meta.FindStatusCondition(t.Status.Conditions, name), &metav1.Condition{})
		if c.Status == metav1.ConditionTrue {
			return name, false
		}
		pending = pending || (c.ObservedGeneration != 0 && c.ObservedGeneration < t.Metadata.Generation)
	}
	return "", pending
}

// tenants is the note of how a cluster's tenants were before a change. Each is under namespace/name.
type tenants struct {
	HostedClusters map[string]notedTenant `json:"hostedClusters,omitempty"`
	NodePools      map[string]notedTenant `json:"nodePools,omitempty"`
}

type notedTenant struct {
	Edition string `json:"edition"`
	// Well is set for a HostedCluster that was healthy, and for a NodePool that was at rest.
	Well bool `json:"well,omitempty"`
	// Config is a NodePool's two hashes of its nodes' configuration.
	Config string `json:"config,omitempty"`
}

func (t *tenant) config() string {
	return t.Metadata.Annotations.Config + t.Metadata.Annotations.ConfigVersion
}

// listTenants finds none on a cluster that does not have their kinds yet.
func (v *visit) listTenants(ctx context.Context) (hosted, pools []tenant, err error) {
	hosted, err = hostedClusters.List(ctx, v.hosting, "", "")
	if err == nil {
		pools, err = nodePools.List(ctx, v.hosting, "", "")
	}
	if apierrors.IsNotFound(err) {
		err = nil
	}
	return hosted, pools, err
}

// noteTenants returns nil if they may not be listed. What an earlier note says of a tenant stays until its owner edits
// it: the rollout that wrote that note did not watch to the end, and may have done harm that has not been seen.
func (v *visit) noteTenants(ctx context.Context, earlier *tenants) (*tenants, error) {
	if v.hosting == nil {
		return nil, nil
	}
	hosted, pools, err := v.listTenants(ctx)
	if err != nil {
		return nil, v.warnUnlessOutage("the tenants were not checked", err)
	}
	earlier = cmp.Or(earlier, &tenants{})
	note := &tenants{HostedClusters: map[string]notedTenant{}, NodePools: map[string]notedTenant{}}
	for _, t := range hosted {
		well := len(t.Status.Conditions) > 0 && t.sickness() == "" && !t.isPaused()
		note.HostedClusters[t.key()] = earlier.HostedClusters[t.key()].or(notedTenant{Edition: t.edition(), Well: well})
	}
	for _, t := range pools {
		condition, pending := t.updating()
		present := notedTenant{Edition: t.edition(), Well: condition == "" && !pending, Config: t.config()}
		owner := t.Metadata.Namespace + "/" + t.Spec.ClusterName
		if earlier.HostedClusters[owner].Edition == note.HostedClusters[owner].Edition {
			present = earlier.NodePools[t.key()].or(present)
		}
		note.NodePools[t.key()] = present
	}
	return note, nil
}

// or returns present, unless n saw the same edition in a good state.
func (n notedTenant) or(present notedTenant) notedTenant {
	if n.Well && n.Edition == present.Edition {
		return n
	}
	return present
}

// compareTenants returns the conditions of the HostedClusters that were healthy and are not, by name. If a NodePool is
// replacing its nodes with no edit by its owner, it records that and returns the *Harm.
func (v *visit) compareTenants(ctx context.Context) (sick map[string]string, err error) {
	note := v.progress.Tenants
	if note == nil || v.hosting == nil {
		return nil, nil
	}
	hosted, pools, err := v.listTenants(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the tenants: %w", err)
	}
	sick = map[string]string{}
	editions := map[string]string{}
	for _, t := range hosted {
		editions[t.key()] = t.edition()
		was := note.HostedClusters[t.key()]
		if was.Well && was.Edition == t.edition() && t.Metadata.Deleted == nil && !t.isPaused() && t.sickness() != "" {
			sick[t.key()] = t.sickness()
		}
	}
	var replacing []string
	for _, t := range pools {
		// An edit of the HostedCluster, such as a new pull secret, replaces nodes too.
		was, owner := note.NodePools[t.key()], t.Metadata.Namespace+"/"+t.Spec.ClusterName
		if !was.Well || was.Edition != t.edition() || note.HostedClusters[owner].Edition != editions[owner] {
			continue
		}
		condition, _ := t.updating()
		if condition != "" || (was.Config != "" && was.Config != t.config()) {
			replacing = append(replacing, fmt.Sprintf("NodePool %s is replacing its nodes (%s)",
				t.key(), cmp.Or(condition, "their configuration has changed")))
		}
	}
	if replacing != nil {
		return nil, v.recordHarm(ctx, replacing, true)
	}
	return sick, nil
}

// lookAtTenants waits while a HostedCluster is unhealthy, and finds harm once one has been for the settling time.
func (c *verification) lookAtTenants(ctx context.Context) (waitingFor string, err error) {
	sick, err := c.compareTenants(ctx)
	if err != nil {
		return "", err
	}
	since := map[string]time.Time{}
	var hurt []string
	for _, name := range slices.Sorted(maps.Keys(sick)) {
		since[name] = cmp.Or(c.sickSince[name], time.Now())
		waitingFor = fmt.Sprintf("HostedCluster %s, which has %s", name, sick[name])
		if time.Since(since[name]) >= c.Settle {
			hurt = append(hurt, fmt.Sprintf("HostedCluster %s was healthy, and now has %s", name, sick[name]))
		}
	}
	c.sickSince = since
	if hurt != nil {
		return "", c.recordHarm(ctx, hurt, false)
	}
	return waitingFor, nil
}
