// Command catalog is the maintainers' tool behind the Makefile, whose variables it reads from the environment.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/nightshift/nightshift/hack/checkout"
	"github.com/nightshift/nightshift/hack/internal/catalog"
	"github.com/nightshift/nightshift/images"
	"github.com/nightshift/nightshift/pkg/task/exit"
)

type commands struct {
	Generate     generate     `cmd:"" help:"Write the Tasks, the READMEs and everything else that is derived."`
	NewTask      newTask      `cmd:"" help:"Start a task, and print its stanza for a Pipeline."`
	Images       buildImages  `cmd:"" help:"Build every task's image as an OCI layout."`
	Publish      publish      `cmd:"" help:"Push the images and bundles, and pin them."`
	Try          try          `cmd:"" help:"Push the working tree's images, and print a dry PipelineRun that uses them."`
	ReleaseCheck releaseCheck `cmd:"" help:"Fail if a pinned image or bundle is stale."`
	Dist         dist         `cmd:"" help:"Pack the command and the tasks for GOOS and GOARCH."`
	Release      release      `cmd:"" help:"Publish, and write the archives, their checksums and the notes."`
}

func main() {
	exit.Main(func(ctx context.Context) int {
		return execute(ctx, os.Args[1:], console{out: os.Stdout, log: os.Stderr})
	})
}

// execute runs one command line and returns its exit code.
func execute(ctx context.Context, args []string, term console) int {
	parser := kong.Must(&commands{},
		kong.Name("catalog"),
		kong.Writers(term.out, term.log),
		kong.Bind(term),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.BindToProvider(findRoot),
		kong.BindSingletonProvider(catalog.Load),
	)
	command, err := parser.Parse(args)
	if err != nil {
		parser.Errorf("%v", err)
		return exit.Usage
	}
	err = exit.NoteStop(ctx, command.Run())
	if err != nil {
		parser.Errorf("%v", err)
	}
	return exit.Code(err)
}

// A console is a command's standard output, and its standard error for progress.
type console struct{ out, log io.Writer }

// print writes to standard output, unless the command has been stopped.
func (c console) print(ctx context.Context, text string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if _, err := io.WriteString(c.out, text); err != nil {
		return fmt.Errorf("writing to standard output: %w", err)
	}
	return nil
}

func (c console) warn(warnings ...string) {
	for _, warning := range warnings {
		fmt.Fprintln(c.log, "WARNING:", warning)
	}
}

func findRoot() (checkout.Checkout, error) {
	root, found := checkout.Find()
	if !found {
		return "", errors.New("run this in a checkout of nightshift")
	}
	return root, nil
}

type generate struct{}

func (generate) Run(ctx context.Context, c *catalog.Catalog, term console) error {
	files, err := c.Generate(ctx)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	term.warn(c.Omissions(ctx)...)
	return files.Write(ctx, c.Root.Path())
}

type newTask struct {
	Name string `arg:""`
}

func (n newTask) Run(ctx context.Context, root checkout.Checkout, term console) error {
	stanza, err := catalog.NewTask(ctx, root, n.Name)
	if err != nil {
		return err
	}
	fmt.Fprintf(term.log, "Wrote tasks/%s. Run make generate, and add this to the tasks of a Pipeline:\n", n.Name)
	return term.print(ctx, stanza)
}

type buildImages struct {
	Platforms string `env:"PLATFORMS"`
}

func (b buildImages) Run(ctx context.Context, c *catalog.Catalog, term console) (err error) {
	if c.Lock.Version, err = c.Lock.NextVersion(""); err != nil {
		return err
	}
	how := c.Complete(ctx, images.Publication{Platforms: b.Platforms})
	built, err := c.Images(ctx, how.Platforms, how.GitURL, term.log)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(built)) {
		dir := "dist/images/" + name
		if err := catalog.WriteLayout(ctx, c.Root.Path(dir), built[name]); err != nil {
			return err
		}
		digest, err := built[name].Digest()
		if err != nil {
			return err
		}
		if err := term.print(ctx, fmt.Sprintln(digest, dir)); err != nil {
			return err
		}
	}
	return nil
}

type releaseCheck struct{}

func (releaseCheck) Run(ctx context.Context, c *catalog.Catalog) error { return c.ReleaseCheck(ctx) }
