// Package cli is the nightshift command: flags in, text or JSON out. The logic is in pkg/.
//
// The subcommands are in setupcmd, rehearsecmd, streamcmd and rolloutcmd. What they share is in command and display.
// The tests of them all are here, with those of rehearsal, since a test binary that has Tekton is slow to link.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/hack/internal/cli/setupcmd"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/nightshift/nightshift/hack/internal/cli/display"
	"github.com/nightshift/nightshift/hack/internal/cli/rehearsecmd"
	"github.com/nightshift/nightshift/hack/internal/cli/rolloutcmd"
	"github.com/nightshift/nightshift/hack/internal/cli/streamcmd"
	"github.com/nightshift/nightshift/pkg/task/exit"
)

// Execute runs one command line and returns its exit code. When ctx ends, the command stops.
func Execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	output := exit.Watch(stdout)
	root := rootCommand()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(output)
	root.SetErr(stderr)

	err := exit.Await(ctx, func() error { return runCommand(ctx, root) })
	err = exit.NoteStop(ctx, output.NoteFailure(err))
	if err == nil {
		return exit.Done
	}
	return reportError(display.New(stderr), err)
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "nightshift",
		Short:         "Set up the nightly pipeline, rehearse it, and run its runbooks",
		SilenceErrors: true, SilenceUsage: true,
	}
	root.AddCommand(rehearsecmd.Command(), rolloutcmd.Command(), taskCommand())
	root.AddCommand(streamcmd.Commands()...)
	root.AddCommand(setupcmd.Commands()...)
	command.RegisterConfig(root)
	addVersion(root)
	return root
}

// runCommand treats any error that comes before the command has started as a mistake in the command line.
func runCommand(ctx context.Context, root *cobra.Command) error {
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, args []string) error {
		if err := command.ApplyProfile(cmd, args); err != nil {
			started = true // The file is at fault, and not the command line.
			return err
		}
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups(), checkDurations(cmd.Flags()))
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && (!started || exit.Code(err) == exit.Usage) {
		return exit.With(usageError{err, cmd.CommandPath()}, exit.Usage)
	}
	return err
}

// checkDurations refuses a length of time below zero, which would end a wait at once or make everything look old.
func checkDurations(flags *pflag.FlagSet) (err error) {
	flags.Visit(func(flag *pflag.Flag) {
		if duration, notOne := flags.GetDuration(flag.Name); notOne == nil && duration < 0 {
			err = fmt.Errorf("--%s is %s, and a duration cannot be negative", flag.Name, duration)
		}
	})
	return err
}
