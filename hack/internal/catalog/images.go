package catalog

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	ociv1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/images"
	"github.com/nightshift/nightshift/pkg/manifest"
)

// Images builds every task for the given platforms, and returns the images by task.
func (c *Catalog) Images(ctx context.Context, platforms []string) (map[string]ociv1.ImageIndex, error) {
	dirs, err := c.compile(ctx, platforms)
	if err != nil {
		return nil, err
	}
	built := map[string]ociv1.ImageIndex{}
	for name, declared := range c.Interfaces {
		if err := ctx.Err(); err != nil { // each image takes seconds to compress
			return nil, err
		}
		binaries := map[string][]byte{}
		for platform, dir := range dirs {
			binaries[platform], err = os.ReadFile(filepath.Join(dir, name))
			if err != nil {
				return nil, err
			}
		}
		image := images.Image{Name: name, Summary: declared.Summary, Version: c.Lock.Version, Binaries: binaries}
		built[name], err = image.Index()
		if err != nil {
			return nil, err
		}
	}
	return built, nil
}

// compile returns the directory of each platform's binaries. An item of platforms may name several, with spaces.
func (c *Catalog) compile(ctx context.Context, platforms []string) (map[string]string, error) {
	dirs := map[string]string{}
	for _, platform := range strings.Fields(strings.Join(platforms, " ")) {
		architecture, ok := strings.CutPrefix(platform, "linux/")
		if !ok {
			return nil, fmt.Errorf("%q is not a platform such as linux/arm64", platform)
		}
		// The levels are Go's defaults, named so that the environment cannot change a digest.
		env := []string{"GOOS=linux", "GOARCH=" + architecture, "GOAMD64=v1", "GOARM64=v8.0"}
		dir, err := c.Root.BuildStampedTasks(ctx, c.Lock.Version, env...)
		if err != nil {
			return nil, err
		}
		dirs[platform] = dir
	}
	if len(dirs) == 0 {
		return nil, errors.New("no platform was named")
	}
	return dirs, nil
}

// WriteLayout stores an image as an OCI layout, in place of what dir held. It leaves dir alone if ctx has ended.
func WriteLayout(ctx context.Context, dir string, image ociv1.ImageIndex) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	path, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	tag := map[string]string{"org.opencontainers.image.ref.name": "latest"}
	return path.AppendIndex(image, layout.WithAnnotations(tag))
}

// ReleaseCheck fails if the Tasks cannot run on the images that the lock pins.
func (c *Catalog) ReleaseCheck() error {
	var problems []error
	for _, name := range c.taskNames() {
		pin, published := c.Lock.Tasks[name]
		current := images.InterfaceHash(c.Interfaces[name])
		switch {
		case !published:
			problems = append(problems, fmt.Errorf("%s has never been published", name))
		case pin.Interface != current:
			problems = append(problems, fmt.Errorf("%s has outgrown its pinned image: "+
				"its params, settings, secrets or results have changed, and its interface is now %s", name, current))
		}
	}
	if problems != nil {
		problems = append(problems, errors.New("run make publish, and commit what it changes"))
	}
	return errors.Join(problems...)
}

// bundle wraps one Task or Pipeline as tkn does.
func bundle(kind string, object metav1.Object) (ociv1.Image, error) {
	text, err := manifest.Render(object)
	if err != nil {
		return nil, err
	}
	return mutate.Append(empty.Image, mutate.Addendum{
		Layer: images.Layer(types.DockerLayer, images.File{Path: object.GetName(), Mode: 0o600, Content: text}),
		Annotations: map[string]string{
			"dev.tekton.image.apiVersion": "v1",
			"dev.tekton.image.kind":       kind,
			"dev.tekton.image.name":       object.GetName(),
		},
	})
}
