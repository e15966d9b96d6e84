package promote

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/nightshift/nightshift/pkg/stream"
)

// The release controller's limits, for a Release's name and for a publish key.
const longestName, longestKey = 63, 47

var nameEncoding = base32.NewEncoding("bcdfghijklmnpqrstvwxyz0123456789").WithPadding(base32.NoPadding)

func shortHash(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "")))
	return nameEncoding.EncodeToString(sum[:4])
}

// releaseName is the name that the release controller would give the same Release.
func releaseName(tag, key, snapshot string) string {
	name := strings.ToLower(tag + "-konflux-" + key)
	suffix := "-" + shortHash(tag, key, snapshot)
	if len(name)+len(suffix) > longestName {
		suffix = "-" + shortHash(name) + suffix
		name = strings.TrimSuffix(name[:longestName-len(suffix)], "-")
	}
	return name + suffix
}

// publishKey returns the key under which the release controller would promote to the same plan.
func (j Job) publishKey(found *stream.Stream) (string, error) {
	for _, key := range slices.Sorted(maps.Keys(found.Config.Publish)) {
		entry := found.Config.Publish[key].KonfluxRelease
		if entry.Namespace != j.Plan.Namespace || entry.ReleasePlan != j.Plan.Name {
			continue
		}
		if j.Key != "" && j.Key != key {
			return "", fmt.Errorf("the release controller publishes to this plan under the key %s, not %s, "+
				"so both would release: leave publishKey empty", key, j.Key)
		}
		return key, nil
	}
	key := cmp.Or(j.Key, j.Plan.Name)
	otherPlan := found.Config.Publish[key].KonfluxRelease.ReleasePlan
	if otherPlan != "" {
		return "", fmt.Errorf("the release controller uses the publish key %s for another plan, %s: "+
			"choose another publishKey", key, otherPlan)
	}
	if len(validation.IsDNS1123Label(key)) > 0 || len(key) > longestKey {
		return "", fmt.Errorf("the publish key %q is not a DNS label of at most %d characters: set publishKey to one",
			key, longestKey)
	}
	return key, nil
}
