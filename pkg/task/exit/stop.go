package exit

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// Main calls execute with a context that ends on SIGTERM or an interrupt, and exits with the code that it returns.
func Main(execute func(context.Context) int) {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	code := execute(ctx)
	stop()
	os.Exit(code)
}

// Work that was stopped gets this long to end by itself.
const timeToStop = 2 * time.Second

// Await returns the error of work. If ctx ends and work does not, as when it reads a pipe, Await returns nil after two
// seconds.
func Await(ctx context.Context, work func() error) error {
	ended := make(chan error, 1)
	go func() { ended <- work() }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-ended:
		return err
	case <-time.After(timeToStop):
		return nil
	}
}

// NoteStop returns err as it is, unless ctx has ended. Then it returns an error that says so, even if err is nil.
func NoteStop(ctx context.Context, err error) error {
	if ctx.Err() == nil {
		return err
	}
	stopped := fmt.Errorf("stopped before it had finished (%w), and can be run again", context.Cause(ctx))
	if err != nil {
		stopped = fmt.Errorf("%w; %w", stopped, err)
	}
	return With(stopped, Unavailable)
}
