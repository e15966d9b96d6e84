package catalog

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/images"
	"github.com/nightshift/nightshift/pkg/registry"
)

// Target is where images go.
type Target struct {
	// Prefix is the start of each repository's name, such as quay.io/team/nightshift.
	Prefix    string
	Platforms []string
	Client    *registry.Client
	Log       io.Writer
}

// push returns name:tag@digest. The tag has the start of the digest in it, so that it never moves: a registry may
// collect an image that has lost its tag, and an older commit of the catalog still needs it.
func (t Target) push(ctx context.Context, repository, version string, content remote.Taggable) (string, error) {
	digest, err := partial.Digest(content)
	if err != nil {
		return "", err
	}
	tagged := fmt.Sprintf("%s/%s:%s-%s", strings.TrimSuffix(t.Prefix, "/"), repository, version, digest.Hex[:10])
	ref, err := registry.ParseReference(tagged)
	if err != nil {
		return "", err
	}
	if err := t.Client.Push(ctx, ref, content); err != nil {
		return "", fmt.Errorf("pushing %s: %w", tagged, err)
	}
	fmt.Fprintln(t.Log, "Pushed", tagged)
	return tagged + "@" + digest.String(), nil
}

// PushImages pushes the working tree's images, and pins them in the catalog's lock, in memory.
func (c *Catalog) PushImages(ctx context.Context, target Target) error {
	built, err := c.Images(ctx, target.Platforms)
	if err != nil {
		return err
	}
	c.Lock.Tasks = map[string]images.Pin{}
	for _, name := range c.taskNames() {
		pinned, err := target.push(ctx, name, c.Lock.Version, built[name])
		if err != nil {
			return err
		}
		c.Lock.Tasks[name] = images.Pin{Image: pinned, Interface: images.InterfaceHash(c.Interfaces[name])}
	}
	return nil
}

// Publish pushes the images and the bundles, and returns the files that record them.
func (c *Catalog) Publish(ctx context.Context, target Target, home Home) (Files, error) {
	defaults := map[string]string{"taskGitUrl": home.GitURL, "taskGitRevision": home.Revision, "ociStorage": home.Storage}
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
	if err := c.PushImages(ctx, target); err != nil {
		return nil, err
	}
	if err := c.pushBundles(ctx, target); err != nil {
		return nil, err
	}
	files, err := c.Generate(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.pointAdmissions(ctx, home, files); err != nil {
		return nil, err
	}
	for name, text := range c.Pipelines {
		files["pipelines/"+tekton.File(name)] = text
	}
	files[images.LockFile], err = c.Lock.Text()
	return files, err
}

func (c *Catalog) pushBundles(ctx context.Context, target Target) error {
	push := func(kind, name string, object metav1.Object) (string, error) {
		image, err := bundle(kind, object)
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
	c.Lock.Pipelines = map[string]string{}
	entries, err := c.madeEntries(ctx)
	if err != nil {
		return err
	}
	for _, e := range entries {
		c.Lock.Pipelines[e.name], err = push("pipeline", e.name, c.writeTasksIn(e.pipeline))
		if err != nil {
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
