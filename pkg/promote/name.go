package promote

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
)

// longestKey is the release controller's limit for a publish key.
const longestKey = 47

// releaseName is the same for every promoter. It has no dot: release-service names a RoleBinding after the Release,
// and its own schema refuses that name in the status, so the RoleBinding would never be removed.
func releaseName(tag, key, snapshot string) string {
	hash := sha256.Sum256([]byte(tag + " " + key + " " + snapshot))
	readable := strings.ReplaceAll(strings.ToLower(fmt.Sprintf("%.54s", tag)), ".", "-")
	return fmt.Sprintf("%s-%x", readable, hash[:4])
}

// ByController reports whether the release controller of any of the gates promotes by a plan.
func ByController(gates []Gate, plan *konflux.ReleasePlan) bool {
	_, enabled := controllersKey(gates, kube.RefOf(plan))
	return enabled
}

// controllersKey returns the key of a release controller's entry for a plan, or "". It prefers one that is enabled.
func controllersKey(gates []Gate, plan kube.Ref) (key string, enabled bool) {
	for _, gate := range gates {
		entries := gate.Stream.Config.Publish
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			target := entries[name].KonfluxRelease
			if target.Namespace == plan.Namespace && target.ReleasePlan == plan.Name && !enabled {
				key, enabled = name, !entries[name].Disabled
			}
		}
	}
	return key, enabled
}

// publishKey returns the key under which a tag is marked as promoted. What the controller has promoted counts even
// after its entry has been disabled.
func (j Job) publishKey(gates []Gate) (string, error) {
	key, enabled := controllersKey(gates, j.Plan)
	if enabled {
		return key, nil
	}
	key = cmp.Or(j.Key, key, j.Plan.Name)
	for _, gate := range gates {
		if other := gate.Stream.Config.Publish[key].KonfluxRelease.ReleasePlan; other != "" && other != j.Plan.Name {
			return "", fmt.Errorf("the release controller uses the publish key %s for another plan, %s: "+
				"choose another publishKey", key, other)
		}
	}
	if len(validation.IsDNS1123Label(key)) > 0 || len(key) > longestKey {
		return "", fmt.Errorf("the publish key %q is not a DNS label of at most %d characters: "+
			"set publishKey to one", key, longestKey)
	}
	return key, nil
}
