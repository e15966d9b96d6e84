// Command nightshift rehearses the nightly pipeline on a laptop, and runs its runbooks.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/nightshift/nightshift/hack/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := cli.Execute(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}
