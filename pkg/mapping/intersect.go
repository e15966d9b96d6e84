package mapping

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/internal/words"
)

const (
	maxComponents = 10_000
	// Each suggestion compares one name with all the others.
	maxSuggestions = 20
)

// A side is a list of components, by name.
type side map[string][]document.Object

func (s side) names() []string { return slices.Sorted(maps.Keys(s)) }

func (s side) without(other side) []string {
	return slices.DeleteFunc(s.names(), func(name string) bool { return other[name] != nil })
}

func readSide(list any, where string) (side, error) {
	items, ok := list.([]any)
	if !ok && list != nil {
		return nil, fmt.Errorf("the components of the %s must be a list, not %s", where, document.Describe(list))
	}
	if len(items) > maxComponents {
		return nil, fmt.Errorf("the %s has %d components, and the limit is %d", where, len(items), maxComponents)
	}
	s := side{}
	for i, item := range items {
		component, _ := item.(document.Object)
		name, _ := component["name"].(string)
		if name == "" {
			return nil, fmt.Errorf("Component is missing a valid 'name' field: item %d of the %s has %s for its name",
				i+1, where, document.Describe(component["name"]))
		}
		s[name] = append(s[name], component)
	}
	return s, nil
}

// intersect returns the components that both sides name, merged and sorted by name.
func (m Mapper) intersect(snapshotList, mappingList any) ([]document.Object, error) {
	built, err := readSide(snapshotList, "snapshot")
	if err != nil {
		return nil, err
	}
	wanted, err := readSide(mappingList, "mapping")
	if err != nil {
		return nil, err
	}
	components := []document.Object{}
	for _, name := range wanted.names() {
		switch n := len(built[name]); {
		case n > 1:
			return nil, fmt.Errorf("Component %s is in the Snapshot %d times, so which image to release is not known: make a Snapshot that has it once", name, n)
		case n == 1:
			var merged any = built[name][0]
			for _, entry := range wanted[name] {
				merged = document.Overlay(merged, entry)
			}
			components = append(components, merged.(document.Object))
		}
	}

	unmapped := built.without(wanted)
	if len(unmapped) > 0 {
		m.Log.Infof("Dropped from the snapshot, as the mapping does not name them: %s", words.List(unmapped))
	}
	unmatched := suggest(wanted.without(built), unmapped)
	switch {
	case len(components) == 0 && m.FailOnEmpty:
		advice := "Correct the names in the ReleasePlanAdmission's mapping"
		if strings.Contains(unmatched, "?") {
			advice += ": " + unmatched
		}
		return nil, fmt.Errorf("Resulting snapshot contains 0 components. No name is in both the Snapshot and the mapping. "+
			"Components in snapshot: %s Components in mapping: %s %s", quoted(built.names()), quoted(wanted.names()), advice)
	case unmatched != "" && m.Strict:
		return nil, fmt.Errorf("the mapping names components that the Snapshot lacks: %s; correct the admission, or turn off strict", unmatched)
	case unmatched != "":
		m.Log.Warnf("Dropped from the mapping, as the Snapshot lacks them: %s", unmatched)
	}
	return components, nil
}

// suggest lists names, each with the candidate that was probably meant.
func suggest(names, candidates []string) string {
	for i, name := range names[:min(len(names), maxSuggestions)] {
		if nearest, likely := words.Nearest(name, candidates); likely {
			names[i] = fmt.Sprintf("%s (did you mean %s?)", name, nearest)
		}
	}
	return words.List(names)
}

// quoted writes a list as Konflux's message does.
func quoted(names []string) string {
	for i, name := range names {
		names[i] = "'" + name + "'"
	}
	return "[" + words.List(names) + "]"
}
