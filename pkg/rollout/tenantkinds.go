package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/internal/resources"
	"github.com/nightshift/nightshift/pkg/kube"
)

const hypershiftGroup = "hypershift.openshift.io"

var (
	hostedClusters = kube.Resource[tenant](resources.HostedClusters)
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

func (t *tenant) config() string {
	return t.Metadata.Annotations.Config + t.Metadata.Annotations.ConfigVersion
}
