// Package rehearsal runs a Pipeline with the real task binaries against a sandbox.
//
// It is no second Tekton. Tekton's library validates, orders and substitutes; this package models string params,
// results, runAfter, when, onError, finally and mounts. It ignores retries and timeout with a warning, and refuses
// any other feature by name.
package rehearsal

import (
	"context"
	"io/fs"
	"strings"

	v1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"

	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
)

// Rehearsal is one run of a Pipeline.
type Rehearsal struct {
	Pipeline *v1.Pipeline
	// Tasks has <name>/<name>.yaml, and Binaries is the directory of their programs.
	Tasks    fs.FS
	Binaries string
	// Sandbox must hold the objects that References names.
	Sandbox    *sandbox.Sandbox
	References konflux.References
	// Assumed are the destinations that Stage made up.
	Assumed []kube.Ref
	Params  map[string]string
	Skip    []string
	// Env is added to each task's environment.
	Env []string
	// Checkouts are the URLs for which Env names a checkout.
	Checkouts []string
	// Offline keeps the tasks from asking any registry but the sandbox's.
	Offline bool
	// Started and Finished, if set, are told of each task.
	Started  func(task string, kill func())
	Finished func(TaskReport)
}

// Run returns an error if the Pipeline cannot be rehearsed. A task's failure is in the report.
func (r Rehearsal) Run(ctx context.Context) (*Report, error) {
	tasks, err := r.resolveTasks(ctx)
	if err != nil {
		return nil, err
	}
	variables, err := r.variables()
	if err != nil {
		return nil, err
	}
	report := &Report{Release: r.References.Release, Succeeded: true, Warnings: r.advice(tasks), Tags: []Tag{}}
	earlierRequests := len(r.Sandbox.Streams.Requests())
	state := &progress{Rehearsal: r, tasks: tasks, variables: variables, report: report, done: map[string]TaskReport{}}
	for _, round := range tekton.Rounds(r.Pipeline) {
		// Tekton starts the tasks of a round together, so the failure of one stops none of the others.
		stopping := !report.Succeeded
		for _, use := range round {
			if err := state.take(ctx, use, stopping); err != nil {
				return nil, err
			}
		}
	}
	state.beginFinally()
	for _, use := range r.Pipeline.Spec.Finally {
		if err := state.take(ctx, use, false); err != nil {
			return nil, err
		}
	}
	if report.Succeeded {
		report.Warnings = append(report.Warnings, r.unusedSections()...)
	}
	if unknown := report.NotRehearsed(); unknown != nil {
		report.Warnings = append(report.Warnings,
			"the outcome may differ on a cluster, as it takes no account of: "+strings.Join(unknown, ", "))
	}
	requests := r.Sandbox.Streams.Requests()[earlierRequests:]
	report.Tags = append(report.Tags, requestedTags(requests, report.Succeeded)...)
	return report, nil
}
