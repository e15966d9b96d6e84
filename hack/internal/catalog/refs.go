package catalog

import (
	"context"
	"fmt"
	"path"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/manifest"
)

const gitRef = `resolver: git
params:
  - {name: url, value: %q}
  - {name: revision, value: %q}
  - {name: pathInRepo, value: pipelines/%s}
`

const bundleRef = `resolver: bundles
params:
  - {name: bundle, value: %q}
  - {name: name, value: %s}
  - {name: kind, value: pipeline}
`

func (c *Catalog) throughGit(e entry) string {
	return fmt.Sprintf(gitRef, c.Lock.Published.GitURL, c.Lock.Published.GitRevision, tekton.File(e.name))
}

func (c *Catalog) asBundle(e entry) string {
	return fmt.Sprintf(bundleRef, c.Lock.Pipelines[e.name], e.pipeline.Name)
}

// pointAdmissions adds to files each sample whose admission refers to a Pipeline of ours, with that reference renewed.
// It keeps its Pipeline and, if that works, its resolver.
func (c *Catalog) pointAdmissions(ctx context.Context, files manifest.Files) error {
	entries, err := c.madeEntries(ctx)
	if err != nil {
		return err
	}
	for name, sample := range c.Samples {
		if generated := files[name]; generated != nil {
			sample = generated
		}
		documents, err := manifest.Decode(sample)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		changed := false
		for _, document := range documents {
			ref := manifest.Field(document.Content[0], "spec", "pipeline", "pipelineRef")
			changed = (ref != nil && c.renew(ctx, ref, entries)) || changed
		}
		if changed {
			if files[name], err = manifest.Encode(documents...); err != nil {
				return err
			}
		}
	}
	return nil
}

// renew reports whether ref is to a Pipeline of ours, and so has been rewritten.
func (c *Catalog) renew(ctx context.Context, ref *yaml.Node, entries []entry) bool {
	var old konflux.PipelineRef
	if ref.Decode(&old) != nil {
		return false
	}
	i := slices.IndexFunc(entries, func(e entry) bool {
		return e.name == path.Base(path.Dir(old.Param("pathInRepo"))) || e.pipeline.Name == old.Param("name")
	})
	if i < 0 {
		return false
	}
	text := c.asBundle(entries[i])
	if old.Resolver == "git" && !c.BundlesOnly(ctx) {
		text = c.throughGit(entries[i])
	}
	var renewed yaml.Node
	if yaml.Unmarshal([]byte(text), &renewed) != nil {
		return false
	}
	manifest.Merge(ref, renewed.Content[0])
	return true
}
