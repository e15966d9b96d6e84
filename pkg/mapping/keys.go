package mapping

import (
	"fmt"
	"maps"
	"slices"

	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

// The keys that tag-image reads.
const (
	destinationKey = "destination-imagestream"
	versionKey     = "release-version"
)

// checkNightlyKeys refuses a misspelt key of a nightly's entry. It would be ignored, like any unknown key.
func (m Mapper) checkNightlyKeys(c document.Object) error {
	for _, known := range []string{destinationKey, versionKey} {
		// Decoding refuses a value that is not text, and says how to mend it.
		if err := document.Convert(document.Object{known: c[known]}, new(snapshot.Component)); err != nil {
			return err
		}
		for _, key := range slices.Sorted(maps.Keys(c)) {
			if key == known || words.Misspelling(key, []string{known}) == "" {
				continue
			}
			problem := fmt.Errorf("it has the key %s, which nothing reads: did you mean %s?", key, known)
			if c[destinationKey] != nil && c[known] == nil {
				return problem
			}
			// The entry may be for another pipeline. tag-image refuses one without a destination.
			m.Log.Warnf("component %s: %v", c["name"], problem)
		}
	}
	return nil
}

// destinationsOf returns the imagestreams that a component's entries name, each once.
func destinationsOf(entries []document.Object) (destinations []string) {
	for _, entry := range entries {
		if destination, _ := entry[destinationKey].(string); destination != "" {
			destinations = append(destinations, destination)
		}
	}
	return sortedSet(destinations)
}
