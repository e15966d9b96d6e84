// Package command holds what the commands of nightshift share: their common flags, and the Env that those give.
package command

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/pkg/task/exit"
)

// Group is a command that only holds others.
func Group(name, short string, subcommands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return Usagef("a subcommand is needed") },
	}
	cmd.AddCommand(subcommands...)
	return cmd
}

// Usagef returns an error for a mistake in the command line.
func Usagef(format string, args ...any) error {
	return exit.With(fmt.Errorf(format, args...), exit.Usage)
}

// Pairs reads the values of a flag that takes KEY=VALUE.
func Pairs(flag, form string, values []string) (map[string]string, error) {
	found := map[string]string{}
	for _, text := range values {
		key, value, ok := strings.Cut(text, "=")
		if !ok || key == "" {
			return nil, Usagef("%s takes %s, not %q", flag, form, text)
		}
		found[key] = value
	}
	return found, nil
}
