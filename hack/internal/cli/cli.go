// Package cli is the nightshift command: flags in, text or JSON out. The logic is in pkg/.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Execute runs one command line and returns its exit code. When ctx ends, the command stops.
func Execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	checked := &checkedWriter{to: stdout}
	root := rootCommand()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(checked)
	root.SetErr(stderr)

	ended := make(chan error, 1)
	go func() {
		err := runCommand(ctx, root)
		if checked.failure != nil && !errors.Is(err, checked.failure) {
			err = errors.Join(err, fmt.Errorf("writing to standard output: %w", checked.failure))
		}
		ended <- err
	}()
	err := awaitEnd(ctx, ended)
	if ctx.Err() != nil {
		stopped := fmt.Errorf("stopped before it had finished (%w), and can be run again", context.Cause(ctx))
		err = codedError{errors.Join(stopped, err), exitUnavailable}
	}
	if err == nil {
		return 0
	}
	return reportError(newPrinter(stderr), err)
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "nightshift",
		Short:         "Rehearse HyperShift's nightly pipeline, and run its runbooks",
		SilenceErrors: true, SilenceUsage: true,
	}
	root.AddCommand(rehearseCommand(), statusCommand(), doctorCommand(), changelogCommand(), releaseCommand(),
		containsCommand(), withdrawCommand(), pruneCommand(), rotateCommand(), gateCommand(), rolloutCommand(),
		cpoCommand(), versionCommand())
	return root
}

// runCommand takes any error that comes before the command has started for a mistake in the command line.
func runCommand(ctx context.Context, root *cobra.Command) error {
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups(), checkDurations(cmd.Flags()))
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && (!started || exitCodeOf(err) == exitUsage) {
		return usageError{err, cmd.CommandPath()}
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

// A command that was stopped gets this long to clean up.
const timeToStop = 2 * time.Second

// awaitEnd leaves behind a stopped command that waits for something which no context can end, such as a pipe.
func awaitEnd(ctx context.Context, ended <-chan error) error {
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

// A checkedWriter remembers that a write failed, so that no print needs a check of its own.
type checkedWriter struct {
	to      io.Writer
	failure error
}

func (w *checkedWriter) Write(text []byte) (int, error) {
	n, err := w.to.Write(text)
	if err != nil {
		w.failure = err
	}
	return n, err
}

func needSubcommand(*cobra.Command, []string) error { return usagef("a subcommand is needed") }

// commandGroup is a command that only holds others.
func commandGroup(name, short string, subcommands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: needSubcommand}
	cmd.AddCommand(subcommands...)
	return cmd
}
