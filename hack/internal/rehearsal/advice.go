package rehearsal

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/kube"
)

// These run before there is any data to take settings from.
var withoutSettings = []string{"verify-access", "collect-data"}

// advice warns of what no one task can see.
func (r Rehearsal) advice() []string {
	warnings := []string{}
	if admission := r.object("ReleasePlanAdmission", r.References.Admission); admission.Exists() {
		warnings = append(warnings, r.straySettings(admission.Get("spec.data").Map())...)
		if admission.Get(`metadata.labels.release\.appstudio\.openshift\.io/block-releases`).Str == "true" {
			warnings = append(warnings, "the admission blocks releases, so Konflux would not start this pipeline")
		}
	}
	repositories := r.object("Snapshot", r.References.Snapshot).Get("spec.components.#.source.git.url").Array()
	for _, url := range r.Checkouts {
		if !slices.ContainsFunc(repositories, func(used gjson.Result) bool { return gitsource.Canonical(used.Str) == gitsource.Canonical(url) }) {
			warnings = append(warnings, fmt.Sprintf("--git names %s, which is no component's repository", gitsource.Canonical(url)))
		}
	}
	return warnings
}

func (r Rehearsal) object(kind, ref string) gjson.Result {
	for _, object := range r.Sandbox.Konflux.List(kind) {
		if kube.RefOf(object).String() == ref {
			text, _ := object.MarshalJSON()
			return gjson.ParseBytes(text)
		}
	}
	return gjson.Result{}
}

func (r Rehearsal) straySettings(data map[string]gjson.Result) (warnings []string) {
	var names []string
	for _, use := range r.Pipeline.Spec.Tasks {
		names = append(names, tekton.TaskName(use))
	}
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if key != "nightshift" && strings.EqualFold(key, "nightshift") {
			warnings = append(warnings, fmt.Sprintf("the admission's data has %s, which no task reads: write nightshift", key))
		}
	}
	for _, section := range slices.Sorted(maps.Keys(data["nightshift"].Map())) {
		if !slices.Contains(names, section) {
			warnings = append(warnings, fmt.Sprintf("the admission's section nightshift.%s names no task of this Pipeline, so it has no effect; the tasks are %s",
				section, strings.Join(names, ", ")))
		} else if slices.Contains(withoutSettings, section) {
			warnings = append(warnings, fmt.Sprintf("the admission's section nightshift.%s has no effect: that task has no settings", section))
		}
	}
	return warnings
}
