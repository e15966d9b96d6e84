package catalog

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	pipelinev1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"

	"github.com/nightshift/nightshift/hack/internal/tekton"
)

// The directories of the shipped Pipelines, and the ending of those that run in one pod.
const (
	Nightly   = "nightly-release-tag"
	Verified  = Nightly + "-verified"
	rollout   = "nightly-rollout"
	singlePod = "-single-pod"
)

// derivedNames are the directories of pipelines/ that nobody writes by hand.
var derivedNames = []string{Nightly + singlePod, Verified, Verified + singlePod, rollout + singlePod}

// An entry is one directory of pipelines/.
type entry struct {
	name string
	// source is the directory of the hand-written Pipeline that it is, or comes from.
	source string
	// pipeline is nil if it cannot be made, and whyNot then names the feature that prevents it.
	pipeline *pipelinev1.Pipeline
	whyNot   error
	// tasks is what its README lists: the Pipeline itself, or the one whose tasks became its steps.
	tasks *pipelinev1.Pipeline
}

// entries returns every Pipeline, by name.
func (c *Catalog) entries(ctx context.Context) (entries []entry, err error) {
	for _, name := range slices.Sorted(maps.Keys(c.Pipelines)) {
		pipeline, err := c.pipeline(ctx, name)
		if err != nil {
			return nil, err
		}
		written := entry{name: name, source: name, pipeline: pipeline, tasks: pipeline}
		entries = append(entries, written)
		if name == rollout {
			entries = append(entries, c.onePodVariant(ctx, written))
		}
		if name == Nightly {
			checked, whyNot := c.withProvenance(pipeline)
			verified := entry{name: Verified, source: name, pipeline: checked, whyNot: whyNot, tasks: checked}
			entries = append(entries, c.onePodVariant(ctx, written), verified, c.onePodVariant(ctx, verified))
		}
	}
	return entries, nil
}

// onePodVariant returns the entry that does in one pod what e does.
func (c *Catalog) onePodVariant(ctx context.Context, e entry) entry {
	e.name += singlePod
	if e.pipeline != nil {
		e.pipeline, e.whyNot = c.inOnePod(ctx, e.pipeline)
	}
	return e
}

// madeEntries leaves out the Pipelines that cannot be made.
func (c *Catalog) madeEntries(ctx context.Context) ([]entry, error) {
	entries, err := c.entries(ctx)
	return slices.DeleteFunc(entries, func(e entry) bool { return e.pipeline == nil }), err
}

// pipeline returns a hand-written Pipeline whose use of this catalog's Tasks has been checked.
func (c *Catalog) pipeline(ctx context.Context, name string) (*pipelinev1.Pipeline, error) {
	path := "pipelines/" + tekton.File(name)
	pipeline, err := tekton.Parse[pipelinev1.Pipeline](ctx, c.Pipelines[name])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	tasks := map[string]*pipelinev1.Task{}
	for _, use := range tekton.AllTasks(pipeline) {
		tasks[use.Name] = c.ours(use)
		if tasks[use.Name] == nil && c.namesMissingFile(use) {
			return nil, fmt.Errorf("%s: task %s does not refer to a directory of tasks/", path, use.Name)
		}
	}
	if err := tekton.CheckWiring(pipeline, tasks); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return pipeline, nil
}

// ours returns the Task of this catalog that a pipeline task refers to, or nil.
func (c *Catalog) ours(use pipelinev1.PipelineTask) *pipelinev1.Task {
	name := tekton.TaskName(use)
	if _, known := c.Interfaces[name]; !known {
		return nil
	}
	return c.task(name)
}

// namesMissingFile reports whether a pipeline task names a file of this repository that is not there.
func (c *Catalog) namesMissingFile(use pipelinev1.PipelineTask) bool {
	name := tekton.TaskName(use)
	if name == "" || use.TaskRef.Resolver == "" {
		return false
	}
	_, err := os.Stat(c.Root.Path("tasks", tekton.File(name)))
	return err != nil
}

// SelfContained returns a Pipeline with our Tasks written into it, so that it does not need this repository.
func (c *Catalog) SelfContained(ctx context.Context, name string) (*pipelinev1.Pipeline, error) {
	entries, err := c.entries(ctx)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(entries, func(e entry) bool { return e.name == name })
	switch {
	case i < 0:
		return nil, fmt.Errorf("there is no pipelines/%s", tekton.File(name))
	case entries[i].pipeline == nil:
		return nil, fmt.Errorf("pipelines/%s cannot be made: %w", name, entries[i].whyNot)
	}
	return c.writeTasksIn(entries[i].pipeline), nil
}

func (c *Catalog) writeTasksIn(source *pipelinev1.Pipeline) *pipelinev1.Pipeline {
	pipeline := source.DeepCopy()
	for _, list := range [][]pipelinev1.PipelineTask{pipeline.Spec.Tasks, pipeline.Spec.Finally} {
		for i := range list {
			use := &list[i]
			task := c.ours(*use)
			if task == nil {
				continue
			}
			use.TaskSpec = &pipelinev1.EmbeddedTask{TaskSpec: task.Spec}
			use.TaskRef = nil
			// In a Task that is written in, Tekton lets the Pipeline's param of the same name replace a default.
			given := use.Params.ExtractNames().Union(use.Matrix.GetAllParams().ExtractNames())
			for _, param := range task.Spec.Params {
				if slices.Contains(pipeline.Spec.Params.GetNames(), param.Name) && !given.Has(param.Name) {
					use.Params = append(use.Params, pipelinev1.Param{Name: param.Name, Value: *param.Default})
				}
			}
		}
	}
	return pipeline
}

// Omissions says which derived Pipelines cannot be made, and why.
func (c *Catalog) Omissions(ctx context.Context) (warnings []string) {
	entries, _ := c.entries(ctx) // Generate reports the error.
	for _, e := range entries {
		if e.pipeline == nil {
			warnings = append(warnings, fmt.Sprintf("pipelines/%s is removed, so no admission may refer to it: %v",
				e.name, e.whyNot))
		}
	}
	return warnings
}

// Unpinned lists the references to other catalogs that can change without a commit here.
func (c *Catalog) Unpinned(ctx context.Context) (warnings []string) {
	entries, _ := c.entries(ctx) // Generate reports the error.
	for _, e := range entries {
		if e.name != e.source {
			continue
		}
		for _, use := range tekton.AllTasks(e.pipeline) {
			check := func(name string, ref pipelinev1.ResolverRef) {
				if origin, pinned := tekton.Origin(name, ref, tekton.Defaults(e.pipeline.Spec.Params)); !pinned {
					warnings = append(warnings, fmt.Sprintf("task %s of pipelines/%s is not pinned: it takes %s; "+
						"name a commit or a digest, or it can change under you", use.Name, e.name, origin))
				}
			}
			if use.TaskSpec != nil {
				for _, step := range use.TaskSpec.Steps {
					if step.Ref != nil {
						check(step.Ref.Name, step.Ref.ResolverRef)
					}
				}
			} else if use.TaskRef != nil && c.ours(use) == nil && !isInThisRepository(use) {
				check(use.TaskRef.Name, use.TaskRef.ResolverRef)
			}
		}
	}
	return warnings
}

// isInThisRepository is true of a hand-written Task that comes from the same commit as the Pipeline.
func isInThisRepository(use pipelinev1.PipelineTask) bool {
	params := tekton.Values(use.TaskRef.Params)
	return params["url"] == "$(params.taskGitUrl)" && params["revision"] == "$(params.taskGitRevision)"
}
