// Package rehearsal runs a Pipeline with the real task binaries against a sandbox.
//
// It is no second Tekton. Tekton's library validates, orders and substitutes; this package models string params,
// results, runAfter and mounts, and refuses any other feature by name.
package rehearsal

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	v1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"
	"github.com/tektoncd/pipeline/pkg/substitution"

	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/nightly"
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
	Params     map[string]string
	Skip       []string
	// Env is added to each task's environment.
	Env []string
	// Checkouts are the URLs for which Env names a checkout.
	Checkouts []string
	// Started and Finished, if set, are told of each task.
	Started  func(task string, kill func())
	Finished func(TaskReport)
}

// Report is how a rehearsal went.
type Report struct {
	Release   string       `json:"release"`
	Succeeded bool         `json:"succeeded"`
	Warnings  []string     `json:"warnings"`
	Tasks     []TaskReport `json:"tasks"`
	// Tags would have been published.
	Tags []Tag `json:"tags"`
}

// The outcomes of a task.
const (
	Succeeded = "succeeded"
	Failed    = "failed"
	Skipped   = "skipped"
	NotRun    = "not run"
)

// TaskReport is how one task went.
type TaskReport struct {
	Name     string            `json:"name"`
	Outcome  string            `json:"outcome"`
	Seconds  float64           `json:"seconds"`
	ExitCode int               `json:"exitCode"`
	Error    string            `json:"error,omitempty"`
	Warnings []string          `json:"warnings,omitempty"`
	Results  map[string]string `json:"results,omitempty"`
	Log      string            `json:"log,omitempty"`
}

// Tag is a tag that the sandbox was asked for.
type Tag struct {
	Imagestream string `json:"imagestream"`
	Name        string `json:"tag"`
	Image       string `json:"image"`
	Component   string `json:"component"`
}

// Failure returns the task that failed, or nil.
func (r *Report) Failure() *TaskReport {
	if i := slices.IndexFunc(r.Tasks, func(t TaskReport) bool { return t.Outcome == Failed }); i >= 0 {
		return &r.Tasks[i]
	}
	return nil
}

// Run returns an error if the Pipeline cannot be rehearsed. A task's failure is in the report.
func (r Rehearsal) Run(ctx context.Context) (*Report, error) {
	tasks, err := r.resolveTasks(ctx)
	if err != nil {
		return nil, err
	}
	order, err := tekton.Order(r.Pipeline)
	if err != nil {
		return nil, err
	}
	variables, err := r.variables()
	if err != nil {
		return nil, err
	}
	report := &Report{Release: r.References.Release, Succeeded: true, Warnings: r.advice(), Tags: []Tag{}}
	earlierRequests := len(r.Sandbox.Streams.Requests())
	for _, use := range order {
		outcome := TaskReport{Name: use.Name, Outcome: NotRun}
		if tasks[use.Name] == nil {
			outcome.Outcome = Skipped
		} else if report.Succeeded {
			if outcome, err = r.runTask(ctx, use, tasks[use.Name], variables); err != nil {
				return nil, fmt.Errorf("task %s: %w", use.Name, err)
			}
			report.Succeeded = outcome.Outcome == Succeeded
		}
		for name, value := range outcome.Results {
			addVariable(variables, "tasks."+use.Name+".results", name, value)
		}
		report.Tasks = append(report.Tasks, outcome)
		if r.Finished != nil {
			r.Finished(outcome)
		}
	}
	requests := r.Sandbox.Streams.Requests()[earlierRequests:]
	report.Tags = append(report.Tags, requestedTags(requests, report.Succeeded)...)
	return report, nil
}

// ParamsOf returns the five params that release-service passes.
func ParamsOf(r konflux.References) v1.Params {
	return v1.Params{
		tekton.Param("release", r.Release),
		tekton.Param("releasePlan", r.ReleasePlan),
		tekton.Param("releasePlanAdmission", r.Admission),
		tekton.Param("releaseServiceConfig", r.Config),
		tekton.Param("snapshot", r.Snapshot),
	}
}

// CheckParams refuses a param that the Pipeline does not have.
func CheckParams(pipeline *v1.Pipeline, params map[string]string) error {
	declared := pipeline.Spec.Params.GetNames()
	for _, name := range slices.Sorted(maps.Keys(params)) {
		if !slices.Contains(declared, name) {
			return fmt.Errorf("the Pipeline has no param %q; it has %s", name, strings.Join(declared, ", "))
		}
	}
	return nil
}

func (r Rehearsal) variables() (map[string]string, error) {
	if err := CheckParams(r.Pipeline, r.Params); err != nil {
		return nil, err
	}
	given := map[string]string{}
	for _, param := range ParamsOf(r.References) {
		given[param.Name] = param.Value.StringVal
	}
	maps.Copy(given, r.Params)
	namespace, _, _ := strings.Cut(r.References.Admission, "/")
	variables := map[string]string{
		"context.pipeline.name":         r.Pipeline.Name,
		"context.pipelineRun.name":      "rehearsal",
		"context.pipelineRun.namespace": namespace,
		"context.pipelineRun.uid":       "00000000-0000-4000-8000-000000000000",
	}
	return variables, bindParams(variables, r.Pipeline.Spec.Params, given)
}

func bindParams(variables map[string]string, declared v1.ParamSpecs, given map[string]string) error {
	for _, param := range declared {
		value, ok := given[param.Name]
		if !ok {
			if param.Default == nil {
				return fmt.Errorf("the param %s has no default, and release-service would not pass it: give it with -p",
					param.Name)
			}
			value = param.Default.StringVal
		}
		addVariable(variables, "params", param.Name, value)
	}
	return nil
}

func addVariable(variables map[string]string, prefix, name, value string) {
	for _, spelling := range []string{"%s.%s", "%s[%q]", "%s['%s']"} {
		variables[fmt.Sprintf(spelling, prefix, name)] = value
	}
}

func (r Rehearsal) taskParams(
	use v1.PipelineTask, task *v1.Task, variables map[string]string,
) (map[string]string, error) {
	given := map[string]string{}
	for _, param := range task.Spec.Params {
		if param.Default != nil {
			given[param.Name] = param.Default.StringVal
		}
	}
	for _, param := range use.Params {
		given[param.Name] = substitution.ApplyReplacements(param.Value.StringVal, variables)
	}
	// Whatever store the Pipeline names, artifacts go to the sandbox.
	if store := given["ociStorage"]; store != "" && store != "empty" {
		given["ociStorage"] = r.Sandbox.Registry.Host + "/trusted-artifacts"
	}
	bound := map[string]string{}
	return bound, bindParams(bound, task.Spec.Params, given)
}

// requestedTags returns the tags that were written or, after a dry run that went well, tried.
func requestedTags(requests []sandbox.TagRequest, succeeded bool) (tags []Tag) {
	dryRun := succeeded && !slices.ContainsFunc(requests, func(r sandbox.TagRequest) bool { return !r.DryRun })
	for _, request := range requests {
		if request.DryRun == dryRun {
			tags = append(tags, Tag{
				Imagestream: request.Stream.String(), Name: request.Tag.Name, Image: request.Tag.From.Name,
				Component: nightly.OriginOf(request.Tag.Annotations).Component,
			})
		}
	}
	slices.SortStableFunc(tags, func(a, b Tag) int { return strings.Compare(a.Component, b.Component) })
	return tags
}
