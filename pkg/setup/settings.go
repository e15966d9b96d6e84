package setup

import (
	"fmt"
	"maps"
	"slices"

	"github.com/nightshift/nightshift/pkg/cpo"
	"github.com/nightshift/nightshift/pkg/internal/cosign"
	"github.com/nightshift/nightshift/pkg/mapping"
	"github.com/nightshift/nightshift/pkg/provenance"
	"github.com/nightshift/nightshift/pkg/publish"
	"github.com/nightshift/nightshift/pkg/task"
)

const (
	verifier    = "verify-provenance"
	rolloutTask = "rollout-operator"
)

// A section is one task's settings, by key.
type section = map[string]Value

// loadSection fills settings as the task would from its admission.
func loadSection(name string, values section, settings any) error {
	return task.CheckSettings(name, settings, valueOf(map[string]map[string]section{"nightshift": {name: values}}))
}

// checkSection tries one key at a time, to find the line.
func (c *Config) checkSection(at, name string, values section, settings any) error {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if err := loadSection(name, section{key: values[key]}, settings); err != nil {
			return c.problem(at+"."+key, "%w", err)
		}
	}
	return loadSection(name, values, settings)
}

var keyOfCronJob = map[string]string{pruneTask: "prune", watchTask: "watch", promoteTask: "promote"}

func (c *Config) checkSettings() error {
	overrides, verification := new(cpo.Settings), new(provenance.Settings)
	settingsOf := map[string]any{
		"verify-access": nil, "collect-data": nil, "apply-mapping": new(mapping.Settings), "cpo-override-check": overrides,
		verifier: verification, "tag-image": new(publish.Settings),
	}
	for _, name := range slices.Sorted(maps.Keys(c.Settings)) {
		at := "settings." + name
		settings, isShipped := settingsOf[name]
		switch {
		case name == rolloutTask:
			return c.problem(at, "put these under the key rollout")
		case keyOfCronJob[name] != "":
			return c.problem(at, "a CronJob reads no settings: put its options under the key %s", keyOfCronJob[name])
		case name == verifier && !c.Pipeline.isVerified():
			return c.problem(at, "pipeline.verified is false, so nothing would read these")
		case name == verifier && c.Settings[name]["builds"] != nil:
			return c.problem(at+".builds", "each component's image, repository and refs give these")
		case isShipped:
			if err := c.checkSection(at, name, c.Settings[name], settings); err != nil {
				return err
			}
		default: // It is for a task of a fork's, unless it is a misspelling.
			data := fmt.Appendf(nil, `{"nightshift": {%s: {}}}`, valueOf(name))
			if err := task.CheckSettings("tag-image", nil, data); err != nil {
				return c.problem(at, "%w", err)
			}
		}
	}
	if err := overrides.Check(); err != nil {
		return c.problem("settings.cpo-override-check", "%w", err)
	}
	if _, err := cosign.ParseKeys(verification.PublicKeys); err != nil {
		return c.problem("settings."+verifier+".publicKeys", "%w", err)
	}
	return nil
}

func (c Component) build() provenance.Build {
	return provenance.Build{Component: c.Name, Image: c.Image, Repository: c.Repository, Refs: c.Refs}
}

// sections returns what goes under nightshift in the nightly's admission.
func (c *Config) sections() map[string]section {
	sections := map[string]section{}
	maps.Copy(sections, c.Settings)
	if c.Pipeline.isVerified() {
		var builds []provenance.Build
		for _, component := range c.Components {
			builds = append(builds, component.build())
		}
		sections[verifier] = section{"builds": valueOf(builds)}
		maps.Copy(sections[verifier], c.Settings[verifier])
	}
	return sections
}
