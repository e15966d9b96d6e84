// Package exit says how every task and command stops, and which exit code it then has.
package exit

import (
	"errors"

	"github.com/nightshift/nightshift/pkg/network"
)

// The exit codes.
const (
	Done = iota
	// Failed says that the input, the configuration or the check is at fault.
	Failed
	// Usage says that the command line is wrong.
	Usage
	// Unavailable says that the program was stopped, or that something could not be reached. A retry may help.
	Unavailable
)

// Code returns the exit code for the error with which a program ends.
func Code(err error) int {
	if chosen, ok := errors.AsType[coded](err); ok {
		return chosen.code
	}
	switch {
	case err == nil:
		return Done
	case errors.Is(err, network.ErrUnavailable):
		return Unavailable
	}
	return Failed
}

// With chooses the exit code of err, which must not be nil.
func With(err error, code int) error { return coded{err, code} }

type coded struct {
	error
	code int
}

func (e coded) Unwrap() error { return e.error }
