package konflux

import (
	"encoding/json"

	"github.com/tidwall/gjson"
)

const holdsKey = "heldClusters"

// Hold is an override that some clusters have kept in place of a nightly.
type Hold struct {
	Override string `json:"override"`
	Why      string `json:"why"`
	// Nightly is written as NAMESPACE/STREAM:TAG.
	Nightly  string   `json:"nightly"`
	Clusters []string `json:"clusters"`
}

// Holds are those that one rollout met. It leaves them on its Release, so that they can be watched without the hub.
type Holds []Hold

// Add notes that a cluster is held. Those with the same cause share an entry, so that a fleet fits on a Release.
func (h *Holds) Add(cluster, override, why, nightly string) {
	for i, hold := range *h {
		if hold.Override == override && hold.Why == why {
			(*h)[i].Clusters = append((*h)[i].Clusters, cluster)
			return
		}
	}
	*h = append(*h, Hold{Override: override, Why: why, Nightly: nightly, Clusters: []string{cluster}})
}

// Artifacts returns the holds as the JSON for Release.RecordArtifacts. An empty list says that there are none.
func (h Holds) Artifacts() json.RawMessage {
	text, _ := json.Marshal(map[string]Holds{holdsKey: append(Holds{}, h...)})
	return text
}

// LatestHolds returns what a plan's finished Releases last recorded, and takes them newest first. A rollout that failed
// may not have reached every cluster, so the holds of older ones count too, back to one that succeeded. complete is
// false if there is no such Release.
func LatestHolds(releases []Release) (latest Holds, complete bool) {
	seen := map[string]bool{}
	for _, release := range releases {
		var recorded Holds
		text := gjson.GetBytes(release.Status.Artifacts, holdsKey).Raw
		if !release.Finished() || json.Unmarshal([]byte(text), &recorded) != nil {
			continue
		}
		for _, hold := range recorded {
			for _, cluster := range hold.Clusters {
				if !seen[cluster] {
					seen[cluster] = true
					latest.Add(cluster, hold.Override, hold.Why, hold.Nightly)
				}
			}
		}
		if release.Succeeded() {
			return latest, true
		}
	}
	return latest, false
}
