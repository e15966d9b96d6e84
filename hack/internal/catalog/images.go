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

	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/images"
)

// Images builds every task for the given platforms, and returns the images by task.
func (c *Catalog) Images(ctx context.Context, platforms []string) (map[string]ociv1.ImageIndex, error) {
	dirs := map[string]string{}
	for _, platform := range strings.Fields(strings.Join(platforms, " ")) {
		architecture, ok := strings.CutPrefix(platform, "linux/")
		if !ok {
			return nil, fmt.Errorf("%q is not a platform such as linux/arm64", platform)
		}
		var err error
		// The levels are Go's defaults, named so that the environment cannot change a digest.
		if dirs[platform], err = c.Root.BuildTasks(ctx, "GOOS=linux", "GOARCH="+architecture, "GOAMD64=v1", "GOARM64=v8.0"); err != nil {
			return nil, err
		}
	}
	if len(dirs) == 0 {
		return nil, errors.New("no platform was named")
	}
	built := map[string]ociv1.ImageIndex{}
	for name, face := range c.Interfaces {
		image := images.Image{Name: name, Summary: face.Summary, Version: c.Lock.Version, Binaries: map[string][]byte{}}
		var err error
		for platform, dir := range dirs {
			if image.Binaries[platform], err = os.ReadFile(filepath.Join(dir, name)); err != nil {
				return nil, err
			}
		}
		if built[name], err = image.Index(); err != nil {
			return nil, err
		}
	}
	return built, nil
}

// WriteLayout stores an image as an OCI layout, in place of what dir held.
func WriteLayout(dir string, image ociv1.ImageIndex) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	path, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	return path.AppendIndex(image, layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": "latest"}))
}

// ReleaseCheck fails if the Tasks cannot run on the images that the lock pins.
func (c *Catalog) ReleaseCheck() error {
	var problems []error
	for _, name := range c.taskNames() {
		if pin, published := c.Lock.Tasks[name]; !published {
			problems = append(problems, fmt.Errorf("%s has never been published", name))
		} else if pin.Interface != images.InterfaceHash(c.Interfaces[name]) {
			problems = append(problems, fmt.Errorf("%s has outgrown its pinned image: its params, settings, secrets or results have changed, "+
				"and its interface is now %s", name, images.InterfaceHash(c.Interfaces[name])))
		}
	}
	if problems != nil {
		problems = append(problems, errors.New("run make publish, and commit what it changes"))
	}
	return errors.Join(problems...)
}

// bundle wraps one Task or Pipeline as tkn does.
func bundle(kind string, object metav1.Object) (ociv1.Image, error) {
	text, err := tekton.Render(object)
	if err != nil {
		return nil, err
	}
	return mutate.Append(empty.Image, mutate.Addendum{
		Layer: images.Layer(types.DockerLayer, images.File{Path: object.GetName(), Mode: 0o600, Content: text}),
		Annotations: map[string]string{
			"dev.tekton.image.apiVersion": "v1", "dev.tekton.image.kind": kind, "dev.tekton.image.name": object.GetName(),
		},
	})
}
