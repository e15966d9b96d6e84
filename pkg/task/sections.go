package task

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/internal/words"
)

// settingsKey is the key of the admission's data under which each task has its section.
const settingsKey = "nightshift"

// shippedTasks are the names that every task knows besides its own. A task of a fork need not be added: its section
// only draws a warning from the others.
var shippedTasks = []string{
	"apply-mapping", "collect-data", "cpo-override-check", "promote-accepted", "release-manifests", "rollout-operator",
	"tag-image", "verify-access",
}

// checkSections refuses a key that was meant for a task but would never reach it. A gate whose settings are not found
// runs with its defaults, and would let through what it was told to stop.
func (e *Env) checkSections(data, sections map[string]json.RawMessage) error {
	known := append(slices.Clone(shippedTasks), e.line.spec.Name)
	for _, key := range slices.Sorted(maps.Keys(data)) {
		first, _, _ := strings.Cut(key, ".")
		switch {
		case key == settingsKey:
		case words.Misspelling(first, []string{settingsKey}) != "":
			return fmt.Errorf("the admission's data has the unknown key %q, which no task reads: "+
				"write %s, with each task's section inside it", key, settingsKey)
		case slices.Contains(shippedTasks, key):
			return fmt.Errorf("the admission's data has the unknown key %q, which no task reads: move it under %s",
				key, settingsKey)
		}
	}
	for _, section := range slices.Sorted(maps.Keys(sections)) {
		if slices.Contains(known, section) {
			continue
		}
		if meant := words.Misspelling(section, known); meant != "" {
			return fmt.Errorf("the admission's data has the unknown key %q, which no task reads: write %s.%s",
				settingsKey+"."+section, settingsKey, meant)
		}
		e.Log.Warnf("the admission's section %s.%s is for no task of nightshift's, so it has no effect "+
			"unless a task of your own reads it", settingsKey, section)
	}
	return nil
}
