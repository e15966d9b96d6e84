// Command catalog is the maintainers' tool behind the Makefile.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/nightshift/nightshift/hack/internal/catalog"
	"github.com/nightshift/nightshift/hack/internal/checkout"
)

type commands struct {
	Generate generate `cmd:"" help:"Write the Tasks, the READMEs and everything else that is derived."`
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
