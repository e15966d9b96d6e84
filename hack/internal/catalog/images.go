package catalog

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	ociv1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/hack/checkout"
	"github.com/nightshift/nightshift/images"
	"github.com/nightshift/nightshift/pkg/manifest"
)

// Images builds every task for the given platforms, and returns the images by task. source is for their labels.
func (c *Catalog) Images(
	ctx context.Context, platforms, source string, log io.Writer,
) (map[string]ociv1.ImageIndex, error) {
	programs, err := c.programs(ctx)
	if err != nil {
		return nil, err
	}
	dirs, err := c.compile(ctx, programs, platforms, log)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(log, "Packing %d images\n", len(programs))
	indexes := make([]ociv1.ImageIndex, len(programs))
	group, packing := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0)) // Each takes seconds to compress.
	for i, program := range programs {
		group.Go(func() (err error) {
			indexes[i], err = c.pack(packing, program, dirs, source)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	built := map[string]ociv1.ImageIndex{}
	for i, program := range programs {
		built[program.Name] = indexes[i]
	}
	return built, nil
}

// programs has the list of tasks as it is about to be generated. With the one on disk, an image could be stale as soon
// as it was published.
func (c *Catalog) programs(ctx context.Context) ([]checkout.Program, error) {
	packages, err := c.Root.TaskPackages()
	if err != nil {
		return nil, err
	}
	sections, err := c.sections()
	if err != nil {
		return nil, err
	}
	return c.Root.ProgramsWith(ctx, map[string][]byte{sectionsFile: sections}, packages...)
}

// compile returns the directory of each platform's binaries.
func (c *Catalog) compile(
	ctx context.Context, programs []checkout.Program, list string, log io.Writer,
) (map[string]string, error) {
	platforms, err := ParsePlatforms(list, "linux")
	if err != nil {
		return nil, err
	}
	dirs := map[string]string{}
	for _, platform := range platforms {
		fmt.Fprintln(log, "Compiling the tasks for", platform)
		dir, err := c.Root.CacheDir(platform.Env()...)
		if err == nil {
			err = c.Root.BuildStamped(ctx, dir, platform.Env(), c.Lock.Version, programs)
		}
		if err != nil {
			return nil, err
		}
		dirs[platform.String()] = dir
	}
	return dirs, nil
}

func (c *Catalog) pack(
	ctx context.Context, program checkout.Program, dirs map[string]string, source string,
) (_ ociv1.ImageIndex, err error) {
	image := images.Image{
		Name: program.Name, Summary: c.Interfaces[program.Name].Summary, Version: program.Version(c.Lock.Version),
		Source: source, Revision: c.Root.Revision(ctx, program), Binaries: map[string][]byte{},
	}
	for platform, dir := range dirs {
		image.Binaries[platform], err = os.ReadFile(filepath.Join(dir, program.Name))
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return nil, err
		}
	}
	return image.Index()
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

// bundle wraps a Task or a Pipeline as tkn does. It is there under its own name and under its directory's, so that
// another team's admission needs no name of HyperShift's.
func bundle(kind, directory string, object metav1.Object) (image ociv1.Image, _ error) {
	image = empty.Image
	for _, name := range slices.Compact([]string{object.GetName(), directory}) {
		object.SetName(name)
		text, err := manifest.Render(object)
		if err != nil {
			return nil, err
		}
		image, err = mutate.Append(image, mutate.Addendum{
			Layer: images.Layer(types.DockerLayer, images.File{Path: name, Mode: 0o600, Content: text}),
			Annotations: map[string]string{
				"dev.tekton.image.apiVersion": "v1", "dev.tekton.image.kind": kind, "dev.tekton.image.name": name,
			},
		})
		if err != nil {
			return nil, err
		}
	}
	return image, nil
}
