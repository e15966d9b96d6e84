// Command nightshift rehearses the nightly pipeline on a laptop, and runs its runbooks.
package main

import (
	"context"
	"os"

	"github.com/nightshift/nightshift/hack/internal/cli"
	"github.com/nightshift/nightshift/pkg/task/exit"
)

func main() {
	exit.Main(func(ctx context.Context) int { return cli.Execute(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr) })
}
