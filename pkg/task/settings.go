package task

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/words"
)

// LoadSettings fills the task's settings from nightshift.<task name> in data, the merged data.json. A key that the
// task does not declare is an error, and so is a misspelling of nightshift or of a task's name.
func (e *Env) LoadSettings(data []byte) error {
	return reason.BadSettings.About(e.line.spec.Name, e.loadSettings(data))
}

// CheckSettings is LoadSettings for a program that is not the task. settings points to the task's struct, which also
// gets its defaults, or is nil.
func CheckSettings(name string, settings any, data []byte) error {
	line, err := Spec{Name: name, Settings: settings, Standalone: func() bool { return true }}.parse(nil, io.Discard)
	if err != nil {
		return err
	}
	return (&Env{Log: newLogger(io.Discard), line: line}).loadSettings(data)
}

func (e *Env) loadSettings(data []byte) error {
	var all, sections map[string]json.RawMessage
	if err := document.Decode(data, &all); err != nil {
		return fmt.Errorf("reading the admission's data: %w", err)
	}
	if text, present := all[settingsKey]; present {
		if err := document.Decode(text, &sections); err != nil {
			return fmt.Errorf("reading %s in the admission's data: %w", settingsKey, err)
		}
	}
	if err := e.checkSections(all, sections); err != nil {
		return err
	}
	e.sections = sections
	name := e.line.spec.Name
	if section, present := sections[name]; present {
		if err := e.line.applySettings(section); err != nil {
			return fmt.Errorf("reading %s.%s in the admission's data: %w", settingsKey, name, err)
		}
	}
	return nil
}

// HasSection reports whether the data that LoadSettings read has a section for the named task, even an empty one.
func (e *Env) HasSection(task string) bool {
	_, present := e.sections[task]
	return present
}

// decodeObjectFlag reads a setting that is an object from its flag, as JSON.
func decodeObjectFlag(ctx *kong.DecodeContext, target reflect.Value) error {
	var text string
	if err := ctx.Scan.PopValueInto("JSON", &text); err != nil {
		return err
	}
	return document.DecodeStrict([]byte(text), target.Addr().Interface())
}

func (l *commandLine) applySettings(section []byte) error {
	var values map[string]json.RawMessage
	if err := document.Decode(section, &values); err != nil {
		return err
	}
	declared := map[string]*kong.Flag{}
	for _, setting := range l.group(groupSettings) {
		declared[keyOf(setting)] = setting
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		setting, ok := declared[key]
		if !ok {
			if nearest, _ := words.Nearest(key, slices.Sorted(maps.Keys(declared))); nearest != "" {
				return fmt.Errorf("unknown key %q; the nearest valid key is %q", key, nearest)
			}
			return fmt.Errorf("unknown key %q; this task has no settings", key)
		}
		if l.given[setting] || string(values[key]) == "null" {
			continue
		}
		value := reflect.New(setting.Target.Type())
		if err := document.DecodeStrict(values[key], value.Interface()); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
		if setting.Enum != "" && !setting.EnumMap()[fmt.Sprint(value.Elem())] {
			choices := slices.DeleteFunc(setting.EnumSlice(), func(choice string) bool { return choice == "" })
			return fmt.Errorf("%s is %s, but must be one of: %s", key, values[key], strings.Join(choices, ", "))
		}
		if err := checkDuration(key, value.Elem()); err != nil {
			return err
		}
		setting.Target.Set(value.Elem())
	}
	return nil
}
