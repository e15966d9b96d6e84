// Command build compiles programs of this checkout, each with a version that tells its sources apart. It is apart from
// hack/catalog so that make build and the Containerfile need not compile that.
package main

import (
	"context"
	"flag"
	"log"
	"os"

	"github.com/nightshift/nightshift/hack/checkout"
	"github.com/nightshift/nightshift/images"
)

func main() {
	out := flag.String("o", "bin", "the directory for the programs")
	flag.Parse()
	log.SetFlags(0)
	if err := build(context.Background(), ".", *out, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func build(ctx context.Context, root checkout.Checkout, out string, patterns []string) error {
	lock, err := images.ReadLock(root.Path(images.LockFile))
	if err != nil {
		return err
	}
	number, err := lock.NextVersion(os.Getenv("VERSION"))
	if err != nil {
		return err
	}
	programs, err := root.Programs(ctx, patterns...)
	if err != nil {
		return err
	}
	return root.BuildStamped(ctx, out, nil, number, programs)
}
