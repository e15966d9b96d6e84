package rehearsal

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"
	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/kube"
)

// These run before there is any data to take settings from.
var withoutSettings = []string{"verify-access", "collect-data"}

// advice warns of problems that no single task can see.
func (r Rehearsal) advice(tasks map[string]*v1.Task) []string {
	warnings := r.notModelledWarnings(tasks)
	if admission := r.object("ReleasePlanAdmission", r.References.Admission); admission.Exists() {
		if admission.Get(`metadata.labels.release\.appstudio\.openshift\.io/block-releases`).Str == "true" {
			warnings = append(warnings, "the admission blocks releases, so Konflux would not start this pipeline")
		}
	}
	for _, stream := range r.Assumed {
		warnings = append(warnings, fmt.Sprintf("imagestream %s is taken to be empty and watched: for the real answer, "+
			"pass with -f what `oc get imagestreams -n %s -o yaml` prints on the CI cluster", stream, stream.Namespace))
	}
	used := map[string]bool{}
	for _, url := range r.object("Snapshot", r.References.Snapshot).Get("spec.components.#.source.git.url").Array() {
		used[gitsource.Canonical(url.Str)] = true
	}
	for _, url := range r.Checkouts {
		if repository := gitsource.Canonical(url); !used[repository] {
			warnings = append(warnings, fmt.Sprintf("--git names %s, which is no component's repository", repository))
		}
	}
	return warnings
}

// notModelledWarnings warns of what a cluster would do and a rehearsal does not.
func (r Rehearsal) notModelledWarnings(tasks map[string]*v1.Task) []string {
	warnings := []string{}
	for _, use := range tekton.AllTasks(r.Pipeline) {
		if tasks[use.Name] == nil {
			continue
		}
		if use.Retries > 0 {
			warnings = append(warnings, "a rehearsal does not model retries, so task "+use.Name+" is run only once")
		}
		if use.Timeout != nil {
			warnings = append(warnings, "a rehearsal does not model timeout, so task "+use.Name+" may take any time")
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

// unusedSections finds the settings that no task of this Pipeline reads. It is for a run that has succeeded, since a
// task refuses a section whose name is a misspelling.
func (r Rehearsal) unusedSections() (warnings []string) {
	sections := r.object("ReleasePlanAdmission", r.References.Admission).Get("spec.data.nightshift").Map()
	var names []string
	for _, use := range tekton.AllTasks(r.Pipeline) {
		names = append(names, cmp.Or(tekton.TaskName(use), use.Name))
	}
	for _, section := range slices.Sorted(maps.Keys(sections)) {
		subject := "the admission's section nightshift." + section
		if !slices.Contains(names, section) {
			warnings = append(warnings,
				subject+" names no task of this Pipeline, so it has no effect; the tasks are "+strings.Join(names, ", "))
		} else if slices.Contains(withoutSettings, section) {
			warnings = append(warnings, subject+" has no effect: that task has no settings")
		}
	}
	return warnings
}
