package rehearsal

import (
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/sandbox"
)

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
	// NotRehearsed is for a task that a cluster would run, and a rehearsal cannot. What follows it runs anyway.
	NotRehearsed = "not rehearsed"
)

// TaskReport is how one task went.
type TaskReport struct {
	Name    string `json:"name"`
	Outcome string `json:"outcome"`
	// Reason says why it was skipped or not rehearsed. Ignored is set if it failed with onError: continue.
	Reason   string            `json:"reason,omitempty"`
	Ignored  bool              `json:"ignored,omitempty"`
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

// Failure returns the first task that failed the run, or nil.
func (r *Report) Failure() *TaskReport {
	if i := slices.IndexFunc(r.Tasks, func(t TaskReport) bool { return t.Outcome == Failed && !t.Ignored }); i >= 0 {
		return &r.Tasks[i]
	}
	return nil
}

// NotRehearsed names the tasks that only a cluster can run.
func (r *Report) NotRehearsed() (names []string) {
	for _, task := range r.Tasks {
		if task.Outcome == NotRehearsed {
			names = append(names, task.Name)
		}
	}
	return names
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
