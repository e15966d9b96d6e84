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

// catalogNames are the names that every task knows besides its own.
var catalogNames = slices.Sorted(maps.Keys(catalogSettings))

// checkSections refuses a key that was meant for a task but would never reach it. A check whose settings are not found
// runs with its defaults, and would let through what it was told to stop.
func (e *Env) checkSections(data, sections map[string]json.RawMessage) error {
	known := append(slices.Clone(catalogNames), e.line.spec.Name)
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
	if task := words.Misspelling(key, catalogNames); task != "" && mayBeSectionOf(task, value) {
		return fmt.Errorf("%s: write %s.%s", unknown, settingsKey, task)
	}
	for _, nested := range gjson.GetBytes(value, "@dig:"+settingsKey).Array() {
		if slices.ContainsFunc(catalogNames, func(task string) bool { return nested.Get(task).Exists() }) {
			return fmt.Errorf("the admission's data has the unknown key %q under %s, where no task reads it: "+
				"move it up, directly under data", settingsKey, key)
		}
	}
	return nil
}

// mayBeSectionOf tells a task's settings from a key of Konflux's that has the same name, as releaseNotes has for a task
// called release-notes.
func mayBeSectionOf(task string, value json.RawMessage) bool {
	fields := gjson.ParseBytes(value)
	keys := slices.Collect(maps.Keys(fields.Map()))
	isSetting := func(key string) bool {
		return slices.ContainsFunc(catalogSettings[task], func(setting string) bool {
			return words.Misspelling(key, []string{strings.ToLower(setting)}) != ""
		})
	}
	return fields.IsObject() && (len(keys) == 0 || slices.ContainsFunc(keys, isSetting))
}

// isNearSettingsKey is also true of the key and a task's name run together, as in nightshift.tag-image.
func isNearSettingsKey(key string) bool {
	isNear := func(word string) bool { return words.Misspelling(word, []string{settingsKey}) != "" }
	end := strings.IndexAny(key, "./:_- ")
	if end < 0 || !isNear(key[:end]) {
		return isNear(key)
	}
	return key[end] == '.' || words.Misspelling(key[end+1:], catalogNames) != ""
}
