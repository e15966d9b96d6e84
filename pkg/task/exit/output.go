package exit

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"
)

// Output is a standard output that remembers a failed write, so that no print needs a check of its own.
type Output struct {
	to io.Writer
	// Work that Await has left behind may still write.
	failure atomic.Pointer[error]
}

// Watch returns an Output that writes to stdout.
func Watch(stdout io.Writer) *Output { return &Output{to: stdout} }

func (o *Output) Write(text []byte) (int, error) {
	n, err := o.to.Write(text)
	if err != nil {
		o.failure.Store(&err)
	}
	return n, err
}

// Unwrap returns the standard output itself, so that one can ask whether it is a terminal.
func (o *Output) Unwrap() io.Writer { return o.to }

// NoteFailure adds a failed write to err, unless err has it already.
func (o *Output) NoteFailure(err error) error {
	failure := o.failure.Load()
	if failure == nil || errors.Is(err, *failure) {
		return err
	}
	return errors.Join(err, fmt.Errorf("writing to standard output: %w", *failure))
}
