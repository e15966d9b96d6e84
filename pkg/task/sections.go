package task

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/internal/words"
)

// settingsKey is the key of the admission's data under which each task has its section.
const settingsKey = "nightshift"

// shippedTasks are the names that every task knows besides its own. A task of a fork need not be added: its section
// only draws a warning from the others.
var shippedTasks = []string{
	"apply-mapping", "collect-data", "cpo-override-check", "promote-accepted", "prune-nightlies", "release-manifests",
	"rollout-operator", "tag-image", "verify-access", "verify-provenance", "watch-stream",
}

// checkSections refuses a key that was meant for a task but would never reach it. A gate whose settings are not found
// runs with its defaults, and would let through what it was told to stop.
func (e *Env) checkSections(data, sections map[string]json.RawMessage) error {
	known := append(slices.Clone(shippedTasks), e.line.spec.Name)
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if key == settingsKey {
			continue
		}
		if err := checkOtherKey(key, data[key]); err != nil {
			return err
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

// checkOtherKey refuses settings that stand in the wrong place of the data. Most keys there are Konflux's, and pass.
func checkOtherKey(key string, value json.RawMessage) error {
	unknown := fmt.Sprintf("the admission's data has the unknown key %q, which no task reads", key)
	if isNearSettingsKey(key) {
		return fmt.Errorf("%s: write %s, with each task's section inside it", unknown, settingsKey)
	}
	if task := words.Misspelling(key, shippedTasks); task != "" {
		return fmt.Errorf("%s: write %s.%s", unknown, settingsKey, task)
	}
	for _, nested := range gjson.GetBytes(value, "@dig:"+settingsKey).Array() {
		if slices.ContainsFunc(shippedTasks, func(task string) bool { return nested.Get(task).Exists() }) {
			return fmt.Errorf("the admission's data has the unknown key %q under %s, where no task reads it: "+
				"move it up, directly under data", settingsKey, key)
		}
	}
	return nil
}

// isNearSettingsKey is also true of the key and a task's name run together, as in nightshift.tag-image.
func isNearSettingsKey(key string) bool {
	isNear := func(word string) bool { return words.Misspelling(word, []string{settingsKey}) != "" }
	end := strings.IndexAny(key, "./:_- ")
	if end < 0 || !isNear(key[:end]) {
		return isNear(key)
	}
	return key[end] == '.' || words.Misspelling(key[end+1:], shippedTasks) != ""
}
