package catalog

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/images"
	"github.com/nightshift/nightshift/pkg/manifest"
	"github.com/nightshift/nightshift/pkg/version"
)

// PushImages pushes the working tree's images, and pins them in the catalog's lock, in memory.
func (c *Catalog) PushImages(ctx context.Context, target *Target, how images.Publication) error {
	sources, err := c.taskSources(ctx)
	if err != nil {
		return err
	}
	built, err := c.Images(ctx, how.Platforms, how.GitURL, target.log)
	if err != nil {
		return err
	}
	target.total += len(built)
	c.Lock.Tasks = map[string]images.Pin{}
	for _, name := range c.taskNames() {
		pinned, err := target.push(ctx, name, c.Lock.Version, built[name])
		if err != nil {
			return err
		}
		c.Lock.Tasks[name] = images.Pin{Image: pinned, Sources: sources[name]}
	}
	return nil
}

// Publish pushes the images, the bundles and last the catalog. It returns the files that record them, and writes none.
func (c *Catalog) Publish(ctx context.Context, target *Target, how images.Publication) (manifest.Files, error) {
	c.Lock.Release, c.Lock.Published = version.Release, &how
	defaults := map[string]string{"taskGitUrl": how.GitURL, "taskGitRevision": how.GitRevision, "ociStorage": how.Storage}
	for name, text := range c.Pipelines {
		edited, err := setDefaults(text, c.Lock.Version, defaults)
		if err != nil {
			return nil, fmt.Errorf("pipelines/%s: %w", tekton.File(name), err)
		}
		c.Pipelines[name] = edited
	}
	// A catalog that cannot be generated is refused before anything is pushed.
	if _, err := c.Generate(ctx); err != nil {
		return nil, err
	}
	if err := c.pushAll(ctx, target, how); err != nil {
		return nil, err
	}
	files, err := c.Generate(ctx)
	if err != nil {
		return nil, err
	}
	for name, text := range c.Pipelines {
		files["pipelines/"+tekton.File(name)] = text
	}
	files[images.LockFile], err = c.Lock.Text()
	return files, err
}

func (c *Catalog) pushAll(ctx context.Context, target *Target, how images.Publication) error {
	dir, err := os.MkdirTemp("", "nightshift-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if how.Key == "" {
		fmt.Fprintln(target.log, "The images and bundles will be unsigned, with no SBOM, as COSIGN_KEY names no key.")
	} else if err := target.signWith(ctx, how.Key, dir); err != nil {
		return err
	}
	entries, err := c.madeEntries(ctx)
	if err != nil {
		return err
	}
	target.total = len(c.Interfaces) + len(entries) + 1
	if err := c.PushImages(ctx, target, how); err != nil {
		return err
	}
	if err := c.pushBundles(ctx, target); err != nil {
		return err
	}
	packed, err := c.Lock.AsCatalog()
	if err == nil {
		c.Lock.Catalog, err = target.push(ctx, "catalog", c.Lock.Version, packed)
	}
	return err
}

func (c *Catalog) pushBundles(ctx context.Context, target *Target) error {
	push := func(kind, name string, object metav1.Object) (string, error) {
		image, err := bundle(kind, name, object)
		if err != nil {
			return "", err
		}
		return target.push(ctx, kind+"-"+name, c.Lock.Version, image)
	}
	for _, name := range c.taskNames() {
		pinned, err := push("task", name, c.task(name))
		if err != nil {
			return err
		}
		pin := c.Lock.Tasks[name]
		pin.Bundle = pinned
		c.Lock.Tasks[name] = pin
	}
	c.Lock.Pipelines, c.Lock.PipelineSources = map[string]string{}, map[string]string{}
	entries, err := c.madeEntries(ctx) // They now have the new images.
	if err != nil {
		return err
	}
	for _, e := range entries {
		if c.Lock.Pipelines[e.name], err = push("pipeline", e.name, c.writeTasksIn(e.pipeline)); err != nil {
			return err
		}
		if c.Lock.PipelineSources[e.name], err = c.pipelineSources(e); err != nil {
			return err
		}
	}
	return nil
}

// setDefaults sets a Pipeline's version and the defaults of its params. It edits only those lines, since people write
// and read these files.
func setDefaults(text []byte, version string, defaults map[string]string) ([]byte, error) {
	text, _ = setValue(text, regexp.QuoteMeta(versionLabel)+": ", version)
	for param, value := range defaults {
		const otherFields = `(?: +[a-z]+: .*\n)*?`
		edited, found := setValue(text, `- name: `+param+`\r?\n`+otherFields+` +default: `, value)
		if !found && bytes.Contains(text, []byte("$(params."+param+")")) {
			return nil, fmt.Errorf("the param %s needs its default on a line of its own", param)
		}
		text = edited
	}
	return text, nil
}

// setValue finds the first match of pattern, and replaces the rest of that line with value, in quotes.
func setValue(text []byte, pattern, value string) (edited []byte, found bool) {
	match := regexp.MustCompile(pattern + `([^\r\n]*)`).FindSubmatchIndex(text)
	if match == nil {
		return text, false
	}
	start, end := match[2], match[3]
	return slices.Concat(text[:start], []byte(strconv.Quote(value)), text[end:]), true
}
