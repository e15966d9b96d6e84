// Package catalog derives everything that ships from the tasks' own declarations and the hand-written Pipelines.
package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	v1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"

	"github.com/nightshift/nightshift/hack/internal/checkout"
	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/pkg/task"
)

const versionLabel = "app.kubernetes.io/version"

// Catalog is the sources of a working tree.
type Catalog struct {
	Root       checkout.Checkout
	Interfaces map[string]task.Interface
	// Pipelines holds the text of each hand-written Pipeline, by directory.
	Pipelines map[string][]byte
}

// Load builds the tasks and asks each for its interface.
func Load(ctx context.Context, root checkout.Checkout) (*Catalog, error) {
	c := &Catalog{Root: root, Interfaces: map[string]task.Interface{}, Pipelines: map[string][]byte{}}
	names, err := root.Tasks()
	if err != nil {
		return nil, err
	}
	binaries, err := root.BuildTasks(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if c.Interfaces[name], err = interfaceOf(ctx, filepath.Join(binaries, name)); err != nil {
			return nil, fmt.Errorf("tasks/%s: %w", name, err)
		}
	}
	dirs, err := os.ReadDir(root.Path("pipelines"))
	for _, dir := range dirs {
		if dir.IsDir() && err == nil {
			c.Pipelines[dir.Name()], err = os.ReadFile(root.Path("pipelines", tekton.File(dir.Name())))
		}
	}
	return c, err
}

func interfaceOf(ctx context.Context, binary string) (face task.Interface, err error) {
	out, err := exec.CommandContext(ctx, binary, "--print-interface").CombinedOutput()
	if err != nil {
		return face, fmt.Errorf("%w: %s", err, out)
	}
	if err := json.Unmarshal(out, &face); err != nil {
		return face, fmt.Errorf("its main does not call task.Main: %w", err)
	}
	if face.Name != filepath.Base(binary) {
		return face, fmt.Errorf("it calls itself %q, and must have its directory's name", face.Name)
	}
	return face, nil
}

// Files maps paths within a working tree to contents.
type Files map[string][]byte

// Write puts the files under dir.
func (f Files) Write(dir string) error {
	for name, content := range f {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path+".partial", content, 0o666); err != nil {
			return err
		}
		if err := os.Rename(path+".partial", path); err != nil {
			return err
		}
	}
	return nil
}

// Stale lists the files that differ from those under dir.
func (f Files) Stale(dir string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f)), func(name string) bool {
		content, err := os.ReadFile(filepath.Join(dir, name))
		return err == nil && slices.Equal(content, f[name])
	})
}

// Generate returns every derived file, after Tekton's library has accepted it.
func (c *Catalog) Generate(ctx context.Context) (Files, error) {
	files := Files{}
	for name, face := range c.Interfaces {
		text, err := render[v1.Task](ctx, "main.go", c.task(name))
		if err != nil {
			return nil, fmt.Errorf("tasks/%s: %w", name, err)
		}
		files["tasks/"+tekton.File(name)], files["tasks/"+name+"/README.md"] = text, taskReadme(face)
	}
	for name := range c.Pipelines {
		pipeline, err := c.pipeline(ctx, name)
		if err != nil {
			return nil, err
		}
		files["pipelines/"+name+"/README.md"] = pipelineReadme(name+".yaml", pipeline, c.order(pipeline))
	}
	return files, nil
}

func (c *Catalog) task(name string) *v1.Task {
	return newTask(c.Interfaces[name], "example.com/nightshift/"+name+":unpublished", "0.1.0")
}

// pipeline returns a hand-written Pipeline whose use of this catalog's Tasks has been checked.
func (c *Catalog) pipeline(ctx context.Context, name string) (*v1.Pipeline, error) {
	pipeline, err := tekton.Parse[v1.Pipeline](ctx, c.Pipelines[name])
	if err != nil {
		return nil, fmt.Errorf("pipelines/%s: %w", tekton.File(name), err)
	}
	tasks := map[string]*v1.Task{}
	for _, use := range pipeline.Spec.Tasks {
		if _, known := c.Interfaces[tekton.TaskName(use)]; !known {
			return nil, fmt.Errorf("pipelines/%s: task %s does not refer to a directory of tasks/", tekton.File(name), use.Name)
		}
		tasks[use.Name] = c.task(tekton.TaskName(use))
	}
	if err := tekton.CheckWiring(pipeline, tasks); err != nil {
		return nil, fmt.Errorf("pipelines/%s: %w", tekton.File(name), err)
	}
	return pipeline, nil
}

func (c *Catalog) order(pipeline *v1.Pipeline) (tasks []task.Field) {
	order, _ := tekton.Order(pipeline)
	for _, use := range order {
		face := c.Interfaces[tekton.TaskName(use)]
		tasks = append(tasks, task.Field{Name: face.Name, Help: face.Summary})
	}
	return tasks
}

func render[T any, P tekton.Object[T]](ctx context.Context, source string, object *T) ([]byte, error) {
	text, err := tekton.Render(object)
	if err == nil {
		_, err = tekton.Parse[T, P](ctx, text)
	}
	return append([]byte("# Generated from "+source+" by `make generate`.\n"), text...), err
}
