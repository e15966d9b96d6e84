package rollout

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/internal/resources"
	"github.com/nightshift/nightshift/pkg/kube"
)

var (
	hostedClusters = kube.Resource[tenant](resources.HostedClusters)
	nodePools      = kube.Resource[tenant](resources.NodePools)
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
		ManagedFields json.RawMessage `json:"managedFields"`
	} `json:"metadata"`
	// Spec is hashed whole, so it stays as it came.
	Spec   json.RawMessage `json:"spec"`
	Status struct {
		Conditions []condition `json:"conditions"`
	} `json:"status"`
}

type condition struct {
	Type               string                 `json:"type"`
	Status             metav1.ConditionStatus `json:"status"`
	ObservedGeneration int64                  `json:"observedGeneration"`
}

func (t *tenant) ref() kube.Ref {
	return kube.Ref{Namespace: t.Metadata.Namespace, Name: t.Metadata.Name}
}

func (t *tenant) spec(path string) gjson.Result { return gjson.GetBytes(t.Spec, path) }

// has returns the first of these conditions that has the status, as Type=Status, or "".
func (t *tenant) has(status metav1.ConditionStatus, types ...string) string {
	for _, c := range t.Status.Conditions {
		if c.Status == status && slices.Contains(types, c.Type) {
			return c.Type + "=" + string(status)
		}
	}
	return ""
}

func (t *tenant) isPaused() bool {
	text := t.spec("pausedUntil").Str
	until, _ := time.Parse(time.RFC3339, text)
	return text == "true" || until.After(time.Now()) || t.has(metav1.ConditionFalse, "ReconciliationActive") != ""
}

// isBehind reports whether one of these conditions is of an earlier spec, so that the operator has yet to act.
func (t *tenant) isBehind(types ...string) bool {
	return slices.ContainsFunc(t.Status.Conditions, func(c condition) bool {
		return slices.Contains(types, c.Type) && c.ObservedGeneration != 0 && c.ObservedGeneration < t.Metadata.Generation
	})
}

var (
	// The conditions of a HostedCluster that the operator can turn False, and those that describe its control plane.
	healthConditions = []string{
		"Available", "KubeAPIServerAvailable", "EtcdAvailable", "ReconciliationSucceeded", "ValidConfiguration",
		"SupportedHostedCluster", "ValidReleaseImage", "IgnitionEndpointAvailable",
	}
	// While one of these is False, the operator neither scales nor updates a NodePool.
	validityConditions = []string{
		"ValidMachineConfig", "ValidReleaseImage", "ValidGeneratedPayload", "ValidPlatformImage", "ValidPlatformConfig",
		"ValidTuningConfig",
	}
	updatingConditions = []string{"UpdatingVersion", "UpdatingConfig", "UpdatingPlatformMachineTemplate"}
)

// configMaps returns the names of those whose contents go into a NodePool's nodes.
func (t *tenant) configMaps() (names []string) {
	for _, name := range slices.Concat(t.spec("config.#.name").Array(), t.spec("tuningConfig.#.name").Array()) {
		names = append(names, strings.Clone(name.Str))
	}
	return names
}
