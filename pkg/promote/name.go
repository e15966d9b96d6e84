package promote

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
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

// publishKey returns the key under which a tag is marked as promoted, and whether the release controller promotes by
// the job's plan.
func (j Job) publishKey(gates []Gate) (key string, byController bool, err error) {
	for _, gate := range gates {
		entries := gate.Stream.Config.Publish
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			target := entries[name].KonfluxRelease
			if target.Namespace != j.Plan.Namespace || target.ReleasePlan != j.Plan.Name {
				continue
			}
			if !entries[name].Disabled {
				return name, true, nil
			}
			key = name // What the controller promoted while that entry was on still counts.
		}
	}
	key = cmp.Or(j.Key, key, j.Plan.Name)
	for _, gate := range gates {
		if other := gate.Stream.Config.Publish[key].KonfluxRelease.ReleasePlan; other != "" && other != j.Plan.Name {
			return "", false, fmt.Errorf("the release controller uses the publish key %s for another plan, %s: "+
				"choose another publishKey", key, other)
		}
	}
	if len(validation.IsDNS1123Label(key)) > 0 || len(key) > longestKey {
		return "", false, fmt.Errorf("the publish key %q is not a DNS label of at most %d characters: "+
			"set publishKey to one", key, longestKey)
	}
	return key, false, nil
}
