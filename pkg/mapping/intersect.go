package mapping

import (
	"fmt"
	"maps"
	"slices"

	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/words"
)

const (
	maxComponents = 10_000
	// Each suggestion compares one name with all the others.
	maxSuggestions = 20
	// The search for a misspelt name ends after this many pairs, which take about a second.
	maxComparisons = 500_000
)

// componentsByName are the components of the Snapshot or of the mapping. A name may be there more than once.
type componentsByName map[string][]document.Object

func (c componentsByName) names() []string { return slices.Sorted(maps.Keys(c)) }

// namesNotIn returns, sorted, the names that other lacks.
func (c componentsByName) namesNotIn(other componentsByName) []string {
	return slices.DeleteFunc(c.names(), func(name string) bool { return other[name] != nil })
}

// readComponents reads a list. where is "snapshot" or "mapping", for its errors.
func readComponents(list any, where string) (componentsByName, error) {
	items, ok := list.([]any)
	if !ok && list != nil {
		return nil, fmt.Errorf("the components of the %s must be a list, not %s", where, document.Describe(list))
	}
	if len(items) > maxComponents {
		return nil, fmt.Errorf("the %s has %d components, and the limit is %d", where, len(items), maxComponents)
	}
	byName := componentsByName{}
	for i, item := range items {
		component, _ := item.(document.Object)
		name, _ := component["name"].(string)
		if name == "" {
			return nil, fmt.Errorf("Component is missing a valid 'name' field: item %d of the %s has %s for its name",
				i+1, where, document.Describe(component["name"]))
		}
		byName[name] = append(byName[name], component)
	}
	return byName, nil
}

// intersect returns the components that both sides name, merged and sorted by name.
func (m Mapper) intersect(snapshotList, mappingList any) ([]document.Object, error) {
	built, err := readComponents(snapshotList, "snapshot")
	if err != nil {
		return nil, err
	}
	wanted, err := readComponents(mappingList, "mapping")
	if err != nil {
		return nil, err
	}
	components := []document.Object{}
	for _, name := range wanted.names() {
		if len(built[name]) == 0 {
			continue
		}
		if len(built[name]) > 1 {
			return nil, reason.BadMapping.Errorf(name,
				"Component %s is in the Snapshot %d times, so which image to release is not known: "+
					"make a Snapshot that has it once", name, len(built[name]))
		}
		if destinations := destinationsOf(wanted[name]); len(destinations) > 1 {
			m.Log.Warnf("the mapping sends component %s to %s, and as in Konflux only the last entry counts",
				name, words.List(destinations))
		}
		merged := built[name][0]
		for _, entry := range wanted[name] {
			merged = document.Overlay(merged, entry).(document.Object)
		}
		components = append(components, merged)
	}
	if err := m.checkDropped(built, wanted, len(components)); err != nil {
		return nil, err
	}
	return components, nil
}

// checkDropped logs or refuses the names that only one side has. kept is the number that both have.
func (m Mapper) checkDropped(built, wanted componentsByName, kept int) error {
	unmapped := built.namesNotIn(wanted)
	if len(unmapped) > 0 {
		m.Log.Infof("Dropped from the snapshot, as the mapping does not name them: %s", words.List(unmapped))
	}
	unmatched, suggested := withSuggestions(wanted.namesNotIn(built), unmapped)
	misspelt := findMisspelt(wanted, built, unmapped)
	switch {
	case kept == 0 && m.FailOnEmpty:
		advice := "Correct the names in the ReleasePlanAdmission's mapping"
		if suggested {
			advice += ": " + unmatched
		}
		return reason.NoComponents.Errorf("",
			"Resulting snapshot contains 0 components. No name is in both the Snapshot and the mapping. "+
				"Components in snapshot: %s Components in mapping: %s %s", quoted(built.names()), quoted(wanted.names()), advice)
	case unmatched != "" && m.Strict:
		return reason.UnmatchedMapping.Errorf("",
			"the mapping names components that the Snapshot lacks: %s; "+
				"correct the admission, or turn off strict", unmatched)
	case misspelt != "" && kept > 0: // Whether an empty result fails is for FailOnEmpty to say.
		return reason.UnmatchedMapping.Errorf("",
			"the mapping names components that the Snapshot lacks: %s; correct the name in the admission, "+
				"or remove the entry if that component is gone", misspelt)
	case unmatched != "":
		m.Log.Warnf("Dropped from the mapping, as the Snapshot lacks them: %s", unmatched)
	}
	return nil
}

// findMisspelt describes the first entry for a nightly whose name is a near miss of a component that is not mapped.
// Dropping it would leave that component without nightlies, and the Release green.
func findMisspelt(wanted, built componentsByName, unmapped []string) string {
	compared := 0
	for _, name := range wanted.namesNotIn(built) {
		if len(destinationsOf(wanted[name])) == 0 || compared > maxComparisons {
			continue
		}
		compared += len(unmapped)
		near := slices.DeleteFunc(slices.Clone(unmapped), func(candidate string) bool {
			_, likely := words.Nearest(name, []string{candidate})
			return !likely
		})
		if meant, _ := words.Nearest(name, near); meant != "" {
			return fmt.Sprintf("%s (did you mean %s?)", name, meant)
		}
	}
	return ""
}

// withSuggestions lists names, each with the candidate that was probably meant, and reports whether there was any.
func withSuggestions(names, candidates []string) (list string, suggested bool) {
	items := slices.Clone(names)
	for i := range min(len(names), maxSuggestions) {
		if nearest, likely := words.Nearest(names[i], candidates); likely {
			items[i] = fmt.Sprintf("%s (did you mean %s?)", names[i], nearest)
			suggested = true
		}
	}
	return words.List(items), suggested
}

// quoted writes a list as Konflux's message does.
func quoted(names []string) string {
	var items []string
	for _, name := range names {
		items = append(items, "'"+name+"'")
	}
	return "[" + words.List(items) + "]"
}
