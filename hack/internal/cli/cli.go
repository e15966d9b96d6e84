// Package cli is the nightshift command: flags in, text or JSON out. The logic is in pkg/.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/pkg/network"
)

// The exit codes are the tasks'.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitUnavailable = 3
)

// A codedError chooses its exit code.
type codedError struct {
	error
	code int
}

func usagef(format string, args ...any) error {
	return codedError{fmt.Errorf(format, args...), exitUsage}
}

// Execute runs one command line and returns its exit code.
func Execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	started := false
	root := &cobra.Command{
		Use:           "nightshift",
		Short:         "Rehearse HyperShift's nightly pipeline, and run its runbooks",
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
			started = err == nil
			return err
		},
	}
	root.AddCommand(rehearseCommand(), statusCommand(), doctorCommand(), changelogCommand(), releaseCommand(), rotateCommand(),
		gateCommand(), rolloutCommand(), cpoCommand(), versionCommand())
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	code := exitFailed
	if coded, ok := errors.AsType[codedError](err); ok {
		code = coded.code
	} else if !started {
		code = exitUsage
	} else if errors.Is(err, network.ErrUnavailable) {
		code = exitUnavailable
	}
	message := strings.ReplaceAll(printable(strings.TrimSpace(err.Error())), "\n", "; ")
	if code == exitUsage {
		message += fmt.Sprintf("\nSee '%s --help'.", cmd.CommandPath())
	}
	fmt.Fprintln(stderr, "ERROR:", message)
	return code
}
