package exit_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/task/exit"
)

func Example() {
	err := errors.New("no such stream")
	fmt.Println(exit.Code(nil), exit.Code(err), exit.Code(exit.With(err, exit.Usage)), exit.Code(network.Unavailable(err)))

	ctx, stop := context.WithCancel(context.Background())
	stop()
	err = exit.NoteStop(ctx, err)
	fmt.Println(exit.Code(err), err)
	// Output:
	// 0 1 2 3
	// 3 stopped before it had finished (context canceled), and can be run again; no such stream
}
