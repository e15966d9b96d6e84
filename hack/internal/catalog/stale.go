package catalog

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/nightshift/nightshift/images"
	"github.com/nightshift/nightshift/pkg/manifest"
)

// ReleaseCheck fails, with each name, if a pinned image or bundle is not what the working tree would give.
func (c *Catalog) ReleaseCheck(ctx context.Context) error {
	ofTasks, err := c.taskSources(ctx)
	if err != nil {
		return err
	}
	entries, err := c.madeEntries(ctx)
	if err != nil {
		return err
	}
	var problems []error
	for _, name := range c.taskNames() {
		switch pin, published := c.Lock.Tasks[name]; {
		case !published:
			problems = append(problems, fmt.Errorf("%s has never been published", name))
		case pin.Sources != ofTasks[name]:
			problems = append(problems, fmt.Errorf("%s has changed since its image was pinned: its sources are now %s",
				name, ofTasks[name]))
		}
	}
	// A stale Task is in its Pipelines' bundles too, which need no word of their own. A team that builds its images
	// elsewhere has no bundles.
	if problems == nil && len(c.Lock.Pipelines) > 0 {
		for _, e := range entries {
			if sources, err := c.pipelineSources(e); err != nil || sources != c.Lock.PipelineSources[e.name] {
				problems = append(problems, err, fmt.Errorf("pipelines/%s has changed since its bundle was pinned", e.name))
			}
		}
	}
	if problems != nil {
		problems = append(problems, errors.New("run make publish, and commit what it changes"))
	}
	return errors.Join(problems...)
}

// taskSources returns, by task, the hash of what its image is made from.
func (c *Catalog) taskSources(ctx context.Context) (map[string]string, error) {
	programs, err := c.programs(ctx)
	if err != nil {
		return nil, err
	}
	hashes := map[string]string{}
	for _, program := range programs {
		if hashes[program.Name], err = images.Sources(program.Hash); err != nil {
			return nil, err
		}
	}
	return hashes, nil
}

// pipelineSources returns the hash of the text in a Pipeline's bundle.
func (c *Catalog) pipelineSources(e entry) (string, error) {
	text, err := manifest.Render(c.writeTasksIn(e.pipeline))
	return fmt.Sprintf("sha256:%x", sha256.Sum256(text)), err
}
