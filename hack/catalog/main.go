// Command catalog is the maintainers' tool behind the Makefile, whose variables it reads from the environment.
package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/nightshift/nightshift/hack/internal/catalog"
	"github.com/nightshift/nightshift/hack/internal/checkout"
)

type commands struct {
	Generate     generate     `cmd:"" help:"Write the Tasks, the READMEs and everything else that is derived."`
	NewTask      newTask      `cmd:"" help:"Start a task, and print its stanza for a Pipeline."`
	Images       buildImages  `cmd:"" help:"Build every task's image as an OCI layout."`
	Publish      publish      `cmd:"" help:"Push the images and bundles, and pin them."`
	Try          try          `cmd:"" help:"Push the working tree's images, and print a dry PipelineRun that uses them."`
	ReleaseCheck releaseCheck `cmd:"" help:"Fail if a Task has outgrown its pinned image."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	command := kong.Parse(&commands{}, kong.Name("catalog"), kong.BindTo(ctx, (*context.Context)(nil)),
		kong.BindToProvider(findRoot), kong.BindSingletonProvider(catalog.Load))
	command.FatalIfErrorf(command.Run())
}

func findRoot() (checkout.Checkout, error) {
	root, found := checkout.Find()
	if !found {
		return "", errors.New("run this in a checkout of nightshift")
	}
	return root, nil
}

type generate struct{}

func (generate) Run(ctx context.Context, c *catalog.Catalog) error {
	files, err := c.Generate(ctx)
	if err != nil {
		return err
	}
	return files.Write(c.Root.Path())
}

type newTask struct {
	Name string `arg:""`
}

func (n newTask) Run(root checkout.Checkout) error {
	stanza, err := catalog.NewTask(root, n.Name)
	if err == nil {
		fmt.Fprintf(os.Stderr, "Wrote tasks/%s. Run make generate, and add this to the tasks of a Pipeline:\n", n.Name)
		fmt.Print(stanza)
	}
	return err
}

type buildImages struct {
	Platforms []string `env:"PLATFORMS" default:"linux/amd64,linux/arm64"`
}

func (b buildImages) Run(ctx context.Context, c *catalog.Catalog) error {
	built, err := c.Images(ctx, b.Platforms)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(built)) {
		if err := catalog.WriteLayout(c.Root.Path("dist", "images", name), built[name]); err != nil {
			return err
		}
		digest, err := built[name].Digest()
		if err != nil {
			return err
		}
		fmt.Printf("%s dist/images/%s\n", digest, name)
	}
	return nil
}

type releaseCheck struct{}

func (releaseCheck) Run(c *catalog.Catalog) error { return c.ReleaseCheck() }
