package command

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/cli/display"
)

// OutputFlag is the flag -o.
type OutputFlag struct{ format format }

// Register adds the flag to a command.
func (f *OutputFlag) Register(cmd *cobra.Command) {
	f.format = "text"
	cmd.Flags().VarP(&f.format, "output", "o", "the output's format: text or json")
	formats := cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp)
	_ = cmd.RegisterFlagCompletionFunc("output", formats)
}

// Output returns the command's standard output, in the chosen format.
func (f *OutputFlag) Output(cmd *cobra.Command) Output {
	return Output{Out: display.New(cmd.OutOrStdout()), JSON: f.format == "json"}
}

type format string

func (f *format) Type() string   { return "format" }
func (f *format) String() string { return string(*f) }

func (f *format) Set(name string) error {
	if name != "json" && name != "text" {
		return errors.New("it must be text or json")
	}
	*f = format(name)
	return nil
}

// Output is where a command's result goes.
type Output struct {
	Out  display.Printer
	JSON bool
}

// Print writes value as JSON, or else calls asText.
func (o Output) Print(value any, asText func()) error {
	if o.JSON {
		return o.Out.JSON(value)
	}
	asText()
	return nil
}

// Progress returns where to report work under way, which must not mix with JSON.
func (o Output) Progress() display.Printer {
	if o.JSON {
		return display.New(io.Discard)
	}
	return o.Out
}
